// Package querygen writes seeded, typed queries that have one right answer, and judges pgweave's against PostgreSQL's.
package querygen

import (
	"maps"
	"slices"
	"strconv"

	"github.com/pgweave/pgweave/test/internal/harness"
)

// A Generator writes queries over its sources.
type Generator struct {
	sources []Source
	// drawn has the sources that a query's tables are drawn from, the extended ones twice.
	drawn []Source
	major int
	// round is 0 unless a seed's query is written several times, with other literals.
	round uint64
	// writesStars is set by Stars.
	writesStars bool
	vocabulary
	functions
}

// New makes a generator for a reference of this major version, which has the functions that exists accepts by signature.
func New(sources []Source, major int, exists func(signature string) bool) *Generator {
	extended := slices.DeleteFunc(slices.Clone(sources), func(s Source) bool { return !s.Extended })
	v := newVocabulary(len(extended) > 0)
	return &Generator{sources: sources, drawn: slices.Concat(sources, extended), major: major, vocabulary: v, functions: v.listFunctions(major, exists)}
}

// A Query is a generated query and what is known of it.
type Query struct {
	harness.Query
	// Zone is the session's time zone.
	Zone string

	sources map[string]bool
	// uses has the query's forms and the signatures of its functions.
	uses map[string]bool
	// with is the query's WITH clause.
	with      string
	witnesses []witness
	// items has the items of every FROM clause, by alias.
	items map[string]string
	// skeleton is set if every plan computes the whole select list for every row. It is the query without that list.
	skeleton string
	mutable  []uint64
}

// At any hour, one of the last two has another date than UTC.
var zones = []string{"UTC", "America/New_York", "Pacific/Kiritimati", "Pacific/Pago_Pago"}

// tableBudget bounds a query's tables, and with them its rows.
const tableBudget = 4

// A builder writes one query.
type builder struct {
	*Generator
	dice
	query   Query
	ctes    []relation
	aliases int
	tables  int
	// guards counts the CASE arms and the like that are being written, whose errors no plan may raise early.
	guards int
	// lazy counts the constructs so far of which a plan may leave a part uncomputed.
	lazy int
}

// Query writes the query of a seed. Consecutive seeds feature each function in turn.
func (g *Generator) Query(seed uint64) Query { return g.write(seed, nil) }

func (g *Generator) write(seed uint64, muted map[uint64]bool) Query {
	b := &builder{Generator: g, dice: dice{place: mix(seed), muted: muted}}
	b.query = Query{sources: map[string]bool{}, uses: map[string]bool{}, items: map[string]string{}, Zone: zones[b.weighted(8, 2, 1, 1)]}
	b.query.Binary = b.chance(25)
	if g.writesStars {
		b.query.SQL = b.star()
		b.query.mutable = b.mutable
		return b.query
	}
	b.query.with = b.with()
	var featured *instance
	if instances := g.featured[seed%uint64(len(g.featured))]; b.chance(65) {
		featured = pick(b, instances)
	}
	top := b.selectOf(request{types: b.someTypes(3), depth: 3, top: true, featured: featured})
	b.query.SQL, b.query.Ordered, b.query.mutable = b.query.with+top.sql, top.ordered, b.mutable
	return b.query
}

// Shrink gives the simplest query that it finds, in so many tries, that derives from a seed's and still fails.
func (g *Generator) Shrink(seed uint64, tries int, fails func(Query) bool) Query {
	muted, tried := map[uint64]bool{}, map[uint64]bool{}
	best := g.Query(seed)
	for tries > 0 {
		i := slices.IndexFunc(best.mutable, func(id uint64) bool { return !tried[id] })
		if i < 0 {
			break
		}
		id := best.mutable[i]
		tried[id], muted[id] = true, true
		if q := g.write(seed, muted); len(q.SQL) <= len(best.SQL) {
			if tries--; fails(q) {
				best = q
				continue
			}
		}
		delete(muted, id)
	}
	return best
}

// note records a form, and gives it back for those that are their own SQL.
func (b *builder) note(form string) string {
	b.query.uses[form] = true
	return form
}

func (b *builder) alias(prefix string) string {
	b.aliases++
	return prefix + strconv.Itoa(b.aliases)
}

// selectForms are the forms of SELECT that a long run must meet.
var selectForms = []string{
	"JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN", "comma join", "USING", "NATURAL", "LATERAL", "derived table",
	"VALUES", "function in FROM", "WITH ORDINALITY", "set in the select list", "star",
	"WITH", "WITH RECURSIVE", "MATERIALIZED", "NOT MATERIALIZED", "nested WITH",
	"scalar subquery", "EXISTS", "IN subquery", "quantified subquery", "ARRAY subquery", "correlation",
	"UNION", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL",
	"WHERE", "GROUP BY", "HAVING", "ROLLUP", "CUBE", "GROUPING SETS", "grouping()", "FILTER", "aggregate DISTINCT", "aggregate ORDER BY", "WITHIN GROUP",
	"OVER", "PARTITION BY", "WINDOW", "ROWS", "RANGE", "GROUPS", "RANGE offset", "EXCLUDE",
	"DISTINCT", "DISTINCT ON", "ORDER BY", "LIMIT", "OFFSET", "WITH TIES",
}

// expected lists what a long run must meet: forms of SELECT and of expressions, and signatures.
func (g *Generator) expected() []string {
	if g.writesStars {
		return nil
	}
	all := map[string]bool{}
	for _, name := range slices.Concat(selectForms, g.signatures) {
		all[name] = true
	}
	forms := slices.Collect(maps.Values(g.forms))
	if g.isExtended {
		forms = slices.AppendSeq(forms, maps.Values(sourceForms))
	}
	for _, template := range slices.Concat(forms...) {
		all[template] = true
	}
	return slices.Sorted(maps.Keys(all))
}
