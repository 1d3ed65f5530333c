-- Queries that guard against a particular fault. Each runs over every kind of source, on the tables of ../data.
-- A header reads: name: NAME [ordered] [approximate] [moves=KB] [params=A|B|...]
-- Only a query whose name starts with error- may fail on the reference.

-- name: stream-read-by-a-window-twice
SELECT s.store_id, sum(s.store_id) OVER (PARTITION BY r.country) FROM erp.stores s JOIN crm.regions r USING (region_id);

-- name: stream-read-by-a-cte-twice
WITH r AS NOT MATERIALIZED (SELECT * FROM crm.regions)
SELECT a.name, b.name, s.name FROM r a JOIN erp.stores s ON s.store_id = a.region_id JOIN r b ON b.region_id = s.region_id;

-- name: stream-read-by-each-recursion
WITH RECURSIVE walk(id, depth) AS (
  SELECT region_id, 0 FROM crm.regions
  UNION ALL SELECT s.region_id, depth + 1 FROM walk JOIN erp.stores s ON s.store_id = walk.id WHERE depth < 3)
SELECT * FROM walk;

-- name: case-guards-division
SELECT CASE WHEN r.region_id <> w.id THEN 100 / (r.region_id - w.id) END FROM crm.regions r, erp.words w;

-- name: numerics-equal-across-scales
SELECT count(DISTINCT n) FROM (SELECT region_id * 1.0 FROM crm.regions UNION ALL SELECT id * 1.00 FROM erp.words) q(n);

-- name: failing-subquery-in-an-arm-never-taken
SELECT CASE WHEN r.region_id < 0 THEN (SELECT store_id FROM erp.stores) ELSE 0 END FROM crm.regions r;

-- name: error-failing-subquery-in-an-arm-taken
SELECT CASE WHEN r.region_id > 11 THEN (SELECT store_id FROM erp.stores) ELSE 0 END FROM crm.regions r;

-- name: correlated-subquery-fails-only-for-other-keys
SELECT r.region_id, (SELECT 10 / (w.id - 9) FROM erp.words w WHERE w.id = r.region_id LIMIT 1) FROM crm.regions r WHERE r.region_id < 5;

-- name: grouped-by-words-then-cast
SELECT word::text::bpchar FROM (SELECT word FROM crm.words EXCEPT SELECT min(word) FROM crm.words) q;

-- name: left-join-on-an-inequality-and-more
SELECT r.region_id, s.store_id FROM crm.regions r
LEFT JOIN erp.stores s ON s.store_id <= r.region_id AND CASE WHEN s.name LIKE '%1' THEN r.country = 'US' ELSE s.area_m2 > 1000 END;

-- name: padded-rows-count-once
SELECT r.name, count(*), count(s.store_id), sum(r.region_id), avg(s.store_id) FROM crm.regions r LEFT JOIN erp.stores s USING (region_id) GROUP BY 1;

-- name: empty-branch-makes-no-group
SELECT kind, count(*) FROM (SELECT 'a' AS kind FROM erp.stores WHERE store_id < 0 UNION ALL SELECT 'b' FROM crm.regions) q GROUP BY 1;

-- name: periods-as-ranges
SELECT count(*) FILTER (WHERE extract(year FROM sold_on) = 2024), count(*) FILTER (WHERE date_trunc('month', sold_at) <= '2024-02-01'),
  count(*) FILTER (WHERE date_trunc('week', sold_on) > '2024-02-07'), count(*) FILTER (WHERE sold_at::date = '2024-02-29')
FROM dwh.sales;

-- name: subquery-tells-the-zeros-apart
SELECT z::text, (SELECT z::text FROM crm.regions LIMIT 1) FROM (SELECT (store_id - 1.5)::float8 * 0 AS z FROM erp.stores WHERE store_id < 3) q;

-- name: more-keys-than-one-list-holds
SELECT count(*), sum(s.quantity) FROM dwh.sales s JOIN erp.returns r USING (sale_id) WHERE r.refund > 100;

-- name: correlated-condition-beside-a-constant
SELECT w.id FROM erp.words w WHERE w.id IN (SELECT 1 FROM erp.stores s WHERE s.store_id = w.id) OR w.id = 3;

-- name: full-join-on-a-subquery-of-one-side
SELECT s.store_id, g FROM erp.stores s FULL JOIN generate_series(0, 3) g ON s.store_id = g AND s.name IN (SELECT name FROM erp.stores WHERE store_id > 1)
  LEFT JOIN crm.regions r ON s.store_id <> r.region_id WHERE s.store_id IS NULL OR s.store_id < 5;

-- name: full-join-on-a-subquery-of-both-sides
SELECT s.store_id, r.region_id FROM erp.stores s FULL JOIN crm.regions r ON s.region_id = r.region_id
  AND s.store_id IN (SELECT w.id + r.region_id FROM erp.words w WHERE w.id < s.store_id AND w.id < 4);

-- name: bucket-of-a-name
SELECT region_id, width_bucket(name::text, ARRAY['a', 'b']) FROM crm.regions;

-- name: name-beside-a-column-of-another-collation
SELECT id FROM crm.words WHERE word = 'apple'::name;

-- name: except-guards-a-division
SELECT * FROM (SELECT id FROM erp.words EXCEPT SELECT id FROM erp.words WHERE id < 3) q WHERE 6 / (id - 2) > 1;

-- name: except-guards-a-division-above-a-join
SELECT w.word FROM (SELECT id FROM erp.words EXCEPT ALL SELECT id FROM erp.words WHERE id < 3) q JOIN erp.words w USING (id) WHERE 6 / (q.id - 2) > 1;

-- name: except-guards-a-division-in-a-join
SELECT w.id, q.id FROM erp.words w LEFT JOIN (SELECT id FROM erp.words EXCEPT SELECT 2) q ON w.id = q.id AND 6 / (q.id - 2) > 1;

-- name: key-of-the-other-side-is-not-divided-by
SELECT w.id, q.id FROM erp.words w LEFT JOIN erp.words q ON w.id = q."select" AND 6 / (q."select" - 2) > 1;

-- name: failing-guard-of-a-computed-column
SELECT * FROM (SELECT id, 6 / (id - 2) AS share FROM erp.words) q WHERE abs(id) <> 2 AND share > 1;

-- name: failing-guard-of-a-computed-column-in-a-join
SELECT q.id, r.name FROM (SELECT id, 6 / (id - 2) AS share FROM erp.words) q JOIN crm.regions r ON r.region_id = q.id WHERE abs(id) <> 2 AND share > 1;

-- name: failing-guard-of-a-computed-column-in-a-left-join
SELECT r.region_id, q.id FROM crm.regions r
  LEFT JOIN (SELECT id, 6 / (id - 2) AS share FROM erp.words) q ON r.region_id = q.id AND abs(id) <> 2 AND share > 1;

-- name: failing-guard-of-a-computed-column-of-a-union
SELECT * FROM (SELECT id, 6 / (id - 2) AS share FROM erp.words UNION ALL SELECT region_id, 8 / (region_id - 2) FROM crm.regions) q
WHERE abs(id) <> 2 AND share > 1;

-- name: failing-guard-of-a-column-that-a-subquery-reads
SELECT r.region_id, q.id FROM crm.regions r CROSS JOIN (SELECT id, 6 / (id - 2) AS share FROM erp.words WHERE abs(id) <> 2) q
WHERE (SELECT o.region_id > 0 FROM crm.regions o WHERE o.region_id = q.share ORDER BY o.name LIMIT 1);

-- name: failing-constant-in-an-arm-that-no-row-takes
SELECT s.sale_id, CASE WHEN r.region_id < 0 THEN s.sold_on::timestamp >= to_date('20230231', 'YYYYMMDD') END
FROM dwh.sales s JOIN crm.regions r ON r.region_id = s.sale_id;

-- name: failing-constant-that-a-stable-function-picks
SELECT id, 1 / CASE WHEN current_date < '2000-01-01' THEN 1 ELSE 0 END FROM erp.words WHERE id < 0;

-- name: bad-place-of-nth-value-without-rows
SELECT nth_value(w.id, -1) OVER (ORDER BY w.id) FROM erp.words w JOIN crm.regions r ON r.region_id = -w.id;

-- name: filter-guards-days-until-infinity
SELECT sum(until - date '2024-01-01') FILTER (WHERE id > 2)
FROM (SELECT id, CASE WHEN id > 2 THEN date '2024-03-01' ELSE 'infinity' END AS until FROM erp.words OFFSET 0) q;

-- name: case-guards-a-computed-column
SELECT q.id, CASE WHEN id <> 2 THEN share END FROM (SELECT id, 6 / (id - 2) AS share FROM erp.words) q JOIN crm.regions r ON r.region_id = q.id;

-- name: filter-guards-a-computed-column
SELECT sum(share) FILTER (WHERE id <> 2), max(coalesce(nullif(id, 3), share)) FROM (SELECT id, 6 / (id - 2) AS share FROM erp.words) q;

-- name: computed-column-of-a-padded-row
SELECT r.region_id, CASE WHEN r.region_id > 1 THEN share END
FROM crm.regions r LEFT JOIN (SELECT id, 6 / coalesce(id, 1) AS share FROM erp.words WHERE id > 2) q ON r.region_id = q.id;

-- name: failing-guard-of-a-join-key
SELECT w.id, r.name FROM erp.words w JOIN crm.regions r ON r.region_id = 6 / (w.id - 2) WHERE abs(w.id) <> 2;

-- name: failing-guard-of-a-lateral-function
SELECT w.id, g FROM erp.words w, generate_series(1, 6 / (w.id - 2)) g WHERE abs(w.id) <> 2;

-- name: computed-column-that-would-fail-for-a-padded-row
SELECT r.region_id, share FROM crm.regions r
  LEFT JOIN (SELECT id, id * (6 / coalesce(id, 0)) AS share FROM erp.words WHERE id > 2) q ON r.region_id = q.id;

-- name: error-failing-constant-in-a-window-key
SELECT row_number() OVER (PARTITION BY to_date('20230231', 'YYYYMMDD')) FROM erp.words w JOIN crm.regions r ON r.region_id = w.id;

-- name: error-failing-subquery-in-a-window-key
SELECT row_number() OVER (ORDER BY (SELECT 6 / (id - 2) FROM erp.words WHERE id = 2)) FROM crm.regions;

-- name: failing-constant-in-a-window-key-that-no-row-takes
SELECT w.id, rank() OVER (ORDER BY CASE WHEN w.id < 0 THEN to_date('20230231', 'YYYYMMDD') END, w.id)
FROM erp.words w JOIN crm.regions r ON r.region_id = w.id;

-- name: or-as-key-inside-or
SELECT k, n FROM (SELECT region_id < 3 OR region_id > 9 AS k, count(*) AS n FROM crm.regions GROUP BY 1) g WHERE k OR n > 100;
