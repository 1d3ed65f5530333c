-- One table with a column of each kind, for functions.sql. Its values follow no order, and few of them repeat.
CREATE SCHEMA lab;
CREATE TABLE lab.samples AS
SELECT i AS id, pg_temp.pick(i,1,12) AS kind, pg_temp.pick(i,2,40000) AS owner, pg_temp.pick(i,3,1000000) AS n, 1 + pg_temp.pick(i,4,50) AS quantity,
  ((100 + pg_temp.pick(i,5,999900)) / 100.0)::numeric(10,2) AS price, ((100 + pg_temp.pick(i,6,499900)) / 100.0)::numeric(10,2) AS cost,
  round((1 + pg_temp.pick(i,7,99999999)) / 977.0, pg_temp.pick(i,8,7)) AS amount,
  (1 + pg_temp.pick(i,9,99999999)) / 1013::float8 AS x, (1 + pg_temp.pick(i,10,99999)) / 100001::float8 AS y,
  DATE '1990-01-01' + pg_temp.pick(i,11,13000) AS day, moment, (moment + INTERVAL '3 years 17 minutes') AT TIME ZONE 'UTC' AS instant,
  pg_temp.pick(i,12,400) * INTERVAL '1 day' + pg_temp.pick(i,13,86400) * INTERVAL '1 second' AS span,
  name, 'user' || pg_temp.pick(i,14,9999999) || (ARRAY['@example.com','@Example.org','@mail.example.net'])[1 + pg_temp.pick(i,15,3)] AS email,
  pg_temp.pick(i,16,99999999)::text AS digits, to_char(moment, 'YYYY-MM-DD HH24:MI:SS') AS written,
  doc, doc::json AS raw, ARRAY[pg_temp.pick(i,17,100), pg_temp.pick(i,18,100), pg_temp.pick(i,19,1000), i] AS numbers, string_to_array(name, ' ') AS words,
  int4range(pg_temp.pick(i,20,1000), 1000 + pg_temp.pick(i,21,1000)) AS period,
  '10.0.0.0'::inet + pg_temp.pick(i,22,16000000) AS address, lpad(to_hex(pg_temp.pick(i,23,2000000000)), 12, '0')::macaddr AS device,
  (pg_temp.pick(i,24,9999999) / 100.0)::money AS cash, md5(i::text)::uuid AS token, decode(md5(name), 'hex') AS bytes,
  pg_temp.pick(i,25,2000000000)::bit(32) AS flags
FROM generate_series(1, 200000) i,
  LATERAL (SELECT TIMESTAMP '2015-01-01' + pg_temp.pick(i,26,300000000) * INTERVAL '1 second' AS moment,
    (ARRAY['Ada','Björn','chloé','Dmitri','Eun-ji','Grace'])[1 + pg_temp.pick(i,27,6)] || ' ' ||
    (ARRAY['O''Brien','Müller','de Vries','Silva','Tanaka'])[1 + pg_temp.pick(i,28,5)] || ' ' || pg_temp.pick(i,29,999999) AS name) a,
  LATERAL (SELECT jsonb_build_object('id', i, 'name', name, 'price', pg_temp.pick(i,30,99999) * 0.01,
    'tags', jsonb_build_array('t' || pg_temp.pick(i,31,20), 't' || pg_temp.pick(i,32,20)),
    'place', jsonb_build_object('zip', pg_temp.pick(i,33,99999), 'floor', pg_temp.pick(i,34,9))) AS doc) b;
