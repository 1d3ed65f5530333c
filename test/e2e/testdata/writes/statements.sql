-- Each line runs in a transaction of its own that is rolled back, and PostgreSQL must give the same answer and leave the same rows.
-- A line that ends in "-- 17" is left out on an older server.
INSERT INTO a.items VALUES (10, 'ten  ', 'x', 1.005, 2.5, '2024-06-01 12:00', '{ab}')
INSERT INTO a.items (name, id) VALUES ('a      ', 10), (DEFAULT, 11) RETURNING *
INSERT INTO a.items (id, qty) VALUES (10, DEFAULT), (11, 5) RETURNING id, qty, id * 2 AS double, 'x', qty
INSERT INTO a.items (id, qty) VALUES (10, DEFAULT), (11, DEFAULT)
INSERT INTO a.items (id, name) VALUES (10, 'x''); --')
INSERT INTO a.items (id, name) VALUES (10, E'\\''"')
INSERT INTO a.items (id, tags) VALUES (10, '{abc}')
INSERT INTO a.items (id, qty) VALUES (10, 40000)
INSERT INTO a.items (id, qty) VALUES (10, NULL)
INSERT INTO a.items (id, price) VALUES (10, 10000)
INSERT INTO a.items (id, price) VALUES (10, -1)
INSERT INTO a.items (id) VALUES (10), (1)
INSERT INTO a.items (id) VALUES (true)
INSERT INTO a.items (id) VALUES ('x')
INSERT INTO a.items (id) VALUES (10, 11)
INSERT INTO a.items (id, qty) VALUES (10)
INSERT INTO a.items (id, id) VALUES (10, 10)
INSERT INTO a.items (nope) VALUES (10)
INSERT INTO a.items (id) VALUES (items.id)
INSERT INTO a.items (id) VALUES ((SELECT max(id) + 10 FROM b.news)), ((SELECT max(id) + 20 FROM a.items))
INSERT INTO a.items (id) VALUES (10) RETURNING 1 / (id - 10)
INSERT INTO a.items (id) VALUES (10) RETURNING count(*)
INSERT INTO a.items (id) VALUES (10) RETURNING 1, (SELECT id + 1), to_json(items)
INSERT INTO a.items DEFAULT VALUES
INSERT INTO a.nope VALUES (1)
INSERT INTO a.items SELECT id + 10, name, code, price * 2, qty FROM a.items
INSERT INTO a.items (id, name, price, qty) SELECT * FROM b.news WHERE id > 3
INSERT INTO a.items (id, name, price, qty) SELECT id + 10, name, price, qty FROM b.news RETURNING name, price
INSERT INTO a.items (id, code) SELECT id + 10, name FROM b.news
INSERT INTO a.items (id, name, price, qty) SELECT * FROM b.news
INSERT INTO a.items (id, qty) SELECT id + 10, 10 / qty FROM b.news
INSERT INTO a.items (id, name) SELECT i.id + n.id * 10, upper(i.name) FROM a.items i JOIN b.news n ON n.id >= i.id
INSERT INTO a.items (id, name) SELECT '10', NULL
INSERT INTO a.items (id) SELECT generate_series(10, 5000)
INSERT INTO a.items (id) SELECT id FROM b.news WHERE false
INSERT INTO a.heap SELECT k, v FROM a.heap UNION ALL SELECT qty, name FROM b.news
INSERT INTO a.heap SELECT id, price FROM b.news
INSERT INTO a.heap (v, k) SELECT name, 1 FROM b.news ORDER BY id DESC LIMIT 2
INSERT INTO a.heap SELECT k, k FROM a.heap
WITH x AS (SELECT id FROM b.news) INSERT INTO a.heap SELECT id, (SELECT count(*) FROM x) FROM x
WITH RECURSIVE x(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM x WHERE n < 4) INSERT INTO a.heap TABLE x
INSERT INTO a.every TABLE b.every
INSERT INTO a.every TABLE b.every RETURNING *
INSERT INTO a.every (ym, t, tstz) VALUES ('2', 1.50, date '2024-01-01')
INSERT INTO a.auto (id) VALUES (5)
INSERT INTO a.auto (id) SELECT id FROM b.news
INSERT INTO a.auto (id) OVERRIDING SYSTEM VALUE SELECT id FROM b.news
INSERT INTO a.auto (twice) SELECT id FROM b.news
INSERT INTO a.parts SELECT id, id % 2 + 1 FROM b.news
INSERT INTO a.parts SELECT id, id FROM b.news
INSERT INTO a.child SELECT 1, qty FROM b.news
INSERT INTO a.cheap SELECT id + 10, name, 1 FROM b.news
INSERT INTO a.odd VALUES (1, 'sad'), (2, NULL)
INSERT INTO a.odd VALUES (1, 'glad')
INSERT INTO a.odd SELECT id, 'fine' FROM b.news
INSERT INTO a.items (id, qty) VALUES (1, 5), (10, 5) ON CONFLICT DO NOTHING RETURNING id
INSERT INTO a.items AS i (id, qty) VALUES (1, 5), (2, 50), (10, 5) ON CONFLICT (id) DO UPDATE SET qty = i.qty + excluded.qty, name = DEFAULT WHERE excluded.qty < i.qty RETURNING i.*
INSERT INTO a.items (id, name) SELECT id, name FROM b.news ON CONFLICT ON CONSTRAINT items_pkey DO UPDATE SET name = excluded.name
INSERT INTO a.items (id) SELECT id FROM b.twice ON CONFLICT (id) DO UPDATE SET qty = 0
INSERT INTO a.items (id) VALUES (1) ON CONFLICT (qty) DO NOTHING
INSERT INTO a.items (id) VALUES (1) ON CONFLICT (nope) DO NOTHING
INSERT INTO a.items (id) VALUES (1) ON CONFLICT DO UPDATE SET qty = 0
INSERT INTO a.items (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET qty = qty
INSERT INTO a.items (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET qty = 0 RETURNING excluded.id
UPDATE a.items SET qty = qty + 1, price = price / 3 RETURNING *
UPDATE a.items SET qty = DEFAULT, (name, code) = (code, 'z') WHERE name < 'a'
UPDATE a.items SET name = name || 'long' WHERE id = 1
UPDATE a.items SET id = id + 10, seen = seen + interval '1 day'
UPDATE a.items SET id = 1
UPDATE a.items SET qty = 1, qty = 2
UPDATE a.items SET qty = 1 / 0 WHERE id = 99
UPDATE a.items SET qty = 10 / (id - 1) WHERE id > 1
UPDATE a.items SET qty = max(qty)
UPDATE a.items SET qty = 'x'::text
UPDATE a.items SET nope = 1
UPDATE a.items SET (qty, name) = (1, 'a', 'b')
UPDATE a.items SET qty = 0 WHERE false
UPDATE a.items i SET qty = 0 WHERE items.id = 1
UPDATE a.items SET qty = qty + (random() * 0)::int WHERE a.items.id = 1
UPDATE a.items i SET qty = (SELECT count(*) FROM a.heap WHERE k = i.id)
UPDATE a.items i SET name = (SELECT name FROM b.news n WHERE n.id = i.id) RETURNING id, name
UPDATE a.items i SET qty = (SELECT n FROM b.twice t WHERE t.id = i.id) WHERE id = 1
UPDATE a.items i SET name = n.name, price = n.price FROM b.news n WHERE n.id = i.id RETURNING i.id, n.*, i.price
UPDATE a.items i SET qty = t.n FROM b.twice t WHERE t.id = i.id
UPDATE a.items i SET name = h.v FROM a.heap h WHERE h.k = i.id RETURNING h.k AS k1, h.k AS k2, name
UPDATE a.items i SET name = h.v || n.id FROM a.heap h, b.news n WHERE h.k = i.id AND n.id = h.k
UPDATE a.items i SET qty = v.q FROM (VALUES (1, 7), (2, 8)) v(id, q) WHERE v.id = i.id
UPDATE a.items i SET qty = coalesce(t.n, 0) FROM b.news n LEFT JOIN b.twice t USING (id) WHERE n.id = i.id
UPDATE a.items i SET qty = 0 FROM a.items j WHERE j.id = i.id + 1
UPDATE a.items i SET qty = 0 FROM b.news i
UPDATE a.items i SET qty = 0 FROM LATERAL (SELECT i.id) x
UPDATE a.items SET qty = 0 FROM b.news WHERE id = 1
UPDATE a.items SET qty = 0 FROM b.news
UPDATE a.heap SET v = 'z' WHERE k IN (SELECT id FROM b.twice)
UPDATE a.parts SET region = 2 WHERE id IN (SELECT id FROM b.twice)
UPDATE a.auto SET twice = 1
UPDATE a.items i SET (name, price) = (SELECT n.name, n.price FROM b.news n WHERE n.id = i.id)
UPDATE a.items i SET (qty, name) = (SELECT count(*), max(v) FROM a.heap WHERE k = i.id), price = 0 RETURNING *
UPDATE a.items i SET (price, name) = (SELECT qty, name FROM b.news WHERE id > i.id ORDER BY price DESC NULLS LAST, id LIMIT 1 OFFSET 1)
UPDATE a.heap SET (k, v) = (SELECT * FROM a.heap h WHERE h.k = heap.k LIMIT 1)
UPDATE a.heap SET (k, v) = (SELECT id, n FROM b.twice WHERE id = k)
UPDATE a.heap SET (k, v) = (SELECT 1)
UPDATE a.heap SET (k, v) = (SELECT '1', 2)
UPDATE a.heap SET (k) = (SELECT id FROM b.news ORDER BY id LIMIT 1)
UPDATE a.heap SET (k, v) = (SELECT max(heap.k), 'x')
UPDATE a.heap SET (k, v) = ARRAY(SELECT 1)
WITH n AS (SELECT * FROM b.news) UPDATE a.heap SET (v, k) = (SELECT name, qty FROM n WHERE id = k)
MERGE INTO a.items i USING b.news n ON n.id = i.id WHEN MATCHED THEN UPDATE SET (qty, name) = (SELECT count(*), min(v) FROM a.heap WHERE k = n.id)
INSERT INTO a.items (id) VALUES (1) ON CONFLICT (id) DO UPDATE SET (qty, name) = (SELECT count(*), min(v) FROM a.heap WHERE k = excluded.id)
UPDATE a.cheap SET name = n.name FROM b.news n WHERE n.id = cheap.id + 1
WITH x AS (SELECT id FROM b.news) UPDATE a.items SET qty = (SELECT count(*) FROM x) FROM x WHERE x.id = items.id
WITH x AS (SELECT k FROM a.heap) UPDATE a.items SET qty = (SELECT count(*) FROM x) WHERE id IN (TABLE x)
DELETE FROM a.heap
DELETE FROM a.heap WHERE k = 1 RETURNING *
DELETE FROM a.heap WHERE k NOT IN (SELECT id FROM b.news)
DELETE FROM a.heap h WHERE NOT EXISTS (SELECT FROM b.news WHERE id = h.k) RETURNING k
DELETE FROM a.items USING b.news n WHERE n.id = items.id AND n.qty > 0 RETURNING n.name, items.name
DELETE FROM a.items USING b.twice t WHERE t.id = items.id
DELETE FROM a.items WHERE name ILIKE 't%' OR name IS NULL
DELETE FROM a.items WHERE id > (SELECT min(id) FROM b.news)
DELETE FROM a.items WHERE id
DELETE FROM a.parts WHERE id IN (SELECT id FROM b.news)
MERGE INTO a.items i USING b.news n ON n.id = i.id WHEN MATCHED AND n.qty = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET qty = i.qty / n.qty WHEN NOT MATCHED AND n.name IS NULL THEN DO NOTHING WHEN NOT MATCHED THEN INSERT (id, name, qty) VALUES (id, name, DEFAULT) RETURNING merge_action(), i.*, n.price -- 17
MERGE INTO a.items i USING b.news n ON n.id = i.id WHEN NOT MATCHED BY SOURCE THEN UPDATE SET qty = -qty WHEN NOT MATCHED THEN INSERT VALUES (n.id) -- 17
MERGE INTO a.items i USING b.news n ON n.id = i.id AND n.qty > 0 WHEN NOT MATCHED BY SOURCE AND id > 1 THEN DELETE RETURNING i.id, n.id -- 17
MERGE INTO a.items i USING b.twice t ON t.id = i.id WHEN MATCHED THEN UPDATE SET qty = n
MERGE INTO a.items i USING b.twice t ON t.id = i.id WHEN MATCHED THEN DO NOTHING
MERGE INTO a.items i USING (SELECT k, count(*) FROM a.heap GROUP BY k) h ON k = id WHEN MATCHED THEN UPDATE SET qty = count
MERGE INTO a.heap h USING a.items i JOIN b.news n USING (id) ON h.k = id WHEN MATCHED THEN UPDATE SET v = n.name WHEN NOT MATCHED THEN INSERT DEFAULT VALUES
MERGE INTO a.heap h USING (VALUES (2), (7)) v(k) ON h.k = v.k WHEN MATCHED THEN UPDATE SET v = (SELECT name FROM b.news WHERE id = v.k) WHEN NOT MATCHED THEN INSERT (k) VALUES (k)
MERGE INTO a.items i USING b.news n ON n.id = i.id WHEN MATCHED THEN DELETE WHEN MATCHED AND true THEN DELETE
MERGE INTO a.items i USING b.news n ON n.id = i.id WHEN NOT MATCHED THEN INSERT VALUES (i.id)
MERGE INTO a.items i USING b.news n ON n.id = i.id WHEN NOT MATCHED BY SOURCE THEN UPDATE SET qty = n.qty -- 17
MERGE INTO a.items i USING b.news i ON true WHEN MATCHED THEN DELETE
DELETE FROM a.heap RETURNING merge_action() -- 17
TRUNCATE a.heap, a.parts
TRUNCATE a.items
TRUNCATE a.items, a.child RESTART IDENTITY
TRUNCATE a.cheap
TRUNCATE a.nope
DROP TABLE a.nope
DROP TABLE IF EXISTS a.nope
DROP TABLE a.items
CREATE TABLE a.heap (n int)
CREATE TABLE IF NOT EXISTS a.heap AS SELECT 1 AS n
CREATE TABLE nope.t (n int)
CREATE TABLE a.t AS SELECT 1 AS n, 2 AS n
