package querygen

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/pgweave/pgweave/pg/types"
)

// expressionForms has SQL's own syntax by result type; those of types.Any give whatever type is asked for.
// {T} is an expression of that type, {U} one of an ordered type, {V} one of that or a narrower type,
// {small} a small integer, {$name} a literal from textPools, and {int4} an expression of the type so named.
// A ? marks a place that is computed only for some rows.
var expressionForms = map[types.OID][]string{
	types.Any: {
		"CASE WHEN {bool} THEN {?T} ELSE {?T} END", "CASE WHEN {bool} THEN {?T} WHEN {?bool} THEN {?T} END",
		"CASE {U} WHEN {?U} THEN {?T} ELSE {?T} END", "coalesce({T}, {?T})",
	},
	types.AnyElement: {"nullif({T}, {T})", "greatest({T}, {T})", "least({T}, {T}, {T})"},
	types.Bool: {
		"{U} = {V}", "{V} <> {U}", "{U} < {V}", "{V} <= {U}", "{U} > {U}", "{U} >= {U}", "{U} IS NULL", "{U} IS NOT NULL",
		"{bool} AND {bool}", "{bool} OR {bool}", "NOT {bool}", "{bool} IS NOT TRUE", "{bool} IS FALSE", "{bool} IS NOT UNKNOWN",
		"{U} IS DISTINCT FROM {V}", "{U} IS NOT DISTINCT FROM {U}", "{U} BETWEEN {U} AND {U}", "{U} NOT BETWEEN SYMMETRIC {U} AND {V}",
		"{U} IN ({U}, {U}, {V})", "{U} NOT IN ({U}, {U})", "{int4} IN (1, 2, NULL)", "{text} IN ('apple', 'a', '')",
		"({int4}, {U}) < ({int4}, {U})", "({int4}, {U}) IN (({int4}, {U}), ({int4}, {U}))", "({U}, {text}) IS NOT NULL",
		"{int4} = ANY ({_int4})", "{text} <> ALL ({_text})", "{numeric} >= ANY ({_numeric})", "{text} LIKE ANY (ARRAY[{$like}, {$like}])",
		"{text} LIKE {$like}", "{bpchar} NOT LIKE {$like}", "{varchar} ILIKE {$like}", "{text} LIKE {$like} ESCAPE '!'",
		"{text} SIMILAR TO {$similar}", "({timestamp}, {timestamp}) OVERLAPS ({timestamp}, {interval})",
	},
	types.Int4:    {"position({text} IN {text})", "({_int4})[{small}]", "{int4} + {int2}", "{int4} * {small}", "{date} - {date}"},
	types.Varchar: {"{text}::varchar(3)"},
	types.Bpchar:  {"{text}::char(4)"},
	types.Numeric: {
		"{numeric}::numeric(12,1)", "{float8}::numeric(20,4)", "{numeric} * {numeric}", "{numeric} + {int4}", "{numeric} / nullif({numeric}, 0)",
		"EXTRACT({$dateField} FROM {date})", "EXTRACT({$field} FROM {timestamptz})",
	},
	types.Text: {
		"substring({text} FROM {small} FOR 3)", "substring({text} FROM {$regex})", "overlay({text} PLACING {text} FROM 2)",
		"trim(BOTH 'a ' FROM {text})", "trim(TRAILING FROM {varchar})", "({_text})[{small}]", "{bpchar} || {varchar}",
	},
	types.Timestamp:   {"{timestamptz} AT TIME ZONE {$zone}", "{timestamp}::timestamp(0)"},
	types.Timestamptz: {"{timestamp} AT TIME ZONE {$zone}"},
	types.Interval:    {"{interval}::interval day to minute"},
	types.JSONB:       {"({jsonb})['a']"},
	intArray:          {"ARRAY[{int4}, {int4}]", "({_int4})[{small}:{small}]"},
	textArray:         {"ARRAY[{text}, {text}]", "({_text})[2:]"},
	numericArray:      {"ARRAY[{numeric}, {int4}]"},
}

var placeholder = regexp.MustCompile(`\{[^}]+\}`)

func (b *builder) expr(s scope, o types.OID, depth int) expr {
	defer b.part()()
	if depth <= 0 || !b.isCommon(o) {
		return b.leaf(s, o)
	}
	leaves, forms := 40, 15
	if o == types.Bool {
		leaves, forms = 5, 65
	}
	var e expr
	switch b.weighted(leaves, 35, forms, 5) {
	case 1:
		if names := b.scalars[o]; names != nil {
			e = b.call(s, pick(b, pick(b, names)), depth-1)
		}
	case 2:
		e = b.form(s, o, depth-1)
	case 3:
		e = b.subquery(s, o, depth-1)
	}
	if e.sql == "" {
		return b.leaf(s, o)
	}
	b.witness(s, e.sql)
	return e
}

func (b *builder) form(s scope, o types.OID, depth int) expr {
	group := []types.OID{types.Any, types.AnyElement, o}[b.weighted(2, 1, min(len(b.forms[o]), 20))]
	// nullif on varchar gives text.
	if group == types.AnyElement && (o == types.JSON || o == types.Varchar) {
		group = types.Any
	}
	template, compared := b.note(pick(b, b.forms[group])), pick(b, b.orderedTypes)
	if o == types.Bool || strings.Contains(template, "?") {
		b.lazy++
	}
	sql := placeholder.ReplaceAllStringFunc(template, func(place string) string {
		name, guarded := strings.CutPrefix(strings.Trim(place, "{}"), "?")
		if guarded {
			b.guards++
			defer func() { b.guards-- }()
		}
		switch name {
		case "T":
			return b.expr(s, o, depth).sql
		case "U":
			return b.expr(s, compared, depth).sql
		case "V":
			return b.expr(s, b.narrowed(compared), depth).sql
		case "small":
			return b.small(s, types.Int4).sql
		}
		if pool, ok := textPools[name]; ok {
			return quote(pick(b, pool))
		}
		return b.expr(s, b.vocabulary.named(name), depth).sql
	})
	return expr{sql: "(" + sql + ")", typ: o}
}

func (b *builder) narrowed(o types.OID) types.OID {
	return pick(b, append([]types.OID{o, o}, those(narrower[o], b.isCommon)...))
}

func (b *builder) leaf(s scope, o types.OID) expr {
	defer b.part()()
	if e := b.computedBySource(s, o); e.sql != "" {
		return e
	}
	own := s.ofType(o)
	switch choice := b.weighted(62, 20, 18); {
	case choice == 1:
		return b.literal(o)
	case choice == 2 && s.windows != nil && b.windows[o] != nil:
		return b.window(s, pick(b, pick(b, b.windows[o])))
	case s.groupedRows != nil && b.aggregates[o] != nil && (len(own) == 0 || b.chance(50)):
		return b.aggregate(s, pick(b, pick(b, b.aggregates[o])))
	case choice == 2 && s.outer != nil:
		outer := s.outer
		if outer.outer != nil && b.chance(30) {
			outer = outer.outer
		}
		if visible := outer.ofType(o); len(visible) > 0 {
			b.note("correlation")
			return pick(b, visible)
		}
	}
	if len(own) == 0 {
		return b.literal(o)
	}
	return pick(b, own)
}

func (b *builder) literal(o types.OID) expr {
	p := b.pool(o, true)
	switch choice := b.weighted(91, 7, 2); {
	case choice == 2 || isOpaque(o):
		return expr{sql: "NULL::" + typeName(o), typ: o}
	case p.mild == nil:
		return expr{sql: fmt.Sprintf("ARRAY[%s, %s]", b.literal(o.Elem()).sql, b.literal(o.Elem()).sql), typ: o}
	case choice == 1:
		return constant(o, pick(b, p.wild))
	}
	return constant(o, pick(b, p.mild))
}

var (
	plainInteger = regexp.MustCompile(`^\d{1,9}$`)
	plainDecimal = regexp.MustCompile(`^\d+\.\d+$`)
)

func constant(o types.OID, text string) expr {
	if o == types.Int4 && plainInteger.MatchString(text) || o == types.Numeric && plainDecimal.MatchString(text) {
		return expr{sql: text, typ: o, literal: true}
	}
	return expr{sql: quote(text) + "::" + typeName(o), typ: o}
}

// small is a number that is fit for a length, a position or an exponent.
func (b *builder) small(s scope, o types.OID) expr {
	defer b.part()()
	if !b.chance(35) {
		return constant(o, b.oneOf("1", "2", "3", "1", "2", "5", "0", "-1"))
	}
	e := expr{sql: "(" + b.leaf(s, types.Int4).sql + " % 6)", typ: types.Int4}
	if o != types.Int4 {
		e = e.as(o)
	}
	return e
}

// key is an expression for GROUP BY, ORDER BY and the like.
func (b *builder) key(s scope, from []types.OID) expr {
	defer b.part()()
	e := b.expr(s.alone(), pick(b, from), b.weighted(2, 1))
	if e.literal {
		return e.as(e.typ)
	}
	return e
}

// condition is a predicate that many rows pass.
func (b *builder) condition(s scope, depth int) string {
	if test := b.literalTest(s); test != "" {
		return test + b.oneOf(" AND (", " OR (") + b.anyCondition(s, depth-1) + ")"
	}
	return b.anyCondition(s, depth)
}

func (b *builder) anyCondition(s scope, depth int) string {
	defer b.part()()
	switch b.weighted(50, 20, 10, 20) {
	case 1:
		return b.expr(s, types.Bool, depth).sql + " OR " + b.expr(s, types.Bool, depth-1).sql
	case 2:
		return b.expr(s, types.Bool, depth).sql + " IS NOT FALSE AND " + b.expr(s, types.Bool, depth-1).sql
	case 3:
		if e := b.subquery(s, types.Bool, depth-1); e.sql != "" {
			b.witness(s, e.sql)
			return e.sql
		}
	}
	return b.expr(s, types.Bool, depth).sql
}

// subquery gives the zero expr where there is no room for one.
func (b *builder) subquery(s scope, o types.OID, depth int) expr {
	defer b.part()()
	if s.noSubqueries || b.tables >= tableBudget {
		return expr{}
	}
	b.lazy++
	s.windows = nil
	outer := s
	if s.groupedRows != nil { // A subquery may not repeat a grouped expression.
		outer.columns = nil
	}
	inner := func(o types.OID, oneRow bool) string {
		return "(" + b.selectOf(request{outer: &outer, types: []types.OID{o}, depth: depth, oneRow: oneRow}).sql + ")"
	}
	e := expr{typ: o}
	switch {
	case o == types.Bool && b.chance(90):
		compared := pick(b, b.keyTypes)
		form := b.note(b.oneOf("EXISTS", "IN subquery", "quantified subquery"))
		left := b.oneOf("", "NOT ") + "EXISTS "
		if form == "IN subquery" {
			left = b.expr(s, compared, depth).sql + b.oneOf(" IN ", " NOT IN ")
		} else if form != "EXISTS" {
			left = b.expr(s, compared, depth).sql + b.oneOf(" = ", " <> ", " < ", " >= ") + b.oneOf("ANY ", "ALL ")
		}
		// PostgreSQL may hash all the rows or stop at the first match, and the engine reads them all, also for an arm not taken.
		guards := b.guards
		b.guards = 0
		e.sql = "(" + left + inner(compared, false) + ")"
		b.guards = guards
	case o.IsArray():
		b.note("ARRAY subquery")
		e.sql = fmt.Sprintf("ARRAY(SELECT v FROM %s %s(v) ORDER BY %s)", inner(o.Elem(), false), b.alias("a"), expr{sql: "v", typ: o.Elem()}.tieBreaker())
	default:
		b.note("scalar subquery")
		e.sql = inner(o, !b.chance(4))
	}
	return e
}
