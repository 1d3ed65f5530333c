package vendorsql

// A query is a SELECT, VALUES or set operation, with what may stand around it.
type query struct {
	with []*source

	distinct      bool
	items         []selectItem
	into          []string
	from          []*source
	where, having *expr
	groupBy       []*grouping

	rows [][]*expr

	setOp       string // with no right side, it is a query in parentheses
	left, right *query

	order         []sortKey
	limit, offset *expr
	top           bool
}

type selectItem struct {
	value *expr    // nil for *
	of    []string // the table before .*
	alias string
}

type sortKey struct {
	value *expr
	desc  bool
	nulls string
}

// A grouping is a key, or a list of groupings under ROLLUP, CUBE, GROUPING SETS or no word.
type grouping struct {
	key   *expr
	word  string
	items []*grouping
}

// A source is a table, a table function, a derived table or a join.
type source struct {
	partition string
	path      []string
	args      []*expr
	argNames  []string // "" for an argument that has none
	query     *query
	alias     string
	columns   []string
	lateral   bool
	since     *expr // of CHANGETABLE

	join        string
	left, right *source
	on          *expr
}

// seesQuery reports whether a query in parentheses comes next, as against an expression or join that starts with one.
func (p *parser) seesQuery() bool {
	if !p.sees("(") {
		return false
	}
	start := p.at
	defer func() { p.at = start }()
	if p.next(); p.seesQuery() {
		p.skipParentheses()
		return listed(" ) UNION EXCEPT INTERSECT ORDER LIMIT ", p.peek(0).keyword)
	}
	return p.sees("SELECT") || p.sees("WITH") && !p.has(OptionalSemicolons)
}

func (p *parser) subquery() *query {
	p.expect("(")
	q := p.query()
	if q.order != nil && q.limit == nil && q.offset == nil && !p.has(OrderedSubquery) {
		Reject(OrderInSubquery, "ORDER BY is invalid in views, derived tables and subqueries, unless TOP or OFFSET is also specified")
	}
	p.expect(")")
	return q
}

func (p *parser) query() *query {
	var with []*source
	if p.accept("WITH") {
		with = commas(p, func() *source {
			s := &source{alias: p.name(), columns: p.optionalNames()}
			p.expect("AS")
			s.query = p.subquery()
			return s
		})
	}
	q := p.setChain(func() *query { return p.setChain(p.queryTerm, "INTERSECT") }, "UNION", "EXCEPT")
	q.with, q.order = with, p.orderBy()
	switch {
	case q.order != nil && !q.top && p.acceptIf(OffsetFetch, "OFFSET"):
		q.offset = p.concatenation()
		p.require(p.oneOf("ROW", "ROWS") != "")
		if p.accept("FETCH") {
			p.require(p.oneOf("FIRST", "NEXT") != "")
			if q.limit = p.concatenation(); q.limit.literal.Text == "0" {
				Reject(EmptyFetch, "the number of rows provided for a FETCH clause must be greater than zero")
			}
			p.require(p.oneOf("ROW", "ROWS") != "" && p.accept("ONLY"))
		}
	case !q.top && p.acceptIf(Limit, "LIMIT"):
		if !p.acceptIf(OffsetAlone, "ALL") {
			q.limit = p.concatenation()
		}
		if p.accept("OFFSET") {
			q.offset = p.concatenation()
		}
	case p.acceptIf(OffsetAlone, "OFFSET"):
		q.offset = p.concatenation()
	}
	return q
}

func (p *parser) setChain(term func() *query, ops ...string) *query {
	q := term()
	for op := p.oneOf(ops...); op != ""; op = p.oneOf(ops...) {
		if op == "UNION" && p.accept("ALL") {
			op = "UNION ALL"
		}
		q = &query{setOp: op, left: q, right: term()}
	}
	return q
}

func (p *parser) queryTerm() *query {
	if p.sees("(") {
		return &query{setOp: "UNION ALL", left: p.subquery()}
	}
	p.expect("SELECT")
	q := &query{}
	if !p.has(OffsetFetch) {
		p.top(q)
	}
	q.distinct = p.oneOf("DISTINCT", "ALL") == "DISTINCT"
	if p.has(OffsetFetch) {
		p.top(q)
	}
	q.items = commas(p, p.selectItem)
	if p.accept("INTO") {
		q.into = p.path()
	}
	if p.accept("FROM") {
		q.from = commas(p, p.joins)
	}
	p.require(q.from != nil || p.has(OptionalFrom))
	q.where = p.clause("WHERE")
	if p.accept("GROUP", "BY") {
		p.groupBys++
		q.groupBy = commas(p, p.grouping)
	}
	q.having = p.clause("HAVING")
	return q
}

func (p *parser) top(q *query) {
	if q.top = p.acceptIf(Top, "TOP"); q.top {
		p.require(p.sees("(") || p.peek(0).Literal.Kind == Integer || p.has(QuestionParameters))
		q.limit = p.primary()
	}
}

func (p *parser) clause(word string) *expr {
	if p.accept(word) {
		return p.expr()
	}
	return nil
}

func (p *parser) selectItem() selectItem {
	if p.accept("*") {
		return selectItem{}
	}
	e := p.expr()
	if e.op == columnRef && p.accept(".", "*") {
		return selectItem{of: e.path}
	}
	return selectItem{value: e, alias: p.alias()}
}

func (p *parser) alias() string {
	if p.accept("AS") || p.seesName() && !listed(" LIMIT OFFSET ", p.peek(0).keyword) {
		return p.name()
	}
	return ""
}

func (p *parser) orderBy() []sortKey {
	if !p.accept("ORDER", "BY") {
		return nil
	}
	return commas(p, func() sortKey {
		k := sortKey{value: p.expr(), desc: p.oneOf("ASC", "DESC") == "DESC"}
		if p.acceptIf(NullsClause, "NULLS") {
			k.nulls = p.oneOf("FIRST", "LAST")
			p.require(k.nulls != "")
		}
		return k
	})
}

func (p *parser) grouping() *grouping {
	switch {
	case p.acceptIf(GroupingSets, "(", ")"):
		return &grouping{}
	case p.acceptIf(GroupingSets, "GROUPING", "SETS"):
		return &grouping{word: "GROUPING SETS", items: enclosed(p, p.grouping)}
	case p.has(GroupingSets) && (p.sees("ROLLUP", "(") || p.sees("CUBE", "(")):
		return &grouping{word: p.next().keyword, items: enclosed(p, p.grouping)}
	case p.sees("(") && !p.seesQuery():
		start := p.at
		p.skipParentheses()
		isList := p.sees(",") || p.sees(")")
		if p.at = start; isList {
			return &grouping{items: enclosed(p, p.grouping)}
		}
	}
	return &grouping{key: p.expr()}
}

func (p *parser) joins() *source {
	for s := p.source(); ; {
		switch {
		case p.accept("CROSS", "JOIN"):
			s = &source{join: "INNER", left: s, right: p.source()}
		case p.acceptIf(Apply, "CROSS", "APPLY"):
			s = &source{join: "INNER", left: s, right: p.source()}
			s.right.lateral = true
		case p.acceptIf(Apply, "OUTER", "APPLY"):
			s = &source{join: "LEFT", left: s, right: p.source()}
			s.right.lateral = true
		case listed(" JOIN INNER LEFT RIGHT FULL ", p.peek(0).keyword):
			s = &source{join: "INNER", left: s}
			if side := p.oneOf("LEFT", "RIGHT", "FULL"); side != "" {
				s.join = side
				p.accept("OUTER")
			} else {
				p.accept("INNER")
			}
			p.expect("JOIN")
			s.right = p.joins()
			p.expect("ON")
			s.on = p.expr()
		default:
			return s
		}
	}
}

func (p *parser) source() *source {
	s := &source{lateral: p.acceptIf(Lateral, "LATERAL")}
	switch {
	case p.seesQuery():
		s.query = p.subquery()
	case p.acceptIf(ValuesTables, "(", "VALUES"):
		s.query = p.values()
		p.expect(")")
	case p.ChangeTable != nil && p.accept("CHANGETABLE", "(", "CHANGES"):
		s.path = p.path()
		p.expect(",")
		p.require(p.peek(1).keyword == ")") // The version cannot be an expression.
		s.since = p.expr()
		p.expect(")")
		p.require(p.sees("AS") || p.seesName())
	case p.accept("("):
		s = p.joins()
		p.require(s.join != "" && p.accept(")"))
		return s
	default:
		if s.path = p.path(); p.acceptIf(PartitionClause, "PARTITION", "(") {
			s.partition = p.next().Text
			p.expect(")")
		} else if !p.accept("(", ")") && p.sees("(") {
			s.args = enclosed(p, func() *expr { return p.argument(s) })
		}
	}
	if s.alias = p.alias(); s.query != nil {
		p.require(s.alias != "" || p.has(OptionalAlias))
		s.columns = p.optionalNames()
	}
	p.hints("WITH")
	return s
}

func (p *parser) hints(word string) {
	if p.has(TableHints) && p.sees(word, "(") {
		p.next()
		p.skipParentheses()
	}
}

func (p *parser) values() *query {
	return &query{rows: commas(p, func() []*expr { return enclosed(p, p.expr) })}
}
