CREATE SCHEMA hana;

CREATE FUNCTION hana.at_least(n int, bound int) RETURNS int IMMUTABLE STRICT LANGUAGE plpgsql AS 'BEGIN RETURN greatest(n, bound); END';
CREATE FUNCTION hana.modulo(a anyelement, b anyelement) RETURNS anyelement IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN IF b = 0 THEN RETURN a; END IF; RETURN a % b; END $$;
CREATE FUNCTION hana.tiny(n int2) RETURNS int2 IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN IF n NOT BETWEEN 0 AND 255 THEN PERFORM standin.fail(314, 'numeric overflow'); END IF; RETURN n; END $$;
CREATE FUNCTION hana.finite(f anyelement) RETURNS anyelement IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN IF f IN ('NaN', 'Infinity', '-Infinity') THEN PERFORM standin.fail(339, 'invalid number'); END IF; RETURN CASE WHEN f = 0 THEN abs(f) ELSE f END; END $$;
-- A floating DECIMAL has 34 digits.
CREATE FUNCTION hana.floating(n numeric) RETURNS numeric IMMUTABLE STRICT LANGUAGE plpgsql AS $$
DECLARE excess int := length(ltrim(translate(hana.finite(n)::text, '-.', ''), '0')) - 34;
BEGIN RETURN CASE WHEN excess > 0 THEN round(n, scale(n) - excess) ELSE n END; END $$;

CREATE FUNCTION hana.fit(s text, units int) RETURNS text IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN IF length(standin.units(s)) > units THEN PERFORM standin.fail(274, 'inserted value too large for column'); END IF; RETURN s; END $$;
CREATE FUNCTION hana.encoded(s text, page text) RETURNS bytea IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN
  IF page = 'UTF-8' THEN RETURN convert_to(s, 'UTF8'); END IF;
  IF page <> 'UTF-16BE' THEN PERFORM standin.fail(7, 'unknown code page'); END IF;
  RETURN (SELECT decode(coalesce(string_agg(lpad(to_hex(ascii(c) % 65536), 4, '0'), '' ORDER BY i), ''), 'hex')
          FROM string_to_table(standin.units(s), NULL) WITH ORDINALITY u(c, i));
END $$;

-- A date is stored by its name. Its number counts from 1, in the Julian calendar until 1582-10-04.
CREATE FUNCTION hana.valid(d date) RETURNS date IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN
  IF d NOT BETWEEN '0001-01-01' AND '9999-12-31' OR d BETWEEN '1582-10-05' AND '1582-10-14' THEN
    PERFORM standin.fail(303, 'invalid DATE, TIME or TIMESTAMP value');
  END IF;
  RETURN d;
END $$;
CREATE FUNCTION hana.day(d date) RETURNS int IMMUTABLE STRICT LANGUAGE plpgsql AS $$
DECLARE y int := extract(year FROM d) - 1;
BEGIN
  IF hana.filled(d) IS NULL THEN RETURN NULL; END IF;
  IF d >= '1582-10-15' THEN RETURN d - DATE '0001-01-01' + 3; END IF;
  RETURN y * 365 + y / 4 + extract(doy FROM make_date(2001 + y % 4, extract(month FROM d)::int, extract(day FROM d)::int));
END $$;
CREATE FUNCTION hana.date(n int) RETURNS date IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN
  IF n < 1 OR n >= 577738 THEN RETURN hana.valid(DATE '0001-01-01' + (n - 3)); END IF;
  RETURN DATE '2001-01-01' + (n - 1) % 1461 + ((n - 1) / 1461 * 4 - 2000) * INTERVAL '1 year';
END $$;
-- parse gives ticks.
CREATE FUNCTION hana.parse(s text) RETURNS bigint IMMUTABLE STRICT LANGUAGE plpgsql AS $$
DECLARE t timestamp;
BEGIN
  IF s = '0000-00-00' THEN RETURN standin.ticks('0001-12-31 BC'); END IF;
  t := split_part(s, '.', 1);
  PERFORM hana.valid(t::date);
  RETURN standin.ticks(t) + rpad(split_part(s, '.', 2), 7, '0')::int;
END $$;
-- A TIME is stored as an interval, and the empty one as a negative.
CREATE FUNCTION hana.clock(s text) RETURNS interval IMMUTABLE STRICT LANGUAGE plpgsql AS $$
BEGIN RETURN CASE s WHEN '' THEN '-1 second' ELSE split_part(s, '.', 1)::time::interval END; END $$;
-- The empty value, 0000-00-00, is stored as the day before the first. SAP does not say what functions make of it. Here they give NULL.
CREATE FUNCTION hana.filled(ticks bigint) RETURNS bigint IMMUTABLE STRICT LANGUAGE plpgsql AS 'BEGIN RETURN CASE WHEN ticks >= 0 THEN ticks END; END';
CREATE FUNCTION hana.filled(d date) RETURNS date IMMUTABLE STRICT LANGUAGE plpgsql AS $$BEGIN RETURN CASE WHEN d >= '0001-01-01' THEN d END; END$$;
-- respell rewrites a text of some format as YYYY-MM-DD HH24:MI:SS.
CREATE FUNCTION hana.respell(s text, format text) RETURNS text IMMUTABLE STRICT LANGUAGE plpgsql AS $$
DECLARE result text := 'YYYY-MM-DD HH:MI:SS'; field text; at int;
BEGIN
  format := replace(format, 'HH24', 'HH');
  IF s !~ ('^' || regexp_replace(format, '[A-Z]', '\\d', 'g') || '$') THEN PERFORM standin.fail(303, 'invalid DATE, TIME or TIMESTAMP value'); END IF;
  FOREACH field IN ARRAY '{YYYY,MM,DD,HH,MI,SS}'::text[] LOOP
    at := strpos(format, field);
    result := replace(result, field, CASE WHEN at > 0 THEN substr(s, at, length(field)) WHEN field IN ('HH', 'MI', 'SS') THEN '00' ELSE lpad('1', length(field), '0') END);
  END LOOP;
  RETURN result;
END $$;
-- variable names the setting of PostgreSQL's that holds a session variable. Unlike a setting's, its name heeds case.
CREATE FUNCTION hana.variable(name text) RETURNS text IMMUTABLE STRICT LANGUAGE sql RETURN 'hana.v' || md5(name);

CREATE TABLE hana.privileges AS SELECT text 'SESSION ADMIN' AS name;
CREATE TABLE hana.synonyms (id int REFERENCES standin.tables ON DELETE CASCADE, base_id int);
-- Each view with all that it reads, also through other views.
CREATE VIEW hana.dependencies AS WITH RECURSIVE
  direct AS (SELECT DISTINCT v.id, b.id AS base_id FROM standin.tables v JOIN pg_rewrite r ON r.ev_class = to_regclass('data.t' || v.id)
    JOIN pg_depend d ON d.objid = r.oid JOIN standin.tables b ON d.refobjid = to_regclass('data.t' || b.id) AND b.id <> v.id
    WHERE v.options <> 'VIRTUAL'),
  reached AS (TABLE direct UNION SELECT r.id, d.base_id FROM reached r JOIN direct d ON d.id = r.base_id)
  TABLE reached;
-- note records that this statement uses a column of a calculation view. It claims to be immutable, so that the planner calls it.
CREATE FUNCTION hana.note(label text) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN RETURN set_config(hana.variable(label), statement_timestamp()::text, true) IS NOT NULL; END $$;
CREATE FUNCTION hana.is_noted(label text) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
BEGIN RETURN current_setting(hana.variable(label), true) = statement_timestamp()::text; END $$;
