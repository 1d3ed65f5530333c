package planner

import (
	"errors"
	"slices"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/place"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// A genericPlan serves any values of a query's slots. It is right for all of them, since no rule has seen one. It is kept only if
// it is also as good: with one run's values filled in, it must be the plan that the rules made of those values.
// A value that drops a branch of a union, becomes a range or changes an estimate thus has its query planned for each run.
type genericPlan struct {
	*slotted
	// placed is nil for a query that has no generic plan.
	placed *plan.Placed
	// open has the Remotes whose SQL has slots, and prepared those that send them as parameters. The others are written for each run.
	open, prepared map[*plan.Remote]bool
}

var errNeedsValue = errors.New("the plan needs the value of a subquery")

// plan makes the generic plan, given the custom one of the same run. It gives nil if this run cannot show whether there is one.
func (s *slotted) plan(custom *Plan, o Options) *genericPlan {
	if s.values(o.Env, o.Params) == nil {
		return nil
	}
	// Nothing that is written here is run unless it equals the custom plan, which is proved already.
	o.Prove = nil
	blind := o
	blind.Params = nil
	blind.Evaluate = func(*plan.Placed) (types.Value, error) { return types.Null, errNeedsValue }
	if p, err := optimize(s.opened(o.Params), blind); err == nil && p.isReusable() && len(custom.Values) == 0 {
		g := &genericPlan{slotted: s, placed: p.Placed, open: map[*plan.Remote]bool{}}
		// The cluster's tables hold the SQL of other fragments, which cannot be written again.
		remotes := allRemotes(p.Placed)
		isScaled := slices.ContainsFunc(remotes, func(r *plan.Remote) bool { return r.Source == plan.Cluster })
		for _, r := range remotes {
			g.open[r] = countParams(r.Input) > 0
		}
		if filled := g.forRun(o); !isScaled && filled != nil && custom.isSame(filled.Placed) {
			g.prepared = map[*plan.Remote]bool{}
			for _, r := range remotes {
				g.prepared[r] = g.open[r] && g.mayPrepare(r, p.placer.Dialects[r.Source])
			}
			return g
		}
	}
	if o.Env.Context.Err() != nil {
		return nil
	}
	return &genericPlan{}
}

// allRemotes lists those of the shipments too, and the drivers of lookup joins that stop early, which have SQL of their own.
func allRemotes(p *plan.Placed) []*plan.Remote {
	remotes := plan.Remotes(p.Node)
	for _, r := range remotes {
		for _, s := range r.Shipments {
			remotes = append(remotes, allRemotes(s.Plan)...)
		}
	}
	for _, l := range p.Lookups {
		if driver, _ := plan.Chain(l.Node); l.Stop != nil {
			remotes = append(remotes, driver.(*plan.Remote))
		}
	}
	return remotes
}

func (p *Plan) isSame(other *plan.Placed) bool {
	// Estimates change nothing where one source runs it all.
	own, isWhole := p.Node.(*plan.Remote)
	if r, ok := other.Node.(*plan.Remote); ok && isWhole && own.Shipments == nil && r.Shipments == nil && !readsInParts(r) {
		return own.Source == r.Source && own.SQL == r.SQL
	}
	// Explain leaves out the steps that a lookup join may give way to.
	return slices.Equal(p.placer.Explain(p.Placed, nil), p.placer.Explain(other, nil)) && slices.Equal(plan.Lines(p.Node, nil), plan.Lines(other.Node, nil))
}

func readsInParts(r *plan.Remote) bool {
	return slices.ContainsFunc(plan.Tables(r.Input), func(t *catalog.Table) bool { return t.ParallelReads > 1 })
}

// mayPrepare reports whether a source gets the slots as parameters, and so may keep one plan for all values. That suits the client's
// own prepared statement, and a search by a unique key. Any other value is sent as a literal, which the source can weigh by its statistics.
func (g *genericPlan) mayPrepare(r *plan.Remote, dialect *sqlgen.Dialect) bool {
	if dialect.TakesParameter == nil || r.Keys != nil || r.Choices != nil || r.Shipments != nil || !lists.Every(plan.Types(g.slots), dialect.TakesParameter) {
		return false
	}
	isClients := func(slot plan.Expr) bool {
		_, ok := plan.Unwidened(slot).(*plan.Param)
		return ok && !g.query.HasLiftedLiterals
	}
	return g.placed.Node == plan.Node(r) && lists.Every(g.slots, isClients) || countParams(r.Input) == countKeyParams(r.Input)
}

func countParams(root plan.Node) (count int) {
	plan.Visit(root, func(_ plan.Node, exprs []plan.Expr) {
		for _, e := range exprs {
			plan.Walk(e, func(part plan.Expr) bool {
				if _, ok := part.(*plan.Param); ok {
					count++
				}
				return true
			})
		}
	})
	return count
}

// countKeyParams counts the parameters of the filters that pick one row by a unique key.
func countKeyParams(root plan.Node) (count int) {
	for _, filter := range plan.All[*plan.Filter](root) {
		fixed := plan.ColumnSet{}
		for _, condition := range filter.Conditions {
			if c, ok := plan.AsComparison(condition); ok && c.Func.IsEquality() && c.Func.Volatility == builtin.Immutable && plan.IsFixed(c.Args[1]) {
				if column, ok := plan.Unwidened(c.Args[0]).(*plan.Column); ok {
					fixed[column] = true
				}
			}
		}
		if plan.IsUniqueOn(filter.Input, fixed) && !slices.ContainsFunc(filter.Conditions, plan.HasSubquery) {
			count += countParams(plan.Where(plan.OneRow(), filter.Conditions...))
		}
	}
	return count
}

// forRun fills in one run's values. It gives nil if they need a plan of their own, as one does that its source has no literal for.
func (g *genericPlan) forRun(o Options) *Plan {
	if g == nil || g.placed == nil {
		return nil
	}
	f := filler{genericPlan: g, options: o, values: g.values(o.Env, o.Params), replaced: map[plan.Node]plan.Node{}}
	if f.values == nil {
		return nil
	}
	placed := f.fill(g.placed)
	if f.hasFailed || f.hasWritten && o.Prove != nil && o.Prove() != nil {
		return nil
	}
	return &Plan{Placed: placed}
}

// A filler copies a generic plan with constants in its slots.
type filler struct {
	*genericPlan
	options Options
	values  plan.Arguments
	// originals and copies pair the Remotes that have been filled.
	originals, copies     []*plan.Remote
	hasWritten, hasFailed bool
	// replaced has the copy of each node that a lookup join replaces, or nil until that is filled.
	replaced map[plan.Node]plan.Node
}

func (f *filler) fill(p *plan.Placed) *plan.Placed {
	filled := *p
	for _, l := range p.Lookups {
		f.replaced[l.Replaces] = nil
	}
	filled.Node = f.node(p.Node)
	filled.Lookups = lists.Map(p.Lookups, f.lookup)
	return &filled
}

func (f *filler) node(n plan.Node) plan.Node {
	if r, ok := n.(*plan.Remote); ok {
		return f.remote(r)
	}
	filled := plan.Mapper{Input: f.node, Expr: f.expr}.Apply(n)
	if _, isReplaced := f.replaced[n]; isReplaced {
		f.replaced[n] = filled
	}
	return filled
}

func (f *filler) expr(e plan.Expr) plan.Expr { return plan.MapExpr(e, f.values.Constant, f.node) }

func (f *filler) remote(original *plan.Remote) *plan.Remote {
	if i := slices.Index(f.originals, original); i >= 0 {
		return f.copies[i]
	}
	r := new(*original)
	f.originals, f.copies = append(f.originals, original), append(f.copies, r)
	r.Keys, r.Choices, r.Shipments = f.keys(r.Keys), slices.Clone(r.Choices), slices.Clone(r.Shipments)
	for i, choice := range r.Choices {
		r.Choices[i] = lists.Map(choice, func(arm plan.KeyArm) plan.KeyArm {
			return plan.KeyArm{Own: lists.Map(arm.Own, f.expr), Keys: f.keys(arm.Keys)}
		})
	}
	for i, s := range r.Shipments {
		r.Shipments[i].Plan = f.fill(s.Plan)
	}
	if !f.open[original] {
		return r
	}
	// The SQL of a prepared statement that is the whole plan is never written again.
	if !f.prepared[original] || f.placed.Node != plan.Node(original) {
		r.Input = f.values.Fill(r.Input)
	}
	if f.prepared[original] {
		r.Prepared = &plan.Prepared{SQL: r.SQL, Arguments: types.NewBatch(plan.Types(f.slots))}
		r.Prepared.Arguments.AppendRow(f.values)
	} else if !f.write(r) {
		f.hasFailed = true
	}
	return r
}

func (f *filler) keys(filters []plan.KeyFilter) []plan.KeyFilter {
	filters = slices.Clone(filters)
	for i := range filters {
		k := &filters[i]
		k.From, k.Key, k.Value, k.Where = f.remote(k.From), f.expr(k.Key), f.expr(k.Value), f.expr(k.Where)
	}
	return filters
}

// write reports whether the source takes the Remote with its constants, and sends the same types.
func (f *filler) write(r *plan.Remote) bool {
	dialect, err := f.options.dialectOf(r.Source)
	if err != nil {
		return false
	}
	env := f.options.Env
	written, err := (&place.Placer{Context: env.Context, Settings: &env.Settings, Dialects: map[string]*sqlgen.Dialect{r.Source: dialect}}).SQLOf(r)
	r.SQL, f.hasWritten = written.SQL, true
	return err == nil && slices.Equal(written.Types, r.Types)
}

// prepareKeys spares each run of a plan that is about to be kept the writing of its SQL with sqlgen.KeyParameters.
func (p *Plan) prepareKeys() {
	env := p.options.Env
	for _, r := range plan.Remotes(p.Node) {
		if dialect := p.placer.Dialects[r.Source]; dialect != nil && dialect.KeyParameters != nil && r.Keys == nil && r.Choices == nil && !readsInParts(r) {
			if sql, arguments, _ := sqlgen.WriteParameterized(env.Context, dialect, &env.Settings, r.Input, r.Columns); arguments != nil {
				r.Prepared = &plan.Prepared{SQL: sql, Arguments: arguments}
			}
		}
	}
}
