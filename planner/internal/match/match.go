package match

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A View is a Summary whose rows are stored and can be read.
type View struct {
	*Summary
	// Read returns a plan for the stored rows, with column IDs drawn from the query's.
	Read func(*plan.Columns) plan.Branch
	// Used is set once the view answers a part of the query. Misfit says why it could not answer a part that reads all
	// of the view's tables.
	Used   bool
	Misfit string
}

// A Matcher serves one run of one query.
type Matcher struct {
	Env     *fn.Env
	Columns *plan.Columns
	// Fold computes what is constant in a plan.
	Fold func(plan.Node) plan.Node
	// Views are tried in order.
	Views []*View

	// needed has the columns that are read above the node being visited.
	needed plan.ColumnSet
}

// Rewrite replaces the largest possible parts of a plan by reads of views. The plan's unread columns must have been
// pruned.
func (m *Matcher) Rewrite(root plan.Branch) plan.Node {
	m.needed = plan.SetOf(root.Columns...)
	return m.node(root.Node)
}

// isStopped reports whether the statement has ended. Nothing matches from then on, which is never wrong.
func isStopped(env *fn.Env) bool { return env.Context != nil && env.Context.Err() != nil }

func (m *Matcher) node(n plan.Node) plan.Node {
	if isStopped(m.Env) {
		return n
	}
	if answered := m.answer(n); answered != nil {
		return answered
	}
	_, exprs := plan.Parts(n)
	for column := range plan.Reads(exprs...) {
		m.needed[column] = true
	}
	for _, s := range plan.Subqueries(exprs...) {
		for column := range plan.Reads(s.Value) {
			m.needed[column] = true
		}
	}
	for _, b := range plan.Branches(n) {
		m.needed.Add(b.Columns...)
	}
	if join, ok := n.(*plan.Join); ok {
		for column := range plan.Free(join.Right) {
			m.needed[column] = true
		}
	}
	return plan.MapBelow(n, m.node)
}

// answer returns a plan that computes n from one of the views, or nil if none matches.
func (m *Matcher) answer(n plan.Node) plan.Node {
	input := n
	grouping, isGrouped := n.(*plan.Aggregate)
	if isGrouped {
		input = grouping.Input
	}
	if b := blockOf(input); b == nil || !slices.ContainsFunc(m.Views, func(v *View) bool { return b.hasTables(v.block) }) {
		return nil
	}
	n = m.Fold(n)
	input = n
	if isGrouped {
		grouping = n.(*plan.Aggregate)
		input = grouping.Input
	}
	query, ok := blockOf(input), true
	if query != nil && isGrouped {
		grouping, ok = query.inlineGrouping(grouping)
	}
	if query == nil || !ok {
		return nil
	}
	for _, v := range m.Views {
		a := &attempt{
			Matcher: m, view: v, query: query, grouping: grouping, outputs: plan.Outputs(n),
			partners: map[*tableRef]*tableRef{}, tries: new(int),
		}
		if answered := a.pair(v.tables); answered != nil {
			v.Used = true
			return answered
		}
	}
	return nil
}

func sameTable(a, b *tableRef) bool {
	return a.scan.Table.Name == b.scan.Table.Name &&
		slices.EqualFunc(a.scan.Table.Columns, b.scan.Table.Columns, func(x, y catalog.Column) bool {
			return x.Remote == y.Remote && x.Type == y.Type
		})
}

func (b *block) hasTables(view *block) bool {
	return lists.Every(view.tables, func(u *tableRef) bool {
		return u.removable || slices.ContainsFunc(b.tables, func(own *tableRef) bool { return sameTable(own, u) })
	})
}

// maxPairings limits how many ways of pairing the view's tables with the query's are tried. Only self-joins allow more
// than one.
const maxPairings = 24

// An attempt matches one view with one block.
type attempt struct {
	*Matcher
	restater
	view  *View
	query *block
	// grouping is the Aggregate over the query's block, or nil.
	grouping *plan.Aggregate
	outputs  []*plan.Column
	// partners maps each of the query's tables that the view replaces to the view's own reference to it.
	partners map[*tableRef]*tableRef
	tries    *int
	// renaming maps each column of the view's scans to the query's corresponding column.
	renaming map[*plan.Column]plan.Expr
	rows     plan.Branch
}

// pair tries each way of pairing the view's remaining tables with the query's, and returns the first plan that works.
func (a *attempt) pair(rest []*tableRef) plan.Node {
	if isStopped(a.Env) {
		return nil
	}
	if len(rest) == 0 {
		*a.tries++
		answered, mismatch := a.try()
		a.view.Misfit = cmp.Or(a.view.Misfit, mismatch)
		return answered
	}
	for _, own := range a.query.tables {
		if a.partners[own] == nil && sameTable(own, rest[0]) && *a.tries < maxPairings {
			a.partners[own] = rest[0]
			if answered := a.pair(rest[1:]); answered != nil {
				return answered
			}
			delete(a.partners, own)
		}
	}
	if rest[0].removable && *a.tries < maxPairings {
		return a.pair(rest[1:])
	}
	return nil
}

func (a *attempt) rename(e plan.Expr) plan.Expr { return plan.Substitute(e, a.renaming) }

func (a *attempt) lacks(what string) string {
	if a.missing == nil {
		return "it lacks " + what
	}
	return fmt.Sprintf("it lacks %s, which reads %s", what, a.missing.Name)
}

// try gives the plan that reads the view, or else says why there is none.
func (a *attempt) try() (_ plan.Node, mismatch string) {
	a.restater = restater{env: a.Env, replaced: plan.ColumnSet{}}
	a.renaming = map[*plan.Column]plan.Expr{}
	for own, theirs := range a.partners {
		a.replaced.Add(own.scan.Columns...)
		for i, column := range theirs.scan.Columns {
			a.renaming[column] = own.scan.Columns[i]
		}
	}
	for own, theirs := range a.partners {
		on := lists.Map(theirs.on, a.rename)
		if own.optional != theirs.optional || !lists.Every(on, func(e plan.Expr) bool { return hasAlike(own.on, e) }) ||
			!lists.Every(own.on, func(e plan.Expr) bool { return hasAlike(on, e) }) {
			return nil, fmt.Sprintf("it joins %s in another way", own.scan.Table.Name)
		}
	}
	guaranteed := lists.Map(a.view.conditions, a.rename)
	for _, condition := range guaranteed {
		if !follows(a.Env, a.query.conditions, condition) {
			return nil, "it has only the rows where " + plan.Describe(condition)
		}
	}
	if a.view.grouping != nil && a.grouping == nil {
		return nil, "it has groups, and the query needs rows"
	}
	a.classes, a.rows = classesOf(guaranteed), a.view.Read(a.Columns)
	a.listViewColumns()
	if a.mergesKeys() {
		return nil, "it has one column for two keys of the grouping sets"
	}
	input, mismatch := a.joinRest(guaranteed)
	switch {
	case input == nil:
		return nil, mismatch
	case a.view.grouping != nil:
		return a.regroup(input)
	case a.grouping != nil:
		return a.groupRows(input)
	}
	return a.project(input)
}

func (a *attempt) listViewColumns() {
	for i, e := range a.view.outputs {
		o := viewColumn{expr: e, column: a.rows.Columns[i]}
		if g := a.view.grouping; g != nil {
			key := slices.IndexFunc(g.Keys, func(k plan.Item) bool { return k.Column == e })
			if key < 0 {
				continue
			}
			_, isPeriod := periodOf(g.Keys[key].Expr)
			o.expr, o.onlyEqual = g.Keys[key].Expr, !types.EqualIsSame(e.Type()) && !isPeriod
		}
		o.expr = a.classes.unify(a.rename(o.expr))
		a.viewColumns = append(a.viewColumns, o)
	}
}

// mergesKeys reports whether two of the query's grouping keys would map to one column of the view. That is wrong under
// grouping sets, where a set may have one key without the other.
func (a *attempt) mergesKeys() bool {
	if a.grouping == nil || a.grouping.Sets == nil {
		return false
	}
	var keys []plan.Expr
	for _, k := range a.grouping.Keys {
		restated, _ := a.key(k.Expr)
		if hasAlike(keys, restated) {
			return true
		}
		keys = append(keys, restated)
	}
	return false
}

// joinRest joins the query's other tables to the view's rows, and applies the conditions that the view does not already
// guarantee.
func (a *attempt) joinRest(guaranteed []plan.Expr) (_ plan.Node, mismatch string) {
	n := a.rows.Node
	for _, u := range a.query.tables {
		if a.partners[u] == nil && !u.optional {
			n = &plan.Join{Left: n, Right: u.scan}
		}
	}
	for _, u := range a.query.tables {
		if a.partners[u] == nil && u.optional {
			// These conditions now run before the query's filters and so see more rows. They must be safe to move.
			on, ok := mapAll(u.on, a.value)
			if !ok || !lists.Every(on, plan.IsMovable) {
				return nil, a.lacks("what the join with " + u.scan.Table.Name.String() + " needs")
			}
			n = &plan.Join{Kind: plan.Left, Left: n, Right: u.scan, On: on}
		}
	}
	var rest []plan.Expr
	for _, condition := range a.query.conditions {
		if follows(a.Env, guaranteed, condition) {
			continue
		}
		restated, ok := a.value(condition)
		if !ok {
			return nil, a.lacks("the condition " + plan.Describe(condition))
		}
		rest = append(rest, restated)
	}
	return plan.Where(n, rest...), ""
}

func (a *attempt) project(input plan.Node) (_ plan.Node, mismatch string) {
	var items []plan.Item
	for _, column := range a.outputs {
		e := a.query.computed[column]
		if e == nil && a.replaced[column] {
			e = column
		}
		if e == nil || !a.needed[column] {
			continue
		}
		restated, ok := a.value(e)
		if !ok {
			return nil, "it lacks the column " + column.Name
		}
		items = append(items, plan.Item{Column: column, Expr: restated})
	}
	return plan.Computing(input, items...), ""
}

func (a *attempt) groupRows(input plan.Node) (_ plan.Node, mismatch string) {
	grouped := plan.Mapper{Input: func(plan.Node) plan.Node { return input }, Expr: func(e plan.Expr) plan.Expr {
		restated, ok := a.value(e)
		if !ok {
			mismatch = a.lacks(plan.Describe(e))
		}
		return restated
	}}.Apply(a.grouping)
	if mismatch != "" {
		return nil, mismatch
	}
	return grouped, ""
}
