package modify

import (
	"slices"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

var errNoIdentity = &sqlgen.Refusal{Construct: "the identity of a row"}

// changes builds a query with one row for each row to be written. It holds the target row's identity, the action that
// applies, and the new values.
type changes struct {
	*Planner
	plan.Branch
	// write applies those rows to the target, and computes nothing itself.
	write plan.Write
	// inTarget, in a MERGE, is NULL in the rows that match none of the target's.
	inTarget *plan.Column
}

// asChanges plans a write whose changes pgweave computes, so that the source only has to apply them. The target's rows
// are read under a lock, so that none changes before it is written. why is shown by EXPLAIN.
func (p *Planner) asChanges(w *plan.Write, why string) (*plan.PlacedWrite, error) {
	locked, identity, ok := p.Dialect.Writes.Identify(w.Target.Table)
	if !ok && !onlyInserts(w) {
		return nil, errNoIdentity
	} else if !ok {
		locked, identity = w.Target.Table, nil
	}
	return p.changesBy(w, locked, identity, locked.MayBeNullInKey, why)
}

// byValues is like asChanges for a table without a key. It identifies rows by the columns that the statement reads,
// which is safe because the statement treats rows that agree in all of those alike.
func (p *Planner) byValues(w *plan.Write, why string) (*plan.PlacedWrite, error) {
	locked, _, _ := p.Dialect.Writes.Identify(w.Target.Table)
	if locked == nil || locked.Derived || w.Verb == plan.Merge || p.Dialect.Writes.CheckValue == nil ||
		slices.ContainsFunc(w.Exprs(), plan.IsVolatile) {
		return nil, errNoIdentity
	}
	var places []int
	read := plan.Reads(w.Exprs()...)
	for place, c := range w.Target.Columns {
		if !read[c] {
			continue
		}
		// Equal values of these types can be told apart, as 0 and -0 can.
		if oid := c.Typ.OID; oid.IsFloat() || oid == types.Interval || c.Typ == types.Numeric.Type() ||
			oid == types.Citext || !oid.Ordered() {
			return nil, errNoIdentity
		}
		places = append(places, place)
	}
	if places == nil {
		return nil, errNoIdentity
	}
	keyless := *w
	if w.Source == nil {
		keyless.Source = plan.OneRow() // a write with a Source keeps one change for each set of identical rows
	}
	return p.changesBy(&keyless, locked, places, func(place int) bool { return !locked.Columns[place].NotNull }, why)
}

// changesBy does the work of asChanges and byValues. identity lists the positions in locked of the columns that
// identify a row, and mayBeNull tells which of those can be NULL.
func (p *Planner) changesBy(w *plan.Write, locked *catalog.Table, identity []int, mayBeNull func(place int) bool, why string) (*plan.PlacedWrite, error) {
	target := &plan.Scan{Table: locked, Columns: slices.Clone(w.Target.Columns)}
	for _, c := range locked.Columns[len(target.Columns):] {
		target.Columns = append(target.Columns, p.columns.New(c.Name, c.Type))
	}
	c := &changes{Planner: p, write: *w}
	c.write.On, c.write.Actions, c.write.Finished = nil, nil, true
	if len(w.Computed) > 0 {
		returning, err := p.lowerAnywhere(&plan.Write{Target: w.Target, Computed: w.Computed})
		if err != nil {
			return nil, err
		}
		c.write.Computed = returning.Computed
	}
	var items []plan.Item
	// key stays nil where the source has its own row identity, and so handles a row with several matches itself.
	var key []plan.Expr
	for _, place := range identity {
		item := c.addColumn(locked.Columns[place].Name, target.Columns[place])
		items = append(items, item)
		if place < len(w.Target.Columns) {
			key, c.write.On = append(key, item.Expr), append(c.write.On, same(item.Expr, item.Column, mayBeNull(place)))
		} else {
			c.write.Identity = append(c.write.Identity, item.Column)
		}
	}
	if key != nil {
		c.write.On = append(c.write.On, tableFilter(w)...)
	}
	if w.Verb == plan.Merge {
		items = append(items, c.merge(w, target)...)
	} else {
		c.Node = target
		if w.Source != nil {
			c.Node = &plan.Join{Left: target, Right: w.Source}
		}
		c.Node = plan.Where(c.Node, w.On...)
		items = append(items, c.add(w.Actions[0], nil)...)
	}
	if key != nil && w.Source != nil && !onlyInserts(w) {
		c.oncePerRow(key)
	}
	returned := sourceColumns(&plan.Write{Source: w.Source, Returned: w.Returned, Computed: w.Computed})
	c.Columns = p.withOrder(append(c.Columns, returned...))
	reading, err := p.read(w.Under(plan.Computing(c.Node, items...)), c.Columns, false)
	if err != nil {
		return nil, err
	}
	return p.staged(&c.write, c.Columns, reading, why)
}

func onlyInserts(w *plan.Write) bool {
	return !slices.ContainsFunc(w.Actions, func(a plan.Action) bool { return a.Verb == plan.Update || a.Verb == plan.Delete })
}

// tableFilter returns the conditions of the table's filter in the catalog. They must accompany any match by key,
// because a key that the catalog declares may occur again among the rows that the filter hides.
func tableFilter(w *plan.Write) (conditions []plan.Expr) {
	for _, f := range w.Table.Filter {
		column := w.Target.Columns[f.Column]
		conditions = append(conditions, equal(column, &plan.Const{Value: f.Value, Typ: column.Typ.OID.Type()}))
	}
	return conditions
}

func equal(a, b plan.Expr) plan.Expr {
	if a.Type().OID == types.Varchar {
		a, b = asText(a), asText(b)
	}
	return plan.Compare("=", a, b)
}

// same is like equal, but with mayBeNull it also holds for two NULLs.
func same(a, b plan.Expr, mayBeNull bool) plan.Expr {
	if mayBeNull {
		return plan.Or(equal(a, b), plan.And(plan.IsNull(a), plan.IsNull(b)))
	}
	return equal(a, b)
}

// asText relabels a varchar, which has no operators of its own.
func asText(e plan.Expr) plan.Expr {
	if c, ok := e.(*plan.Const); ok {
		return &plan.Const{Value: c.Value, Typ: types.Text.Type()}
	}
	return plan.Cast(e, types.Text.Type())
}

func (p *Planner) rowNumber(partition []plan.Expr, order []plan.SortKey) plan.WindowCall {
	return plan.WindowCall{
		Column: p.columns.New("row_number", types.Int8.Type()), Func: builtin.Find("row_number"), Partition: partition, Order: order, Frame: plan.DefaultFrame,
	}
}

// oncePerRow keeps one match for each row of the target. In a MERGE, a second match is an error.
func (c *changes) oncePerRow(key []plan.Expr) {
	matched := key[0]
	if c.write.Verb == plan.Merge && c.write.Target.Table.KeyHasNulls {
		// A row whose key is NULL must not be taken for one of those that did not match.
		matched, key = c.inTarget, append(slices.Clip(key), plan.IsNull(c.inTarget))
	}
	number := c.rowNumber(key, nil)
	test := plan.Compare("=", number.Column, plan.Int(types.Int8, 1))
	if c.write.Verb == plan.Merge {
		test = local("only match", types.Bool.Type(), func(args []types.Value) (types.Value, error) {
			if args[0].Int() > 1 && !args[1].IsNull() {
				return types.Null, sqlerr.New(sqlerr.CardinalityViolation, "MERGE command cannot affect row a second time")
			}
			return types.NewBool(true), nil
		}, number.Column, matched)
	}
	c.Node = plan.Where(&plan.Window{Input: c.Node, Calls: []plan.WindowCall{number}}, test)
}

// addColumn adds a column to the query.
func (c *changes) addColumn(name string, e plan.Expr) plan.Item {
	item := c.columns.Define(name, e)
	c.Columns = append(c.Columns, item.Column)
	return item
}

// add makes the query compute an action's values in the rows where applies is true, or in all rows if it is nil.
func (c *changes) add(a plan.Action, applies plan.Expr) (items []plan.Item) {
	a.Condition, a.Values = applies, slices.Clone(a.Values)
	for i, value := range a.Values {
		if value == nil {
			continue
		}
		if applies != nil {
			t := value.Type().OID.Type()
			value = plan.Case(t, applies, plan.Cast(value, t), plan.Null(t))
		}
		item := c.addColumn(c.write.Table.Columns[a.Columns[i]].Name, value)
		items, a.Values[i] = append(items, item), item.Column
	}
	c.write.Actions = append(c.write.Actions, a)
	return items
}

// merge joins source and target as PostgreSQL's MERGE does, and labels each row with the number of the first action
// that applies to it.
func (c *changes) merge(w *plan.Write, target *plan.Scan) (items []plan.Item) {
	inSource := c.columns.Define("in_source", plan.Bool(true))
	marker := c.columns.Define("in_target", plan.Bool(true))
	inTarget, targetRows := marker.Column, plan.Computing(target, marker)
	// A NOT NULL column can tell whether the target matched. The target then stays a plain scan, which can be
	// restricted to the source's keys.
	if place := slices.IndexFunc(target.Table.Columns, func(c catalog.Column) bool { return c.NotNull }); place >= 0 {
		inTarget, targetRows = target.Columns[place], target
	}
	c.inTarget = inTarget
	tests := map[plan.Match]plan.Expr{
		plan.Matched:    plan.Not(plan.Or(plan.IsNull(inTarget), plan.IsNull(inSource.Column))),
		plan.NotMatched: plan.IsNull(inTarget), plan.NotMatchedBySource: plan.IsNull(inSource.Column),
	}
	number := c.columns.New("action", types.Int4.Type())
	c.Columns = append(c.Columns, number)
	var arms []plan.Expr
	keeps := map[plan.Match]bool{}
	for i, a := range w.Actions {
		own := plan.Int(types.Int4, int64(i+1))
		chosen := plan.Expr(own)
		if a.Verb == plan.Nothing {
			chosen = plan.Null(number.Typ)
		} else {
			keeps[a.When] = true
			// The staged row identifies a row of the target, so it matches when the changes are applied.
			staged := a
			if a.When == plan.NotMatchedBySource {
				staged.When = plan.Matched
			}
			items = append(items, c.add(staged, plan.Compare("=", number, own))...)
		}
		test := tests[a.When]
		if a.Condition != nil {
			test = plan.Case(types.Bool.Type(), test, a.Condition, plan.Bool(false))
		}
		arms = append(arms, test, chosen)
	}
	if c.write.Actions == nil {
		c.write.Actions = []plan.Action{{When: plan.Matched, Verb: plan.Nothing}}
	}
	join := &plan.Join{Left: plan.Computing(w.Source, inSource), Right: targetRows, On: w.On}
	switch {
	case keeps[plan.NotMatched] && keeps[plan.NotMatchedBySource]:
		join.Kind = plan.Full
	case keeps[plan.NotMatched]:
		join.Kind = plan.Left
	case keeps[plan.NotMatchedBySource]:
		join.Kind, join.Left, join.Right = plan.Left, join.Right, join.Left
	}
	numbered := plan.Computing(join, plan.Item{Column: number, Expr: plan.Case(number.Typ, append(arms, plan.Null(number.Typ))...)})
	c.Node = plan.Where(numbered, plan.Not(plan.IsNull(number)))
	return items
}
