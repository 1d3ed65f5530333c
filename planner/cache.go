package planner

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/catalog/access"
	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/parse"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/stmt"
)

const (
	// memoBytes is the most that each of a Cache's memos holds.
	memoBytes = 16 << 20
	// longestCached is the longest statement that is cached. Longer ones are mostly lists of values, and are seldom repeated.
	longestCached = 16 << 10
)

// A Cache keeps the results of parsing, binding and planning, so that a repeated statement skips those steps. Sessions share
// it. A nil Cache keeps nothing.
type Cache struct {
	parsed memo[string, []stmt.Statement]
	// lifted and templates are described in template.go.
	lifted    memo[string, []int]
	templates memo[string, *stmt.Template]
	bound     memo[bindKey, *plan.Query]
	variants  memo[variantKey, *plan.Query]
	slotted   memo[*plan.Query, *slotted]
	// planned has the plans that were made for certain values, and generic those that serve any. Its entry is nil after a first run.
	planned memo[planKey, *Plan]
	generic memo[planKey, *genericPlan]
}

// An Audience is the sessions to which a query means the same, unless it reads a table of this process. They have one snapshot,
// and users who are alike. The zero Audience shares nothing.
type Audience struct {
	Snapshot catalog.Snapshot
	Viewer   string
}

type bindKey struct {
	query    *stmt.Select
	audience Audience
	// user is set only where the audience is one session.
	user               *access.User
	path, params       string
	noParams, isLifted bool
	settings           types.Settings
}

type variantKey struct {
	query *plan.Query
	name  string
}

type planKey struct {
	query *plan.Query
	// values has the parameters that are constants in the plan.
	values           string
	settings         types.Settings
	pushdown, noShip bool
	mayScaleOut      bool
	join             string
	revision         int64
}

// NewCache makes an empty cache, which must be closed. It takes at most half of the quota, since two exist during a reload.
func NewCache(quota *budget.Quota) *Cache {
	const memos = 8
	bytes := min(quota.Size()/2/memos, memoBytes)
	return &Cache{
		parsed: newMemo[string, []stmt.Statement](quota, bytes), lifted: newMemo[string, []int](quota, bytes),
		templates: newMemo[string, *stmt.Template](quota, bytes), bound: newMemo[bindKey, *plan.Query](quota, bytes),
		variants: newMemo[variantKey, *plan.Query](quota, bytes), slotted: newMemo[*plan.Query, *slotted](quota, bytes),
		planned: newMemo[planKey, *Plan](quota, bytes), generic: newMemo[planKey, *genericPlan](quota, bytes),
	}
}

// Close stops the cache's goroutines, and gives its memory back.
func (c *Cache) Close() {
	for _, m := range []interface{ Close() }{c.parsed, c.lifted, c.templates, c.bound, c.variants, c.slotted, c.planned, c.generic} {
		m.Close()
	}
}

// Parse is the package's Parse, except that a query may have a Template in place of its Tree. Only a Cache can bind that.
func (c *Cache) Parse(sql string) ([]stmt.Statement, error) {
	if c == nil || len(sql) > longestCached {
		return Parse(sql)
	}
	if statements, ok := c.parsed.get(sql); ok {
		return statements, nil
	}
	literals := parse.Literals(sql)
	if s := c.fromTemplate(sql, literals); s != nil {
		return []stmt.Statement{s}, nil
	}
	statements, err := c.parseWhole(sql)
	if len(statements) == 1 && literals != nil {
		if s, ok := statements[0].(*stmt.Select); ok {
			c.keepTemplate(s, literals)
		}
	}
	return statements, err
}

func (c *Cache) parseWhole(sql string) ([]stmt.Statement, error) {
	statements, err := Parse(sql)
	if err == nil {
		c.parsed.put(sql, statements, treeBytes(len(sql)))
	}
	return statements, err
}

// Bind is the package's Bind. The scope's snapshot must be comparable. If literals is not nil, the query has parameters in place
// of some literals, and must be run with these values.
func (c *Cache) Bind(ctx context.Context, s *stmt.Select, scope Scope, audience Audience) (_ *plan.Query, literals []types.Value, err error) {
	if s.Template != nil {
		if query, literals := c.bindTemplate(ctx, s, scope, audience); query != nil {
			return query, literals, nil
		}
		statements, err := c.parseWhole(s.SQL)
		if err != nil {
			return nil, nil, err
		}
		s = statements[0].(*stmt.Select)
	}
	query, err := c.bind(ctx, s, scope, audience)
	return query, nil, err
}

func (c *Cache) bind(ctx context.Context, s *stmt.Select, scope Scope, audience Audience) (*plan.Query, error) {
	if c == nil || len(s.SQL) > longestCached {
		return Bind(ctx, s, scope)
	}
	var params []byte
	for _, t := range scope.Params {
		params = binary.AppendUvarint(params, uint64(t.OID))
	}
	shared := bindKey{
		query: s, audience: audience, path: strings.Join(scope.SearchPath, "\x00"), params: string(params),
		noParams: scope.NoParams, isLifted: scope.Lifted != nil, settings: comparableSettings(scope.Settings),
	}
	own := shared
	own.audience, own.user = Audience{Snapshot: scope.Snapshot}, scope.User
	for _, key := range [...]bindKey{shared, own} {
		if query, ok := c.bound.get(key); ok {
			return query, nil
		}
	}
	query, err := Bind(ctx, s, scope)
	if err != nil || query.ReadsClock {
		return query, err
	}
	key := shared
	if audience == (Audience{}) || slices.Contains(plan.HomeOf(query.Root).Sources, plan.Here) {
		key = own
	}
	c.bound.put(key, query, queryBytes(query))
	return query, nil
}

// comparableSettings leaves out the clock, and the names, which the audience decides.
func comparableSettings(s *types.Settings) (settings types.Settings) {
	if s != nil {
		settings = *s
		settings.Now, settings.Names = 0, nil
	}
	return settings
}

// Variant gives the first rewriting of a query that had this name, so that the plans of that one are found again.
func (c *Cache) Variant(q *plan.Query, name string, rewritten *plan.Query) *plan.Query {
	if c == nil {
		return rewritten
	}
	if first, ok := c.variants.get(variantKey{q, name}); ok {
		return first
	}
	c.variants.put(variantKey{q, name}, rewritten, queryBytes(rewritten))
	return rewritten
}

// Optimize is the package's Optimize. The plan may be shared, so it is not for Explain.
func (c *Cache) Optimize(q *plan.Query, o Options) (*Plan, error) {
	if c == nil {
		return Optimize(q, o)
	}
	s, ok := c.slotted.get(q)
	if !ok {
		s = withSlots(q)
		c.slotted.put(q, s, s.bytes)
	}
	key := planKey{
		query: q, settings: comparableSettings(&o.Env.Settings), pushdown: o.Pushdown, noShip: o.NoShip, mayScaleOut: o.Cluster != nil,
		join: o.Join, revision: o.Revision, values: encodeValues(o.Params, s.folded),
	}
	generic, hasRun := c.generic.get(key)
	if generic != nil && generic.placed.IsOutdated() {
		generic = nil
	}
	if p := generic.forRun(o); p != nil {
		return p, nil
	}
	exact := key
	exact.values = encodeValues(o.Params, s.used)
	if p, ok := c.planned.get(exact); ok && !p.IsOutdated() {
		return p, nil
	}
	p, err := Optimize(q, o)
	switch {
	case err != nil:
	case p.isReusable() && (!s.slotHasParam || generic != nil):
		p.prepareKeys()
		c.planned.put(exact, &Plan{Placed: p.Placed}, s.bytes+2*len(exact.values))
	case len(s.slots) == 0 || generic != nil:
	case !hasRun:
		// Most queries run only once, and are not worth a second plan.
		c.generic.put(key, nil, len(key.values))
	default:
		if generic = s.plan(p, o); generic != nil {
			c.generic.put(key, generic, s.bytes+2*len(key.values))
		}
	}
	return p, err
}

func encodeValues(values []types.Value, places []int) string {
	var text []byte
	for _, place := range places {
		if v := values[place]; v.IsNull() {
			text = binary.AppendVarint(text, -1)
		} else {
			text = binary.AppendVarint(append(binary.AppendVarint(text, int64(len(v.Str()))), v.Str()...), v.Int())
		}
	}
	return string(text)
}

// treeBytes estimates the memory that the trees of so much text take.
func treeBytes(text int) int { return 50 * text }

// queryBytes estimates the memory that a query or its plan takes.
func queryBytes(q *plan.Query) (bytes int) {
	const perPart, perColumn = 256, 64
	plan.Visit(q.Root, func(n plan.Node, exprs []plan.Expr) {
		bytes += perPart + perColumn*len(plan.Defined(n))
		for _, e := range exprs {
			plan.Walk(e, func(part plan.Expr) bool {
				if bytes += perPart; plan.IsConst(part) {
					bytes += 2 * len(part.(*plan.Const).Value.Str())
				}
				return true
			})
		}
	})
	return bytes
}

// isReusable reports whether later runs can use the plan: it holds no result of a subquery or of a stable function such as
// now().
func (p *Plan) isReusable() bool {
	return len(p.Values) == 0 && !p.rewriter.FoldedStable
}
