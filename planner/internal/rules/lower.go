package rules

import (
	"errors"
	"io"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// lowerAll lowers a plan from the leaves up, and replaces each CTE that is read once by its definition. A volatile CTE stays,
// since inside a subquery it would run again for each row.
func (r *Rewriter) lowerAll(root plan.Node) plan.Node {
	readers, inlined := countReaders(root), map[*plan.CTE]plan.Branch{}
	var descend func(plan.Node) plan.Node
	descend = func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.With:
			if readers[n] == 1 && !plan.HasVolatile(n.Definition.Node) && !mustRunOnce(n) {
				inlined[n.CTE] = plan.Branch{Node: descend(n.Definition.Node), Columns: n.Definition.Columns}
				return descend(n.Input)
			}
		case *plan.CTERef:
			if definition, ok := inlined[n.CTE]; ok {
				delete(inlined, n.CTE)
				return renamed(definition, n.Columns)
			}
		}
		return r.lower(plan.MapBelow(n, descend))
	}
	return descend(root)
}

// mustRunOnce reports whether a source would compute a MATERIALIZED CTE for each row, if it took its reader's place. Across
// sources, the reader's input is fetched once anyway. A recursion may be endless, and so must be where its LIMIT is.
func mustRunOnce(w *plan.With) bool {
	if !w.CTE.IsMaterialized || plan.Has[*plan.Recursive](w.Definition.Node) {
		return false
	}
	readsCTE := func(n plan.Node) bool {
		return slices.ContainsFunc(plan.All[*plan.CTERef](n), func(reader *plan.CTERef) bool { return reader.CTE == w.CTE })
	}
	isRepeated := false
	plan.Visit(w.Input, func(n plan.Node, exprs []plan.Expr) {
		if join, ok := n.(*plan.Join); ok {
			isRepeated = isRepeated || readsCTE(join.Right) && join.IsLateral()
		}
		for _, s := range plan.Subqueries(exprs...) {
			isRepeated = isRepeated || readsCTE(s.Plan) && len(plan.Free(s.Plan)) > 0
		}
	})
	return isRepeated && len(plan.HomeOf(w).Sources) == 1
}

// countReaders counts the CTERefs of each With.
func countReaders(root plan.Node) map[*plan.With]int {
	readers, owners := map[*plan.With]int{}, map[*plan.CTE]*plan.With{}
	plan.Visit(root, func(n plan.Node, _ []plan.Expr) {
		switch n := n.(type) {
		case *plan.With:
			// A subquery may stand in several places, and each has its own readers.
			readers[n], owners[n.CTE] = 0, n
		case *plan.CTERef:
			readers[owners[n.CTE]]++
		}
	})
	return readers
}

// lower replaces one node, whose inputs are lowered, by simpler ones.
func (r *Rewriter) lower(n plan.Node) plan.Node {
	switch n := n.(type) {
	case *plan.View:
		return n.Input
	case *plan.SetOp:
		return r.lowerSetOp(n)
	case *plan.Window:
		for i, call := range n.Calls {
			n.Calls[i].Frame = r.checkedFrame(call)
		}
	case *plan.Join:
		return r.joinOneRow(n)
	}
	return n
}

// renamed returns a branch's rows with its columns copied to the given ones.
func renamed(b plan.Branch, columns []*plan.Column) plan.Node {
	items := make([]plan.Item, len(columns))
	for i, c := range columns {
		items[i] = plan.Item{Column: c, Expr: b.Columns[i]}
	}
	return plan.Computing(b.Node, items...)
}

// joinOneRow turns a join with a SELECT that has no FROM, such as a list of a report's parameters, into computed columns.
func (r *Rewriter) joinOneRow(n *plan.Join) plan.Node {
	if expand, ok := n.Right.(*plan.Expand); ok && plan.IsOneRow(expand.Input) &&
		(n.Kind == plan.Inner && n.IsLateral() || n.Kind != plan.Full && r.failsOnConstants(expand)) {
		return plan.Where(plan.Over(expand, n.Left), n.On...)
	}
	if n.Kind != plan.Inner && (n.Kind != plan.Left || len(n.On) > 0) {
		return n
	}
	if joined := computeOver(n.Right, n.Left); joined != nil {
		return plan.Where(joined, n.On...)
	}
	if joined := computeOver(n.Left, n.Right); joined != nil && n.Kind == plan.Inner && !n.IsLateral() {
		return plan.Where(joined, n.On...)
	}
	return n
}

// failsOnConstants reports whether a set-returning function fails on its constant arguments, as generate_series(1, 2, 0) does.
// That error must be raised only if the other side of the join has a row.
func (r *Rewriter) failsOnConstants(n *plan.Expand) bool {
	return slices.ContainsFunc(n.Calls, func(c plan.SetCall) bool {
		if c.Call.Func.Volatility == builtin.Volatile {
			return false
		}
		var args []types.Value
		for _, arg := range c.Call.Args {
			constant, ok := arg.(*plan.Const)
			if !ok {
				return false
			}
			args = append(args, constant.Value)
		}
		err := c.Call.Func.EachRow(c.Call.Site(r.Env), args, func(...types.Value) error { return io.EOF })
		return err != nil && !errors.Is(err, io.EOF)
	})
}

// computeOver computes the columns of a one-row plan over another input. It gives nil for any other plan.
func computeOver(row, onto plan.Node) plan.Node {
	var items []plan.Item
	switch row := row.(type) {
	case *plan.Values:
		if len(row.Rows) != 1 {
			return nil
		}
		items = row.Items()
	case *plan.Project:
		items, onto = row.Items, computeOver(row.Input, onto)
	default:
		return nil
	}
	if onto == nil || slices.ContainsFunc(items, func(it plan.Item) bool { return plan.IsVolatile(it.Expr) }) {
		return nil
	}
	return plan.Computing(onto, items...)
}

// lowerSetOp writes every set operation as UNION ALL under a grouping, whose NULLs are equal as a set operation's are.
func (r *Rewriter) lowerSetOp(n *plan.SetOp) plan.Node {
	if n.Kind == plan.Union && n.All {
		return n
	}
	union := &plan.SetOp{Kind: plan.Union, All: true, Branches: n.Branches}
	group := &plan.Aggregate{Input: union}
	addKey := func(key *plan.Column) {
		column := r.Columns.New(key.Name, key.Typ)
		union.Columns, group.Keys = append(union.Columns, column), append(group.Keys, plan.Item{Column: key, Expr: column})
	}
	for _, c := range n.Columns {
		addKey(c)
	}
	if n.All {
		// The nth copy of a row on one side meets the nth on the other.
		for i, b := range union.Branches {
			copies := r.rowNumber(plan.Exprs(b.Columns), nil)
			union.Branches[i] = extended(b, &plan.Window{Input: b.Node, Calls: []plan.WindowCall{copies}}, copies.Column)
		}
		addKey(r.Columns.New("copy", types.Int8.Type()))
	}
	if len(group.Keys) == 0 {
		// Without a key there would be a row even for no rows.
		group.Keys = []plan.Item{r.Columns.Define("key", plan.Bool(true))}
	}
	if n.Kind == plan.Union {
		return group
	}

	for i, b := range union.Branches {
		tag := r.Columns.Define("side", plan.Int(types.Int4, int64(i)))
		union.Branches[i] = extended(b, plan.Computing(b.Node, tag), tag.Column)
	}
	side := r.Columns.New("side", types.Int4.Type())
	union.Columns = append(union.Columns, side)
	for _, name := range []string{"min", "max"} {
		group.Calls = append(group.Calls, plan.AggregateCall{Column: r.Columns.New(name, side.Typ), Func: plan.Overload(name, side), Args: []plan.Expr{side}})
	}
	if n.Kind == plan.Except {
		return plan.Where(group, plan.Compare("=", group.Calls[1].Column, plan.Int(types.Int4, 0)))
	}
	return plan.Where(group, plan.Compare("<", group.Calls[0].Column, group.Calls[1].Column))
}

func extended(b plan.Branch, n plan.Node, column *plan.Column) plan.Branch {
	return plan.Branch{Node: n, Columns: append(slices.Clip(b.Columns), column)}
}

func (r *Rewriter) rowNumber(partition []plan.Expr, order []plan.SortKey) plan.WindowCall {
	return plan.WindowCall{
		Column: r.Columns.New("row_number", types.Int8.Type()), Func: builtin.Find("row_number"),
		Partition: partition, Order: order, Frame: plan.DefaultFrame,
	}
}

func (r *Rewriter) checkedFrame(call plan.WindowCall) plan.Frame {
	frame := call.Frame
	frame.Start.Offset = r.checkedOffset(frame.Start.Offset, frame.Unit, "starting")
	frame.End.Offset = r.checkedOffset(frame.End.Offset, frame.Unit, "ending")
	if call.Func.IgnoresFrame() {
		return plan.DefaultFrame
	}
	return frame
}

// checkedOffset adds PostgreSQL's checks that a frame offset is neither NULL nor negative. A RANGE offset's sign is left to
// in_range, because PostgreSQL checks that only when it has keys to compare.
func (r *Rewriter) checkedOffset(offset plan.Expr, unit plan.FrameUnit, end string) plan.Expr {
	if offset == nil {
		return nil
	}
	check := &builtin.Func{Name: "frame " + end + " offset", Def: fn.Def{Eval: func(_ *fn.Call, args []types.Value) (types.Value, error) {
		switch {
		case args[0].IsNull():
			return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "frame %s offset must not be null", end)
		case unit != plan.Range && args[0].Int() < 0:
			return types.Null, sqlerr.New(sqlerr.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", end)
		}
		return args[0], nil
	}}}
	return r.checkedBound(check, offset)
}
