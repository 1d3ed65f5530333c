-- Each of these goes wrong on some server if it is sent as written.

-- name: quirk-equality
SELECT count(*) FROM crm.words WHERE word = 'apple';

-- name: quirk-groups
SELECT n, count(*) FROM (SELECT count(*) AS n FROM crm.words GROUP BY word) q GROUP BY n;

-- name: quirk-length
SELECT sum(length(word)) FROM crm.words;

-- name: quirk-substring
SELECT count(*) FROM crm.words WHERE substring(word FROM 0 FOR 3) IN ('ap', '😀');

-- name: quirk-like-one-character
SELECT count(*) FROM crm.words WHERE word LIKE '_';

-- name: quirk-null-order ordered
SELECT id FROM dwh.extremes ORDER BY i4 LIMIT 2;

-- name: quirk-sum-of-integers
SELECT sum(i4) FROM dwh.extremes WHERE id IN (1, 3);

-- name: quirk-sum-of-bigints
SELECT sum(a.i8) FROM dwh.extremes a, dwh.extremes b WHERE a.id = 1;

-- name: quirk-cast-rounds
SELECT sum(list_price::int) FROM erp.products;

-- name: quirk-greatest-skips-null
SELECT sum(greatest("select", 2)) FROM erp.words;

-- name: error-remainder-of-zero
SELECT sum(id % (id - 3)) FROM erp.words;

-- name: quirk-like-literal-signs
SELECT id, word LIKE '%\%', word LIKE '%\_%', word LIKE '%[%', word LIKE '%]', word LIKE '%\\%', word NOT LIKE '%!%' FROM crm.words;

-- name: quirk-correlated-grand-total
SELECT w.id, x.* FROM crm.words w, LATERAL (
  SELECT s.region_id, grouping(s.region_id), count(*), sum(1 / coalesce(s.store_id, 0)) FILTER (WHERE 7 / coalesce(s.store_id, 0) < 7)
  FROM erp.stores s WHERE s.store_id < w.id - 3 GROUP BY GROUPING SETS ((s.region_id), (), ())) x;

-- name: quirk-row-comparison-stops-at-null
SELECT id, (nullif(id, 3), 1 / (id - 3)) < (5, 0) FROM crm.words;

-- name: quirk-failing-item-past-the-limit ordered
SELECT w.id, (SELECT w.id / (3 - s.store_id) FROM erp.stores s ORDER BY s.store_id LIMIT 1) FROM crm.words w ORDER BY w.id LIMIT 4;

-- name: quirk-lateral-reads-a-constant
SELECT w.id, gcd(x.least, w.id) FROM (VALUES (1)) v(k) JOIN crm.words w ON w.id = v.k,
LATERAL (SELECT (SELECT store_id FROM erp.stores ORDER BY 1 LIMIT 1) FROM erp.products p WHERE p.product_id = v.k GROUP BY p.product_id) x(least);

-- name: quirk-correlated-in-meets-its-own-nulls
SELECT w.id, w.id + 100 IN (SELECT nullif(w.id, 2) FROM erp.stores s
  LEFT JOIN crm.regions r ON r.region_id = s.region_id AND (SELECT product_id < 0 FROM erp.products ORDER BY product_id LIMIT 1)) FROM crm.words w;

-- name: quirk-rounding-carries
SELECT round(x), ceil(x), floor(-x) FROM (SELECT (9999999999999999999999999999.6 + 0 * id)::numeric(38,10) AS x FROM crm.words WHERE id = 1) widest;

-- name: quirk-like-aggregates-beside-grouping
SELECT every(DISTINCT id > 2), max(id), grouping(id % 2) FROM crm.words GROUP BY ROLLUP (id % 2) HAVING bool_and(id > 2) IS NOT NULL;

-- name: quirk-order-outlasts-a-late-item ordered
SELECT w.id, (SELECT 100 / (w.id + s.store_id) FROM erp.stores s ORDER BY s.store_id LIMIT 1) FROM crm.words w ORDER BY w.id DESC LIMIT 9 OFFSET 2;

-- name: quirk-one-column-as-two-rollup-keys
SELECT a, b, lower(word), c, count(*) FROM (SELECT id AS a, id % 2 AS b, word, id AS c FROM crm.words) w GROUP BY ROLLUP (a, b, lower(word), c);

-- name: quirk-case-guards-a-subquery
SELECT w.id, CASE WHEN w.id <> 3 THEN (SELECT sum(s.store_id) / (w.id - 3) FROM erp.stores s WHERE s.store_id <= w.id) END,
  CASE WHEN w.id > 1 THEN 0 ELSE (SELECT s.store_id FROM erp.stores s WHERE s.store_id <= w.id) END,
  CASE WHEN w.id <> 3 THEN 6 / (w.id - 3) IN (SELECT store_id FROM erp.stores) END FROM crm.words w;

-- name: quirk-coalesce-guards-subqueries
SELECT w.id, coalesce(nullif(w.id, 2), (SELECT max(6 / (s.store_id - 3)) FROM erp.stores s WHERE s.store_id = w.id AND s.store_id > 2),
  (SELECT s.store_id FROM erp.stores s WHERE s.store_id = w.id UNION ALL SELECT 6 / (s.store_id - 4) FROM erp.stores s WHERE s.store_id = w.id ORDER BY 1 LIMIT 1),
  (SELECT s.store_id FROM erp.stores s WHERE s.store_id <= w.id)) FROM crm.words w;

-- name: quirk-or-and-filter-guard-a-subquery
SELECT sum((SELECT max(6 / (s.store_id - 4)) FROM erp.stores s WHERE s.store_id = w.id)) FILTER (WHERE w.id <> 4) FROM crm.words w
WHERE w.id = 3 OR (SELECT max(6 / (s.store_id - 3)) FROM erp.stores s WHERE s.store_id = w.id) > 0;

-- name: error-in-a-subquery-that-case-reaches
SELECT CASE WHEN w.id <> 2 THEN (SELECT max(6 / (s.store_id - 3)) FROM erp.stores s WHERE s.store_id = w.id) END FROM crm.words w;

-- name: quirk-correlated-aggregate-of-no-row
SELECT (SELECT q.one FROM (
    SELECT 1, percentile_disc(0.5) WITHIN GROUP (ORDER BY 1::float8 / (s.store_id - 3)) FROM erp.stores s WHERE s.store_id = c.region_id) q(one, median)
  WHERE q.one = c.customer_id ORDER BY format('%L', q.median) LIMIT 1)
FROM crm.customers c WHERE c.customer_id < 0;

-- name: quirk-null-guards-a-subquery
SELECT w.id FROM crm.words w WHERE NULL OR w.id::numeric IN (SELECT trim_scale(u.n) FROM (
  SELECT store_id / 7.0 FROM erp.stores UNION SELECT dense_rank() OVER (PARTITION BY max(s.area_m2) + 0::float8)
  FROM erp.stores s JOIN erp.stores t USING (store_id) WHERE s.store_id = w.id) u(n));

-- name: quirk-dense-rank-without-an-order
SELECT s.store_id, dense_rank() OVER () FROM crm.words w, erp.stores s LEFT JOIN generate_series(0, -1) g(id) ON g.id = s.store_id
WHERE s.store_id <= 12 AND gcd(w.id, s.store_id) = 2;
