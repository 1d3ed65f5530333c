-- The first paragraph makes the table. Each of the others must give PostgreSQL's digits or error when the engine computes it.
-- Those that begin with max fail.
CREATE SCHEMA lab;
CREATE TABLE lab.t AS
SELECT i AS id, pg_temp.pick(i,1,5) AS g, pg_temp.pick(i,2,1500) AS few, nullif(pg_temp.pick(i,3,9) - 4, 3) AS n,
  (CASE WHEN pg_temp.pick(i,4,20) > 0 THEN (pg_temp.pick(i,5,2000000) - 1000000) / 100.0 END)::numeric(10,2) AS a,
  ((pg_temp.pick(i,6,200) - 100) * 10.0 ^ (pg_temp.pick(i,7,6) - 3))::numeric(9,3) AS b,
  ((pg_temp.pick(i,8,2000) - 1000) * 10.0 ^ pg_temp.pick(i,9,24) + 0.5)::numeric(38,10) AS wide,
  round(pg_temp.pick(i,10,99999) / 7.0 * 10.0 ^ (pg_temp.pick(i,11,3) * 15), pg_temp.pick(i,12,4) * 7) AS free,
  (ARRAY['NaN', 'Infinity', '-Infinity', '1.50', '1.5', '0', '-0.5', '2.5'])[1 + pg_temp.pick(i,13,8)]::numeric AS odd,
  CASE WHEN pg_temp.pick(i,14,20) > 0 THEN (pg_temp.pick(i,15,2000) - 1000.5) * 7::float8 ^ pg_temp.pick(i,16,15) END AS x,
  (ARRAY['NaN', 'Infinity', '-Infinity', '1', '2'])[1 + pg_temp.pick(i,17,5)]::float8 AS y,
  DATE '2024-01-01' + pg_temp.pick(i,18,300) AS day, nullif(repeat('a long word ', pg_temp.pick(i,19,3)) || pg_temp.pick(i,20,9), '0') AS word
FROM generate_series(1, 7000) i;

SELECT id, a / nullif(b, 0), round(100 * a / nullif(b, 0) - 1, 2), (a / 7)::numeric(7,1), (a / 3)::int, trunc(a / 9, n), floor(b / 3), ceil(a), sqrt(abs(a)) FROM lab.t;

SELECT id, wide / 3 * b, wide * wide, free / nullif(wide, 0), free % 7 + odd, odd / 3, greatest(odd, 1.500), least(free, a), -(wide / free) FROM lab.t WHERE free <> 0;

SELECT id, a / 3 > 10, 1.5 = odd, free <= 100, odd > 'NaN', a::float8, b::float8, wide::float8 FROM lab.t;

SELECT g, sum(a / nullif(b, 0)), avg(a / 7), avg(wide / 3), stddev(a / 3), variance(wide), var_pop(free), avg(n), stddev(n), sum(odd / 2),
  sum(a / b) FILTER (WHERE b <> 0), avg((a / 3)::bigint) FROM lab.t GROUP BY ROLLUP (g);

SELECT few, avg(a), stddev(b), stddev_pop(free), round(sum(a) / sum(nullif(b, 0) * b), 4) FROM lab.t GROUP BY few;

SELECT round(b / 3, 1), (b / 3)::int * 1.5, count(*) FROM lab.t GROUP BY b / 3, (b / 3)::int;

SELECT max(s) FROM (SELECT sum(a / b) AS s FROM lab.t GROUP BY g) q;

SELECT max((a * 100 / 3)::smallint) FROM lab.t;

SELECT max((a / 3)::numeric(4,1)) FROM lab.t;

SELECT max(sqrt(a / 3)) FROM lab.t;

SELECT g, percentile_cont(0.37) WITHIN GROUP (ORDER BY x), percentile_cont(ARRAY[0, 0.5, NULL, 1]) WITHIN GROUP (ORDER BY a DESC),
  percentile_disc(0.5) WITHIN GROUP (ORDER BY day DESC), percentile_disc(ARRAY[0.1, 0.5, 0.9]) WITHIN GROUP (ORDER BY y),
  percentile_disc(0.25) WITHIN GROUP (ORDER BY wide), percentile_disc(0.75) WITHIN GROUP (ORDER BY b DESC),
  percentile_cont(ARRAY[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99]) WITHIN GROUP (ORDER BY x DESC),
  percentile_disc(0.5) WITHIN GROUP (ORDER BY word) FILTER (WHERE n > 0) FROM lab.t GROUP BY g;

SELECT few % 100, mode() WITHIN GROUP (ORDER BY day), mode() WITHIN GROUP (ORDER BY word DESC), mode() WITHIN GROUP (ORDER BY b),
  rank(0.5, 'a') WITHIN GROUP (ORDER BY b DESC, word), percentile_cont(0.5) WITHIN GROUP (ORDER BY n) FROM lab.t GROUP BY 1;

SELECT few, array_agg(a ORDER BY word DESC NULLS LAST, b, id), array_agg(DISTINCT word), array_agg(DISTINCT 1), avg(DISTINCT b), array_agg(2),
  jsonb_agg(jsonb_build_object('word', word, 'a', a, 'n', n, 'a', b, 'x', x) ORDER BY id), jsonb_object_agg(id, day) FILTER (WHERE n > 0)
FROM lab.t GROUP BY few;

SELECT id, sum(x) OVER w, avg(x::real) OVER w, stddev(x) OVER (w ROWS 40 PRECEDING), corr(x, n) OVER w, sum(y) OVER (w ROWS 1 PRECEDING),
  sum(x) FILTER (WHERE n > 0) OVER (w ROWS BETWEEN 300 PRECEDING AND 300 FOLLOWING EXCLUDE CURRENT ROW), avg(a / 3) OVER (w ROWS 2 PRECEDING)
FROM lab.t WHERE id <= 2500 WINDOW w AS (PARTITION BY g < 4 ORDER BY id);

SELECT id, sum(x) OVER (ORDER BY id), sum(x) OVER (PARTITION BY g ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) FROM lab.t;

SELECT id, to_char(day, 'Day DD Mon'), to_char(day, 'IW'), regexp_replace(word, '\s+', '-', 'g'), to_char(b, 'FM999990.0'), concat(word, n) FROM lab.t;
