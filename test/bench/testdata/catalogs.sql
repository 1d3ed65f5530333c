-- What tools ask while they connect and browse. Each names its schemas, since pgweave and PostgreSQL differ in the others.

-- name: select-one
SELECT 1;

-- name: setting
SHOW standard_conforming_strings;

-- name: schemas
SELECT nspname FROM pg_namespace WHERE nspname IN ('crm', 'erp', 'dwh');

-- name: type-by-oid
SELECT typname, typlen FROM pg_type WHERE oid = 1700;

-- name: tables
SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind = 'r' AND n.nspname IN ('crm', 'erp', 'dwh');

-- name: columns ordered
SELECT a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull, col_description(a.attrelid, a.attnum)
FROM pg_attribute a WHERE a.attrelid = 'crm.customers'::regclass AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum;

-- name: standard-tables
SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema = 'erp';

-- name: standard-columns
SELECT table_name, column_name, data_type, is_nullable FROM information_schema.columns WHERE table_schema = 'erp';

-- name: primary-keys
SELECT k.table_name, k.column_name FROM information_schema.table_constraints c
JOIN information_schema.key_column_usage k USING (constraint_schema, constraint_name) WHERE c.constraint_type = 'PRIMARY KEY' AND c.table_schema = 'erp';
