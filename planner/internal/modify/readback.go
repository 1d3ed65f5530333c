package modify

import (
	"slices"

	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

var errNoReadBack = &sqlgen.Refusal{Construct: "RETURNING, other than for rows whose primary key is known"}

// inSteps splits a finished write into several statements, for a source that cannot do it in one. RETURNING becomes two
// queries: one for the rows about to be deleted, and one for the rows that were written.
func (p *Planner) inSteps(w *plan.Write) (*plan.PlacedWrite, error) {
	if len(w.Computed) > 0 {
		return nil, &sqlgen.Refusal{Construct: "another source's function in RETURNING"}
	}
	noReturning := *w
	noReturning.Returned = nil
	steps := []*plan.Write{&noReturning}
	if w.Verb == plan.Merge {
		if steps = actionByAction(&noReturning); mayMatchTwice(steps) {
			return nil, &sqlgen.Refusal{Construct: "a MERGE that changes the primary key in one of several UPDATEs"}
		}
	}
	placed, err := p.asStatements(steps...)
	if err != nil || w.Returned == nil {
		return placed, err
	}
	var deleting, keeping []plan.Action
	for _, a := range w.Actions {
		if a.Verb == plan.Delete {
			deleting = append(deleting, a)
		} else {
			keeping = append(keeping, a)
		}
	}
	if deleting != nil {
		if placed.Before, err = p.readBack(placed, w, deleting, w.On); err != nil {
			return nil, err
		}
	}
	if keeping != nil {
		on, err := byNewKey(w, keeping)
		if err == nil {
			placed.After, err = p.readBack(placed, w, keeping, on)
		}
		if err != nil {
			return nil, err
		}
	}
	return placed, nil
}

// actionByAction splits a finished MERGE. Rows are deleted first and inserted last, so that a key is free before it is taken.
func actionByAction(w *plan.Write) (writes []*plan.Write) {
	for _, verb := range []plan.Verb{plan.Delete, plan.Update, plan.Insert} {
		for _, a := range w.Actions {
			if a.Verb != verb {
				continue
			}
			one := *w
			one.Verb = verb
			one.On = append(slices.Clip(w.On), a.Condition)
			if verb == plan.Insert {
				one.Source, one.On = plan.Where(w.Source, a.Condition), nil
			}
			a.Condition = nil
			one.Actions = []plan.Action{a}
			writes = append(writes, &one)
		}
	}
	if writes == nil {
		none := *w
		none.Verb, none.Source, none.On, none.Actions = plan.Delete, nil, []plan.Expr{plan.Bool(false)}, []plan.Action{{Verb: plan.Delete}}
		writes = append(writes, &none)
	}
	return writes
}

// mayMatchTwice reports whether one UPDATE could give a row the key by which the next UPDATE looks for another row.
func mayMatchTwice(steps []*plan.Write) bool {
	for i, step := range steps[1:] {
		isKey := func(place int) bool { return slices.Contains(step.Target.Table.PrimaryKey, place) }
		if step.Verb == plan.Update && slices.ContainsFunc(steps[i].Actions[0].Columns, isKey) {
			return true
		}
	}
	return false
}

// byNewKey returns the conditions that join each staged row to the target's row after the write. An action's values are
// NULL in the rows of other actions, so COALESCE picks the key that applies.
func byNewKey(w *plan.Write, actions []plan.Action) (on []plan.Expr, err error) {
	key := w.Target.Table.PrimaryKey
	if key == nil {
		return nil, errNoReadBack
	}
	for k, place := range key {
		var values []plan.Expr
		isKept := false
		for _, a := range actions {
			switch i := slices.Index(a.Columns, place); {
			case i >= 0 && a.Values[i] != nil:
				values = append(values, a.Values[i])
			case i >= 0 || a.Verb == plan.Insert:
				return nil, errNoReadBack
			default:
				isKept = true
			}
		}
		if isKept {
			// The first columns of the staging table hold the old key.
			values = append(values, plan.Outputs(w.Source)[k])
		}
		if len(values) > 1 {
			values[0] = plan.Coalesce(slices.Clone(values)...)
		}
		on = append(on, same(w.Target.Columns[place], values[0], w.Target.Table.MayBeNullInKey(place)))
	}
	return append(on, tableFilter(w)...), nil
}

// readBack writes the query that stands in for RETURNING, for the rows of the given actions.
func (p *Planner) readBack(placed *plan.PlacedWrite, w *plan.Write, actions []plan.Action, on []plan.Expr) (string, error) {
	rows := plan.Node(&plan.Join{Left: w.Target, Right: w.Source, On: on})
	var applies, verbs []plan.Expr
	for _, a := range actions {
		if a.Condition != nil {
			applies, verbs = append(applies, a.Condition), append(verbs, a.Condition, plan.Text(string(a.Verb)))
		}
	}
	if applies != nil {
		rows = plan.Where(rows, plan.Or(applies...))
	}
	if slices.Contains(w.Returned.Columns, w.ActionTaken) {
		text := types.Text.Type()
		rows = plan.Computing(rows, plan.Item{Column: w.ActionTaken, Expr: plan.Case(text, append(verbs, plan.Null(text))...)})
	}
	if p.order != nil {
		rows = plan.Ordered(rows, []plan.SortKey{{Expr: p.order}})
	}
	query, err := sqlgen.Write(p.Env.Context, p.Dialect, &p.Env.Settings, rows, w.Returned.Columns)
	placed.Returning = query.Types
	addExplain(placed, func() []string { return []string{"  returning " + w.Table.Source + ": " + query.SQL} })
	return query.SQL, err
}

// numbered numbers an INSERT's rows, so that RETURNING can restore their order after they pass through a staging table.
func (p *Planner) numbered(w *plan.Write) *plan.Write {
	ordered, number := *w, p.rowNumber(nil, nil)
	ordered.Source = &plan.Window{Input: w.Source, Calls: []plan.WindowCall{number}}
	p.order = number.Column
	return &ordered
}

func (p *Planner) withOrder(columns []*plan.Column) []*plan.Column {
	if p.order == nil {
		return columns
	}
	return append(columns, p.order)
}
