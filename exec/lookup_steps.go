package exec

import (
	"maps"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A stage is one step of a lookup join. It keeps the order of its rows, unless it sorts them. It may overwrite the slice, and
// writes only the slots of the columns that its step adds.
type stage func(rows []row) ([]row, error)

// An expression computes a value from a row.
type expression func(row) (types.Value, error)

func (j *lookupJoin) stage(step plan.Node) stage {
	switch step := step.(type) {
	case *plan.Filter:
		return j.filter(step.Conditions)
	case *plan.Project:
		return j.project(step.Items)
	case *plan.Join:
		return j.join(step)
	case *plan.Sort:
		return j.sort(step.Keys)
	case *plan.Limit:
		return limit(step)
	}
	// A Barrier has nothing to do, since the steps run in their order.
	return func(rows []row) ([]row, error) { return rows, nil }
}

func (j *lookupJoin) filter(conditions []plan.Expr) stage {
	tests := lists.Map(conditions, j.expression)
	return func(rows []row) ([]row, error) {
		for _, test := range tests {
			kept := rows[:0]
			for _, r := range rows {
				if holds, err := test(r); err != nil {
					return nil, err
				} else if holds.Bool() {
					kept = append(kept, r)
				}
			}
			rows = kept
		}
		return rows, nil
	}
}

func (j *lookupJoin) project(items []plan.Item) stage {
	values := lists.Map(items, func(it plan.Item) expression { return j.expression(it.Expr) })
	slots := lists.Map(items, func(it plan.Item) int { return j.lookup.Slots[it.Column] })
	return func(rows []row) (_ []row, err error) {
		for _, r := range rows {
			for i, slot := range slots {
				if r[slot], err = values[i](r); err != nil {
					return nil, err
				}
				if err = j.passing.spend(len(r[slot].Str())); err != nil {
					return nil, err
				}
			}
		}
		return rows, nil
	}
}

func limit(step *plan.Limit) stage {
	return func(rows []row) ([]row, error) {
		if step.Count != nil {
			rows = rows[:min(int64(len(rows)), step.End())]
		}
		if step.Offset != nil {
			rows = rows[min(int64(len(rows)), step.Offset.(*plan.Const).Value.Int()):]
		}
		return rows, nil
	}
}

// A keyedRow is a row with the values of its sort keys.
type keyedRow struct{ row, keys row }

func (j *lookupJoin) keyRows(keys []plan.SortKey) func([]row) ([]keyedRow, error) {
	values := lists.Map(keys, func(k plan.SortKey) expression { return j.expression(k.Expr) })
	return func(rows []row) (keyed []keyedRow, err error) {
		for _, r := range rows {
			own, bytes := make(row, len(keys)), 0
			for i, value := range values {
				if own[i], err = value(r); err != nil {
					return nil, err
				}
				bytes += valueBytes + len(own[i].Str())
			}
			if err := j.passing.spend(bytes); err != nil {
				return nil, err
			}
			keyed = append(keyed, keyedRow{r, own})
		}
		return keyed, nil
	}
}

func compareKeys(keys []plan.SortKey, a, b keyedRow) int {
	for i, k := range keys {
		x, y := a.keys[i], b.keys[i]
		switch {
		case x.IsNull() && y.IsNull():
		case x.IsNull() == k.NullsFirst && x.IsNull() != y.IsNull():
			return -1
		case x.IsNull() || y.IsNull():
			return 1
		default:
			if k.Descending {
				x, y = y, x
			}
			if order := types.Compare(k.Expr.Type(), x, y); order != 0 {
				return order
			}
		}
	}
	return 0
}

func (j *lookupJoin) sort(keys []plan.SortKey) stage {
	withKeys := j.keyRows(keys)
	return func(rows []row) ([]row, error) {
		keyed, err := withKeys(rows)
		slices.SortStableFunc(keyed, func(a, b keyedRow) int { return compareKeys(keys, a, b) })
		for i, k := range keyed {
			rows[i] = k.row
		}
		return rows, err
	}
}

func (j *lookupJoin) join(step *plan.Join) stage {
	matching, padded := j.side(plan.Where(step.Right, step.On...)), j.slotsOf(plan.Outputs(step.Right))
	return func(rows []row) ([]row, error) {
		joined := make([]row, 0, len(rows))
		for _, r := range rows {
			matches, err := matching(r)
			switch {
			case err != nil:
				return nil, err
			case step.Kind == plan.Semi || step.Kind == plan.Anti:
				if (len(matches) > 0) == (step.Kind == plan.Semi) {
					joined = append(joined, r)
				}
			case len(matches) == 0 && step.Kind == plan.Left:
				for _, slot := range padded {
					r[slot] = types.Null
				}
				joined = append(joined, r)
			default:
				joined = append(joined, matches...)
			}
		}
		return joined, nil
	}
}

// side returns the function that runs a join's right side, or a subquery, for one row. That gives copies of the row with the
// side's columns filled in, of which one may be the row itself. The slice is valid until the next call.
func (j *lookupJoin) side(n plan.Node) func(row) ([]row, error) {
	leaf, steps := plan.Chain(n)
	p := j.probes[slices.Index(j.lookup.Probed, leaf.(*plan.Remote))]
	slots, stages := j.slotsOf(p.remote.Columns), lists.Map(steps, func(step plan.Node) stage {
		// The rows are found by their key, so that condition needs no test.
		if filter, ok := step.(*plan.Filter); ok {
			return j.filter(lists.Filter(filter.Conditions, func(c plan.Expr) bool { return c != p.Condition }))
		}
		return j.stage(step)
	})
	var buffer []row
	return func(r row) ([]row, error) {
		found, err := p.find(r)
		if err == nil && len(found) > 1 {
			err = j.passing.spend(len(found) * (len(r) + 1) * valueBytes)
		}
		if err != nil {
			return nil, err
		}
		buffer = buffer[:0]
		for i, values := range found {
			own := r
			if i < len(found)-1 {
				own = slices.Clone(r)
			}
			for c, slot := range slots {
				own[slot] = values[c]
			}
			buffer = append(buffer, own)
		}
		rows := buffer
		for i := 0; i < len(stages) && err == nil; i++ {
			rows, err = stages[i](rows)
		}
		return rows, err
	}
}

func (j *lookupJoin) expression(e plan.Expr) expression {
	return j.compile(e, func(c *plan.Column) int { return j.lookup.Slots[c] })
}

// compile prepares an expression for rows in which slot finds its columns. Only one goroutine at a time may call the result.
func (j *lookupJoin) compile(e plan.Expr, slot func(*plan.Column) int) expression {
	if c, ok := e.(*plan.Column); ok {
		place := slot(c)
		return func(r row) (types.Value, error) { return r[place], nil }
	}
	var current row
	e = j.closed(e, &current)
	columns := slices.Collect(maps.Keys(plan.Reads(e)))
	compute, slots, args := plan.Compile(j.Env, e, columns), lists.Map(columns, slot), make(row, len(columns))
	return func(r row) (types.Value, error) {
		if err := j.ctx.Err(); err != nil {
			return types.Null, err
		}
		for i, slot := range slots {
			args[i] = r[slot]
		}
		current = r
		return compute(args)
	}
}

// closed restates e for plan.Compile. Each subquery becomes a call that runs it for the current row.
func (j *lookupJoin) closed(e plan.Expr, current *row) plan.Expr {
	if operand, body, isNamed := plan.AsNamed(e); isNamed {
		operand.Expr = j.closed(operand.Expr, current)
		return plan.Named(operand, j.closed(body, current))
	}
	switch e := e.(type) {
	case *plan.Call:
		return e.WithArgs(lists.Map(e.Args, func(arg plan.Expr) plan.Expr { return j.closed(arg, current) }))
	case *plan.Subquery:
		run := j.subquery(e)
		eval := func(*fn.Call, []types.Value) (types.Value, error) { return run(*current) }
		return &plan.Call{Func: &builtin.Func{Name: "subquery", Def: fn.Def{Eval: eval}}, Typ: e.Type()}
	}
	return e
}

func (j *lookupJoin) subquery(s *plan.Subquery) expression {
	matching := j.side(s.Plan)
	if s.Kind == plan.Exists {
		return func(r row) (types.Value, error) {
			rows, err := matching(r)
			return types.NewBool(len(rows) > 0), err
		}
	}
	value := j.expression(s.Value)
	return func(r row) (types.Value, error) {
		switch rows, err := matching(r); {
		case err != nil || s.Kind == plan.Scalar && len(rows) == 0:
			return types.Null, err
		case s.Kind == plan.Any:
			return anyHolds(value, rows)
		case len(rows) > 1:
			return types.Null, sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")
		default:
			return value(rows[0])
		}
	}
}

// anyHolds is the OR of a condition over some rows.
func anyHolds(condition expression, rows []row) (types.Value, error) {
	result := types.NewBool(false)
	for _, r := range rows {
		if holds, err := condition(r); err != nil || holds.Bool() {
			return holds, err
		} else if holds.IsNull() {
			result = types.Null
		}
	}
	return result, nil
}
