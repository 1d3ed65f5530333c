package place

import (
	"math"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

const (
	// spareRows is the fewest that a first batch has beyond those that are expected to be enough.
	spareRows = 8
	// sortedRows is the fewest rows asked of a driver that may have to read its whole table again for more.
	sortedRows = 1_000
	// A server that keeps a plan for an array of any length compares each row that it scans with every key. So the array is short,
	// unless a unique index will be used.
	shortArray, indexedArray = 8, 10_000
)

// A lookupCandidate is one way to run a lookup join, with its estimated cost.
type lookupCandidate struct {
	*Placer
	driver *plan.Remote
	steps  []plan.Node
	// stop is nil where all of the driver's rows are read. Otherwise limited is the driver's plan.
	stop    *plan.Stop
	limited *plan.Limit
	probes  []*probeCandidate
	// mostRows and isTentative are those of plan.Lookup.
	mostRows    float64
	isTentative bool
	// moved counts the rows that the sources send, and handled those and the rows of every step.
	moved, handled float64
	// written has the lookup join's own copy of each Remote.
	written map[*plan.Remote]*plan.Remote
}

type probeCandidate struct {
	plan.Probe
	remote *plan.Remote
	rows   float64
}

// newLookupCandidate returns nil for a nil chain.
func (p *Placer) newLookupCandidate(chain plan.Node) *lookupCandidate {
	if chain == nil {
		return nil
	}
	leaf, steps := plan.Chain(chain)
	return &lookupCandidate{Placer: p, driver: leaf.(*plan.Remote), steps: steps, mostRows: mostWholeRows}
}

// lookupCandidates returns the ways to run a chain: by stopping early, if it can, and in full. It returns none if a step has a
// subquery that a lookup join cannot run.
func (p *Placer) lookupCandidates(chain plan.Node) []*lookupCandidate {
	whole := p.newLookupCandidate(chain)
	if whole == nil {
		return nil
	}
	stopping := *whole
	candidates := []*lookupCandidate{whole}
	if stopping.findStop() {
		candidates = []*lookupCandidate{&stopping, whole}
	}
	return lists.Filter(candidates, (*lookupCandidate).estimate)
}

// input returns the node beneath a step.
func (c *lookupCandidate) input(step int) plan.Node {
	if step == 0 {
		return c.driver
	}
	return c.steps[step-1]
}

// findStop reports whether the chain's lowest Limit wants rows in an order that the driver can give.
func (c *lookupCandidate) findStop() bool {
	at := slices.IndexFunc(c.steps, func(n plan.Node) bool { _, ok := n.(*plan.Limit); return ok })
	_, isCapped := c.driver.Input.(*plan.Limit)
	if at < 0 || isCapped || c.steps[at].(*plan.Limit).Count == nil || c.Dialects[c.driver.Source].Scans {
		return false
	}
	limit := c.steps[at].(*plan.Limit)
	_, keys := belowSort(limit.Input)
	own := c.driverKeys(keys, c.steps[:at])
	if len(own) == 0 && len(keys) > 0 || limit.End() > mostStoppingRows {
		return false
	}
	enough := c.Model.Rows(c.driver) * min(1, float64(limit.End())/c.Model.Rows(limit.Input))
	// A tenth more allows for a poor estimate, and two standard deviations for chance.
	enough *= 1.1 + 2/math.Sqrt(float64(limit.End()))
	c.stop = &plan.Stop{Step: at, Batch: int(min(enough+spareRows, mostStoppingRows))}
	c.mostRows = mostStoppingRows
	if len(own) < len(keys) {
		c.stop.Ties = own
	}
	rows := max(int64(c.stop.Batch), limit.End()+spareRows)
	if plan.Has[*plan.Aggregate](c.driver.Input) || len(own) > 0 && !isIndexed(c.driver, own[0].Expr) {
		rows = max(2*rows, sortedRows)
	}
	c.limited = &plan.Limit{Input: plan.Ordered(c.driver.Input, own), Count: plan.Int(types.Int8, rows)}
	return true
}

// driverKeys restates, in the driver's columns, as many of the first keys as read nothing else.
func (c *lookupCandidate) driverKeys(keys []plan.SortKey, below []plan.Node) (own []plan.SortKey) {
	for _, key := range keys {
		for _, step := range slices.Backward(below) {
			var ok bool
			if key.Expr, ok = plan.Inline(key.Expr, plan.Definitions(plan.Items(step))); !ok {
				return own
			}
		}
		if !plan.IsMovable(key.Expr) || !plan.Reads(key.Expr).AllFrom(c.driver) {
			break
		}
		own = append(own, key)
	}
	return own
}

// isIndexed reports whether e is a unique column of a stored table. Of other indexes the catalog knows nothing.
func isIndexed(r *plan.Remote, e plan.Expr) bool {
	column, ok := plan.Unwidened(e).(*plan.Column)
	return ok && slices.ContainsFunc(plan.All[*plan.Scan](r.Input), func(s *plan.Scan) bool {
		return !plan.IsComputed(s.Table) && plan.IsUniqueOn(s, plan.SetOf(column))
	})
}

// rowsInto estimates the rows that a step gets.
func (c *lookupCandidate) rowsInto(step int) float64 {
	rows := c.Model.Rows(c.input(step))
	if c.stop != nil && step <= c.stop.Step {
		rows *= min(1, float64(c.stop.Batch)/c.Model.Rows(c.driver))
	} else if c.isTentative {
		rows *= min(1, c.mostRows/c.Model.Rows(c.driver))
	}
	return max(rows, 1)
}

// estimate plans the probes and adds up the cost. It reports whether every subquery can be probed.
func (c *lookupCandidate) estimate() bool {
	c.moved = c.rowsInto(0)
	if c.stop != nil {
		c.moved = c.Model.Rows(c.limited)
	}
	for i, step := range c.steps {
		_, exprs := plan.Parts(step)
		for _, s := range subqueriesOf(exprs...) {
			_, isJoin := step.(*plan.Join)
			if isJoin || !isSide(s.Plan) || !plan.Reads(s).AllFrom(c.input(i)) {
				return false
			}
			c.addProbe(i, s.Plan, nil)
		}
		if join, ok := step.(*plan.Join); ok {
			c.addProbe(i, join.Right, join.On)
		}
		c.handled += c.rowsInto(i)
	}
	c.handled += c.moved
	return true
}

// addProbe plans how a step finds the rows of a join's right side or of a subquery.
func (c *lookupCandidate) addProbe(step int, side plan.Node, on []plan.Expr) {
	leaf, steps := plan.Chain(plan.Where(side, on...))
	r := leaf.(*plan.Remote)
	probe := &probeCandidate{Probe: plan.Probe{Step: step, AskAt: step}, remote: r, rows: c.Model.Rows(r)}
	rows, matches := c.rowsInto(step), probe.rows
	if c.findKey(probe, steps); probe.Key != nil {
		keys, values := min(rows, c.Model.Distinct(probe.Key)), c.Model.Distinct(probe.Value)
		matches /= values
		if probe.Worth = c.keysWorthSending(probe, values); keys <= float64(probe.Worth) {
			probe.rows, probe.AskAt = max(1, min(probe.rows, keys*matches)), c.earliestStep(probe)
		} else if c.Strategy != Lookup && !c.isTentative {
			probe.Worth = 0
		}
	}
	c.probes = append(c.probes, probe)
	c.moved += probe.rows
	c.handled += rows * max(matches-1, 0)
}

// findKey picks the most selective equality between the Remote's columns and the chain's. One above a Limit will not do, since
// the Limit must count the rows of other keys too.
func (c *lookupCandidate) findKey(probe *probeCandidate, side []plan.Node) {
	both := &plan.Join{Left: c.input(probe.Step), Right: probe.remote}
	for _, step := range side {
		if _, isLimit := step.(*plan.Limit); isLimit {
			return
		}
		filter, ok := step.(*plan.Filter)
		if !ok {
			continue
		}
		for _, condition := range lists.Filter(filter.Conditions, both.IsKey) {
			equality := condition.(*plan.Call)
			if !plan.Reads(equality.Args[0]).AllFrom(probe.remote) {
				equality = plan.Commute(equality)
			}
			if equality == nil || !plan.IsMovable(equality) || equality.Func.Volatility != builtin.Immutable {
				continue
			}
			value, key := equality.Args[0], equality.Args[1]
			if _, ok := plan.KeyType(value.Type(), key.Type()); ok && (probe.Key == nil || c.Model.Distinct(value) > c.Model.Distinct(probe.Value)) {
				probe.Condition, probe.Op, probe.Value, probe.Key = condition, equality.Func, value, key
			}
		}
	}
}

func (c *lookupCandidate) keysWorthSending(probe *probeCandidate, values float64) int {
	r := probe.remote
	if slices.ContainsFunc(plan.Remotes(c.input(probe.Step)), func(from *plan.Remote) bool { return from.Source != r.Source && !plan.MayCopy(from.Input) }) {
		return 0
	}
	most := c.maxKeys(bindCandidate{KeyFilter: plan.KeyFilter{Op: probe.Op}, to: r})
	switch {
	case c.Strategy == Lookup || probe.rows > smallLookup:
		return most
	// A few groups may take long to compute. Rather than wait for keys, they start with the driver, as they would for the engine.
	case len(r.Keys) == 0 && plan.Has[*plan.Aggregate](r.Input):
		return 0
	}
	return min(most, int(math.Ceil(worthKeyShare*values)))
}

// earliestStep finds where a probe's keys are first known, so that it can go out together with others. It does not go ahead of
// a step that would spare it most of its keys, or any step at all if the source can fail on a row.
func (c *lookupCandidate) earliestStep(probe *probeCandidate) int {
	at, reads := probe.Step, plan.Reads(probe.Key)
	if plan.CanFail(&plan.Subquery{Kind: plan.Exists, Plan: probe.remote.Input}) {
		return at
	}
	for ; at > 0 && reads.AllFrom(c.input(at-1)) && c.rowsInto(at-1) <= 2*c.rowsInto(probe.Step); at-- {
		if _, isLimit := c.steps[at-1].(*plan.Limit); isLimit {
			break
		}
	}
	return at
}

// write makes the lookup join's Remotes, and reports whether their sources take them.
func (c *lookupCandidate) write() bool {
	driver := withoutKeys(c.driver, c.Model.Rows(c.driver))
	if c.stop != nil {
		var err error
		if driver, err = c.Placer.write(driver.Source, plan.Branch{Node: c.limited, Columns: driver.Columns}); err != nil {
			return false
		}
	}
	c.written = map[*plan.Remote]*plan.Remote{c.driver: driver}
	for _, probe := range c.probes {
		if probe.Worth > 0 && !c.writeKeys(probe) {
			if probe.Worth, probe.rows = 0, c.Model.Rows(probe.remote); probe.rows > smallLookup && c.Strategy != Lookup {
				return false
			}
		}
		c.written[probe.remote] = withoutKeys(probe.remote, probe.rows)
		c.written[probe.remote].Probe = &probe.Probe
	}
	return true
}

func withoutKeys(r *plan.Remote, rows float64) *plan.Remote {
	own := *r
	own.Keys, own.Choices, own.Rows = nil, nil, rows
	return &own
}

// writeKeys reports whether a probe's source takes its keys. If it takes them as parameters, the SQL is written now.
func (c *lookupCandidate) writeKeys(probe *probeCandidate) bool {
	r, t := probe.remote, probe.Key.Type().OID.Type()
	withParam := func(f *builtin.Func, t types.Type) *plan.Remote {
		narrowed := plan.WhereInside(r.Input, plan.Predicate(f, probe.Value, &plan.Param{Index: probe.KeyParam, Typ: t}))
		written, err := c.Placer.write(r.Source, plan.Branch{Node: narrowed, Columns: r.Columns})
		if err != nil {
			return nil
		}
		written.Rows = probe.rows
		return written
	}
	// A parameter of type name has a collation of its own, which would conflict with a column's.
	if takes := c.Dialects[r.Source].TakesParameter; takes != nil && takes(t) && t.OID != types.Name {
		probe.KeyParam = paramsOf(plan.Where(r.Input, probe.Value))
		probe.One = withParam(probe.Op, t)
		if t.OID.Array() != 0 {
			probe.Many, probe.MostInArray = withParam(builtin.AnyOf.With(probe.Op), t.Array()), shortArray
		}
		if isIndexed(r, probe.Value) {
			probe.MostInArray = indexedArray
		}
	}
	return probe.One != nil || c.remote(plan.Where(r.Input, plan.Predicate(builtin.In.With(probe.Op), probe.Value, plan.Null(t)))) != nil
}

// paramsOf returns the number of a plan's last parameter, or 0.
func paramsOf(root plan.Node) (last int) {
	plan.Visit(root, func(_ plan.Node, exprs []plan.Expr) {
		plan.Walk(plan.And(exprs...), func(e plan.Expr) bool {
			if p, ok := e.(*plan.Param); ok {
				last = max(last, p.Index+1)
			}
			return true
		})
	})
	return last
}

// lookup returns the written candidate as the plan of some columns of a node.
func (c *lookupCandidate) lookup(replaces plan.Node, columns []*plan.Column) *plan.Lookup {
	l := &plan.Lookup{Replaces: replaces, Stop: c.stop, Originals: map[*plan.Remote]*plan.Remote{}, Slots: map[*plan.Column]int{}}
	held := map[*plan.Column]types.Type{}
	l.Columns, l.MostRows, l.IsTentative = columns, int(c.mostRows), c.isTentative
	l.Node = plan.Rewrite(c.input(len(c.steps)), func(n plan.Node) plan.Node {
		for _, column := range plan.Defined(n) {
			if _, isKnown := l.Slots[column]; !isKnown {
				l.Slots[column], held[column] = len(l.Slots), column.Typ
			}
		}
		original := asRemote(n)
		if original == nil {
			return n
		}
		r := c.written[original]
		for i, column := range r.Columns {
			held[column] = r.Types[i]
		}
		if r.Probe != nil || c.stop == nil {
			l.Originals[r] = original
		}
		return r
	})
	l.Probed = lists.Map(c.probes, func(probe *probeCandidate) *plan.Remote { return c.written[probe.remote] })
	l.Types = lists.Map(columns, func(column *plan.Column) types.Type { return held[column] })
	return l
}
