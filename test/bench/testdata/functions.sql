-- A query for each family of functions and each kind of aggregate, over samples.sql. Each gives few rows.

-- name: integer-functions
SELECT sum(n % quantity), sum(gcd(n, quantity)), sum(n & 255 | quantity << 2), sum(width_bucket(n, 0, 1000000, 20)) FROM lab.samples;

-- name: float-arithmetic
SELECT max(x * y + x / y - 1), max(sqrt(x)), max(round(x)), max(floor(x * y)) FROM lab.samples;

-- name: float-functions
SELECT max(ln(x))::real, max(exp(y))::real, max(power(x, y))::real, max(sin(x) * cos(y))::real FROM lab.samples;

-- name: numeric-division
SELECT avg(price / cost), sum(round(100 * (price - cost) / price, 2)), sum((price / quantity)::numeric(12,3)) FROM lab.samples;

-- name: numeric-comparison
SELECT count(*) FILTER (WHERE price / cost > 1.5), count(*) FILTER (WHERE amount < price), max(price / quantity), min(amount) FROM lab.samples;

-- name: numeric-of-any-scale
SELECT sum(amount * quantity + 1), sum(round(amount, 1)), sum(trunc(amount) % 7), sum(ceil(price)), sum(abs(amount - cost)) FROM lab.samples;

-- name: numeric-roots
SELECT sum(sqrt(price)), sum(power(cost, 2)) FROM lab.samples;

-- name: numeric-logarithms
SELECT sum(ln(price)), sum(exp(cost / 1000)), sum(power(price, 0.3)), sum(log(cost)) FROM lab.samples WHERE id % 20 = 0;

-- name: number-formats
SELECT max(to_char(price, 'FM999G990D00')), max(to_char(n, '0000000')), sum(to_number(digits, '99999999')) FROM lab.samples;

-- name: casts-of-numbers
SELECT max(price::float8), sum(x::numeric), sum(price::int), sum(x::bigint), max(n::real), max(amount::float8) FROM lab.samples;

-- name: casts-to-text
SELECT max(price::text), max(x::text), max(day::text), max(instant::text), max(span::text), max(token::text) FROM lab.samples;

-- name: casts-from-text
SELECT sum(digits::int), sum(digits::numeric), max(digits::float8), max(written::timestamp), max(left(written, 10)::date) FROM lab.samples;

-- name: text-case
SELECT max(upper(name)), max(lower(email)), max(initcap(name)) FROM lab.samples;

-- name: text-editing
SELECT max(split_part(email, '@', 2)), max(lpad(digits, 12, '0')), max(translate(name, 'aeiou', 'AEIOU')), max(reverse(name)),
  max(replace(email, '.', ' dot ')), max(substr(name, kind, 5)) FROM lab.samples;

-- name: text-building
SELECT max(concat(name, ':', n)), max(concat_ws('/', email, price, day)), max(format('%s <%s> %L', name, email, n)), max(quote_ident(name)) FROM lab.samples;

-- name: digests-and-encodings
SELECT max(md5(name)), max(encode(sha256(bytes), 'hex')), max(encode(bytes, 'base64')), sum(length(convert_to(name, 'UTF8'))) FROM lab.samples;

-- name: bit-strings
SELECT sum(bit_count(flags)), sum((flags & (flags >> 3))::int), sum(get_bit(flags, 7)) FROM lab.samples;

-- name: like
SELECT count(*) FILTER (WHERE name ILIKE '%müller%'), count(*) FILTER (WHERE email ILIKE 'user1%.ORG'),
  count(*) FILTER (WHERE name LIKE '%a_a%1%'), count(*) FILTER (WHERE email LIKE ANY (ARRAY['%.net', '%77%'])) FROM lab.samples;

-- name: regexp-match
SELECT count(*) FILTER (WHERE email ~ '^[a-z0-9]+@[a-z]+\.(com|org)$'), count(*) FILTER (WHERE name ~* 'silva|tanaka'),
  count(*) FILTER (WHERE email SIMILAR TO '%(11|22)%.com') FROM lab.samples;

-- name: regexp-edit
SELECT max(regexp_replace(name, '\s+', '-', 'g')), max(substring(email FROM '@(.*)$')), max((regexp_match(written, '(\d+)-(\d+)'))[2]),
  sum(cardinality(regexp_split_to_array(email, '[@.]'))) FROM lab.samples;

-- name: time-fields
SELECT sum(extract(year FROM day)), sum(extract(hour FROM moment)), sum(extract(epoch FROM instant)), max(date_part('dow', day)),
  sum(extract(week FROM moment)) FROM lab.samples;

-- name: time-arithmetic
SELECT max(day + quantity), max(moment + span), max(instant - INTERVAL '1 month'), max(day - DATE '2000-01-01'),
  max(extract(year FROM age(moment, day))), max(moment - day) FROM lab.samples;

-- name: time-buckets
SELECT date_trunc('month', moment), extract(isodow FROM moment), count(*), max(date_bin('15 minutes', instant, '2000-01-01')) FROM lab.samples GROUP BY 1, 2;

-- name: time-zones
SELECT max(instant AT TIME ZONE 'Europe/Berlin'), max(moment AT TIME ZONE 'America/Chicago'), max(date_trunc('day', instant, 'Asia/Tokyo')) FROM lab.samples;

-- name: time-formats
SELECT max(to_char(moment, 'Dy DD Mon YYYY HH24:MI')), max(to_char(day, 'IYYY-"W"IW')), max(to_timestamp(written, 'YYYY-MM-DD HH24:MI:SS')) FROM lab.samples;

-- name: intervals
SELECT max(justify_interval(span * 2)), sum(span), avg(span), max(make_interval(days => kind, mins => quantity)), count(*) FILTER (WHERE span > '100 days') FROM lab.samples;

-- name: jsonb-reading
SELECT max(doc ->> 'name'), sum((doc ->> 'price')::numeric), max(doc #>> '{place,zip}'), count(*) FILTER (WHERE doc @> '{"tags": ["t3"]}'),
  count(*) FILTER (WHERE doc ? 'place') FROM lab.samples;

-- name: json-reading
SELECT max(raw ->> 'name'), max(raw -> 'place' ->> 'zip'), sum(json_array_length(raw -> 'tags')), count(raw::jsonb) FROM lab.samples;

-- name: jsonb-editing
SELECT max((doc || '{"seen": true}')::text), max((doc - 'tags')::text), max(jsonb_set(doc, '{place,floor}', to_jsonb(n))::text) FROM lab.samples;

-- name: json-building
SELECT max(jsonb_build_object('name', name, 'id', id, 'price', price, 'day', day)::text), max(json_build_array(n, email, x)::text),
  max(to_jsonb(numbers)::text), max(row_to_json(ROW(id, name))::text) FROM lab.samples;

-- name: jsonpath
SELECT count(*) FILTER (WHERE doc @? '$.tags[*] ? (@ == "t3")'), count(*) FILTER (WHERE doc @@ '$.price > 500'),
  max(jsonb_path_query_first(doc, '$.place.zip')::int) FROM lab.samples;

-- name: array-reading
SELECT sum(numbers[2]), sum(cardinality(words)), count(*) FILTER (WHERE kind = ANY (numbers)), count(*) FILTER (WHERE numbers && '{1,2,3}'),
  count(*) FILTER (WHERE words @> '{Silva}'), sum(array_position(numbers, 7)) FROM lab.samples;

-- name: array-building
SELECT max(array_to_string(numbers || n, ',')), max(ARRAY[n, kind]), max(string_to_array(email, '.')), max(array_remove(words, 'de')), max(numbers[2:3]) FROM lab.samples;

-- name: ranges
SELECT count(*) FILTER (WHERE period @> 500), count(*) FILTER (WHERE period && int4range(kind, quantity + 20)), sum(upper(period * '[900,1500)')),
  max(lower(daterange(day, day + quantity))) FROM lab.samples;

-- name: network
SELECT count(*) FILTER (WHERE address << '10.64.0.0/10'), max(host(address)), max(network(set_masklen(address, 24))::text), max(address + 1),
  max(trunc(device)::text) FROM lab.samples;

-- name: money
SELECT sum(cash * quantity), max(cash / 3), sum(cash::numeric), max(cash::text), sum(price::money) FROM lab.samples;

-- name: checking-input
SELECT count(*) FILTER (WHERE pg_input_is_valid(digits, 'smallint')), count(*) FILTER (WHERE digits IS JSON) FROM lab.samples;

-- name: session-and-catalog
SELECT max(pg_size_pretty(n::bigint * 1000)), max(format_type(20 + kind % 2, NULL)), count(gen_random_uuid()), count(random()) FROM lab.samples;

-- name: conditionals
SELECT sum(nullif(kind, 3)), sum(greatest(price, cost)), max(least(x, y)), sum(coalesce(nullif(amount, 0), 1)),
  sum(CASE WHEN kind < 4 THEN price ELSE 0 END), sum(num_nulls(n, name)) FROM lab.samples;

-- name: sums-and-averages
SELECT kind, avg(price), avg(n), sum(amount), avg(amount), sum(n::bigint) FROM lab.samples GROUP BY 1;

-- name: averages-of-small-groups
SELECT sum(a), sum(b) FROM (SELECT avg(price) AS a, round(avg(n), 2) AS b FROM lab.samples GROUP BY owner) q;

-- name: variances
SELECT kind, stddev(price), variance(n), var_pop(amount) FROM lab.samples GROUP BY 1;

-- name: variances-of-small-groups
SELECT sum(a), sum(b) FROM (SELECT stddev(price) AS a, variance(n) AS b FROM lab.samples GROUP BY owner) q;

-- name: float-aggregates
SELECT kind, sum(x)::real, avg(y)::real, stddev(x)::real, corr(x, y)::real, regr_slope(x, y)::real FROM lab.samples GROUP BY 1;

-- name: extremes-and-bits
SELECT kind, min(x), max(amount), max(span), bit_or(n), bit_xor(n), bool_and(n > 5) FROM lab.samples GROUP BY 1;

-- name: distinct-aggregates
SELECT kind, count(DISTINCT amount), avg(DISTINCT price), cardinality(array_agg(DISTINCT owner)) FROM lab.samples GROUP BY 1;

-- name: percentiles
SELECT kind, percentile_cont(0.5) WITHIN GROUP (ORDER BY price), percentile_disc(0.9) WITHIN GROUP (ORDER BY cost),
  percentile_cont(ARRAY[0.25, 0.75]) WITHIN GROUP (ORDER BY x DESC) FROM lab.samples GROUP BY 1;

-- name: modes-and-ranks
SELECT kind, mode() WITHIN GROUP (ORDER BY quantity), mode() WITHIN GROUP (ORDER BY name), rank(5000) WITHIN GROUP (ORDER BY n) FROM lab.samples GROUP BY 1;

-- name: collecting-aggregates
SELECT max(a), max(b) FROM (SELECT array_agg(n ORDER BY id) AS a, string_agg(DISTINCT name, ',') AS b FROM lab.samples GROUP BY owner) q;

-- name: json-aggregates
SELECT max(a::text), max(b::text), max(c::text) FROM (
  SELECT jsonb_agg(jsonb_build_object('id', id, 'price', price) ORDER BY id) AS a, json_agg(name ORDER BY id) AS b, jsonb_object_agg(id, email) AS c
  FROM lab.samples GROUP BY owner) q;

-- name: range-aggregates
SELECT kind, range_agg(period), range_intersect_agg(period) FROM lab.samples GROUP BY 1;

-- name: window-ranks
SELECT sum(r), sum(before), sum(tile) FROM (
  SELECT rank() OVER w AS r, lag(price) OVER w AS before, ntile(4) OVER w AS tile FROM lab.samples WINDOW w AS (PARTITION BY kind ORDER BY amount, id)) q;

-- name: window-averages
SELECT sum(moving), sum(running), sum(share) FROM (
  SELECT avg(price) OVER (w ROWS 6 PRECEDING) AS moving, sum(amount) OVER w AS running, price / sum(price) OVER (PARTITION BY kind) AS share
  FROM lab.samples WINDOW w AS (PARTITION BY kind ORDER BY id)) q;

-- name: window-floats
SELECT max(moving), max(running) FROM (
  SELECT avg(x) OVER (w ROWS 6 PRECEDING) AS moving, sum(x) OVER w AS running FROM lab.samples WINDOW w AS (PARTITION BY owner % 200 ORDER BY id)) q;

-- name: unnest
SELECT sum(element), count(*) FROM lab.samples, unnest(numbers) AS element;

-- name: series
SELECT sum(step), count(*) FROM lab.samples, generate_series(1, kind) AS step;

-- name: json-rows
SELECT max(key), max(value) FROM lab.samples, jsonb_each_text(doc);

-- name: text-rows
SELECT max(word), count(*) FROM lab.samples, regexp_split_to_table(name, '\s') AS word;
