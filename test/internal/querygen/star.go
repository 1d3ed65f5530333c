package querygen

import (
	"fmt"
	"slices"
	"strings"
)

// factRows is the size of a fact table. Grouping it must spare a source most of its rows.
const factRows = 400

// Stars gives a generator of aggregates over a fact table that is joined to small ones, which a source can partly compute
// before the join. Its Script also makes the tables mild_facts and wild_facts.
func (g *Generator) Stars() *Generator {
	stars := *g
	stars.writesStars = true
	return &stars
}

// factScript fills a fact table with few combinations of a small table's values.
func factScript(s Source, table string) string {
	return fmt.Sprintf(`CREATE TABLE %[1]s.%[2]s_facts AS SELECT place AS id, a.k, a.b, a.d, a.ts, c.i2, c.i4, c.i8, a.price, c.wide%[3]s
		FROM generate_series(1, %[4]d) place JOIN %[1]s.%[2]s a ON a.id = 1 + place %% %[5]d JOIN %[1]s.%[2]s c ON c.id = 1 + place %% 11;
		`, s.Name, table, strings.Repeat(", c.n", s.plainNumerics()), factRows, rowCount)
}

// plainNumerics is 1 if the source's tables have the column n, and else 0.
func (s Source) plainNumerics() int {
	if slices.Contains(s.Lacks, "numeric") {
		return 0
	}
	return 1
}

// A star is one such query as it is written. The fact table is f, and the others are d and e.
type star struct {
	*builder
	// numbers has the numeric columns of each table.
	numbers    map[string][]string
	dimensions []string
	// isSparse is set where few of f's rows have a match in d.
	isSparse bool
	// rows is the scope of the aggregates' arguments.
	rows scope
}

func (b *builder) star() string {
	s := &star{builder: b, numbers: map[string][]string{}, dimensions: []string{"d"}, isSparse: b.chance(25)}
	facts := s.tableAs("f", "_facts")
	tail := "FROM " + facts
	if s.isSparse {
		tail += " LEFT JOIN " + s.tableAs("d", "") + " ON d.id = f.id" + b.oneOf("", "", " AND f.b", " AND d.b")
	} else {
		tail += b.oneOf(" JOIN ", " JOIN ", " LEFT JOIN ", " RIGHT JOIN ") + s.tableAs("d", "") + " ON " + b.oneOf("d.id = f.k", "d.id = f.k", "d.k = f.k", "d.id = f.i2") + s.band()
	}
	// Most of what follows keeps a source from grouping the rows without a match.
	more := 35
	if s.isSparse {
		more = 10
	}
	if b.chance(more) {
		tail += b.oneOf(" JOIN ", " LEFT JOIN ") + s.tableAs("e", "") + " ON e.id = " + b.oneOf("f.i2", "f.k", "f.id")
		s.dimensions = append(s.dimensions, "e")
	}
	if b.chance(more) {
		tail += " WHERE " + s.test(s.dimension()) + b.oneOf(" OR ", " OR ", " AND ") + s.test(s.anyTable()) + b.oneOf("", "", " AND "+s.test(s.anyTable()))
	}
	s.rows = scope{inputs: []string{tail}}
	var keys, items []string
	for range b.weighted(2, 5, 2) {
		keys = append(keys, s.groupKey())
		// A key of one table's dates may be computed before the join.
		b.witness(scope{inputs: []string{tail, "FROM " + facts}}, keys[len(keys)-1])
	}
	for range 1 + b.weighted(5, 3, 1) {
		items = append(items, s.measure())
		b.witness(s.rows, items[len(items)-1])
	}
	b.query.skeleton = "SELECT count(*) " + tail
	if keys != nil {
		tail += " GROUP BY " + b.oneOf("", "", "", "ROLLUP ") + "(" + list(keys) + ")"
	}
	return "SELECT " + list(slices.Concat(keys, items)) + " " + tail
}

func (s *star) tableAs(alias, suffix string) string {
	source := pick(s.builder, s.sources)
	// Only PostgreSQL's tables have keys.
	if s.isSparse && alias == "d" && source.Lacks != nil {
		source = s.sources[0]
	}
	s.query.sources[source.Name] = true
	s.numbers[alias] = []string{"i2", "price", "i4", "k", "i8", "wide", "n"}[:6+source.plainNumerics()]
	return source.Name + "." + []string{"mild", "wild"}[s.weighted(4, 1)] + suffix + " " + alias
}

func (s *star) dimension() string { return pick(s.builder, s.dimensions) }

func (s *star) anyTable() string { return s.oneOf("f", s.dimension()) }

func (s *star) number(table string) string { return table + "." + pick(s.builder, s.numbers[table]) }

// band may add an inequality to a join.
func (s *star) band() string {
	if !s.chance(20) {
		return ""
	}
	return s.oneOf(" AND f.d >= d.d", " AND f.price < d.i4", " AND d.tz > f.ts", " AND f.i4 BETWEEN d.i2 AND d.i8", " AND f.ts <= d.d")
}

// test writes a condition on one table that cannot fail.
func (s *star) test(table string) string {
	tests := []string{"#.b", "#.i2 > 1", "#.k IN (1, 4)", "#.id IS NULL", "#.id IS NOT NULL", "coalesce(#.k, 3) = 3", "#.d < '2022-01-01'"}
	if table != "f" {
		tests = append(tests, "#.t = 'apple'", "#.t ILIKE '%PP%'", "#.vc ~ 'e$'", "#.ch <> 'a'")
	}
	return strings.ReplaceAll(pick(s.builder, tests), "#", table)
}

func (s *star) groupKey() string {
	if s.isSparse || s.chance(40) {
		return s.oneOf("f.b", "f.k", "to_char(f.d, 'YYYY-\"Q\"Q')", "to_char(f.ts, 'Mon YY')", "date_trunc('month', f.d)", "date_trunc('year', f.d)::date",
			"to_char(f.d, 'Dy')", "to_char(f.d, 'YYYY IW')", "extract(year FROM f.d)")
	}
	return strings.ReplaceAll(s.oneOf("#.t", "#.b", "upper(#.vc)", "#.t LIKE 'a%'", "concat(#.ch, '.')"), "#", s.dimension())
}

// term writes an integer or a numeric.
func (s *star) term(depth int) (sql string) {
	defer s.part()()
	// Where a query fails anyway, the order of its rows decides which term fails first.
	defer func() {
		s.query.witnesses = append(s.query.witnesses, witness{sql: sql, scope: s.rows, isGuarded: true})
	}()
	choice := s.weighted(30, 22, 4, 6)
	if depth > 0 && s.chance(75) {
		choice = 4 + s.weighted(5, 3)
	}
	switch choice {
	case 0:
		return s.number("f")
	case 1:
		return s.number(s.dimension())
	case 2:
		return s.oneOf("0", "1", "2.50", "(10 / f.i2)")
	case 3:
		return strings.ReplaceAll(s.oneOf("coalesce(#.price, 0)", "(10 / #.i2)", "#.f8::numeric(8,3)", "length(#.t)", "(1.0 / #.price)"), "#", s.dimension())
	case 4:
		return "(" + s.term(depth-1) + s.oneOf(" * ", " * ", " - ", " + ") + s.term(depth-1) + ")"
	}
	return "CASE WHEN " + s.test(s.oneOf(s.dimension(), s.anyTable())) + " THEN " + s.term(depth-1) + s.oneOf("", " ELSE 0", " ELSE "+s.term(depth-1)) + " END"
}

func (s *star) measure() string {
	defer s.part()()
	filter, arg := "", s.term(s.weighted(2, 4, 3))
	if s.chance(25) {
		filter = " FILTER (WHERE " + s.test(s.anyTable()) + ")"
	}
	if s.isSparse && s.chance(90) {
		arg = s.oneOf(s.number("f"), s.number("d"), "coalesce(d.price, 1.5)", "CASE WHEN d.id IS NULL THEN 1 ELSE d.i2 END", "d.price / f.i2")
	}
	kind := s.weighted(50, 8, 18, 12, 7, 5)
	if s.isSparse && s.chance(70) {
		kind = s.weighted(3, 1)
	}
	switch kind {
	case 1:
		return "count(*)" + filter
	case 2:
		return s.oneOf("stddev", "variance", "var_pop", "stddev_pop", "var_samp", "stddev_samp") + "(" + s.oneOf(s.number("f"), arg) + ")" + filter
	case 3:
		return "trim_scale(" + s.oneOf("min", "max") + "(" + arg + ")" + filter + "::numeric)"
	case 4:
		call := s.oneOf("percentile_disc(0.5)", "percentile_cont(0.25)", "mode()", "percentile_disc(ARRAY[0, 0.9])")
		return call + " WITHIN GROUP (ORDER BY " + s.oneOf("f.i2", "f.k", "d.i4", "f.price") + s.oneOf("", " DESC") + ")" + filter
	case 5: // Quarters add up alike in any order.
		return "sum(CASE WHEN " + s.test(s.dimension()) + " THEN f.k::float8" + s.oneOf("", " ELSE 0", " ELSE 0.25") + " END)" + filter
	}
	return s.oneOf("sum", "sum", "avg", "count") + "(" + arg + ")" + filter
}
