package place

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// worthRepeats is how often a join must repeat each row of a Remote, for an expression to be computed before the join.
const worthRepeats = 2

// A joinLeaf is a Remote with only joins, filters and projections above it.
type joinLeaf struct {
	*plan.Remote
	// padded is set where a left join may put NULLs in place of its columns.
	padded bool
}

func joinLeaves(n plan.Node) (leaves []joinLeaf) {
	for _, t := range groupTargets(n, false) {
		if r := asRemote(t.node); r != nil {
			leaves = append(leaves, joinLeaf{r, t.padded})
		}
	}
	return leaves
}

// isCostly reports whether e has a call that takes much longer than a comparison or an addition does.
func isCostly(e plan.Expr) bool { return plan.Contains(e, isCostlyCall) }

func isCostlyCall(e plan.Expr) bool {
	c, ok := e.(*plan.Call)
	switch {
	case !ok, c.Func.IsComparison(), isArithmetic(c), c.Func.Kind == builtin.Operator && c.Typ.OID.IsInteger():
		return false
	case c.Func.Form == builtin.Cast:
		return plan.Unwidened(c) == e && unwidened(c) == e
	}
	return c.Func.Form == builtin.NoForm
}

// A hoister computes the expressions that read one small side of a join once for each row of that side, and not for each
// joined row.
type hoister struct {
	*Placer
	// tries is how many more steps and expressions may be looked at. Each takes a reading of the plan beneath it.
	tries int
}

func (p *Placer) computeBeforeJoins(root plan.Node) plan.Node {
	if p.HasSourceSteps || !p.Pushdown || p.isCutting || len(p.Dialects) < 2 {
		return root
	}
	return (&hoister{Placer: p, tries: 2 * longChain}).visit(root, false)
}

// visit rewrites a plan. mayStop is set where a Limit above may need only the first few rows.
func (h *hoister) visit(n plan.Node, mayStop bool) plan.Node {
	switch n.(type) {
	case *plan.Limit:
		mayStop = true
	case *plan.Aggregate, *plan.Window:
		mayStop = false
	}
	n = plan.Mapper{Input: func(input plan.Node) plan.Node { return h.visit(input, mayStop) }}.Apply(n)
	switch n := n.(type) {
	case *plan.Join:
		if mayStop || n.Kind == plan.Full || !h.hasWork(n.On) || n.IsLateral() {
			return n
		}
		return h.hoist(n, n.IsKey)
	case *plan.Filter, *plan.Project, *plan.Aggregate:
		if _, exprs := plan.Parts(n); !mayStop && h.hasWork(exprs) {
			return h.hoist(n, func(plan.Expr) bool { return false })
		}
	}
	return n
}

func (h *hoister) hasWork(exprs []plan.Expr) bool {
	isWork := func(e plan.Expr) bool { return isCostlyCall(e) || testsText(e) }
	return h.tries > 0 && !h.isCanceled() && slices.ContainsFunc(exprs, func(e plan.Expr) bool { return plan.Contains(e, isWork) })
}

// testsText reports whether e is a condition on text, whose result is smaller to send than the text is.
func testsText(e plan.Expr) bool {
	c, ok := e.(*plan.Call)
	return ok && c.Typ.OID == types.Bool && len(c.Args) > 1 && c.Args[0].Type().OID.IsText() && plan.AllConst(c.Args[1:])
}

// hoist moves what it can of one step's expressions, except those that stay.
func (h *hoister) hoist(n plan.Node, stays func(plan.Expr) bool) plan.Node {
	h.tries--
	inputs, _ := plan.Parts(n)
	rows := 0.0
	var leaves []*hoisted
	for _, input := range inputs {
		rows = max(rows, h.Model.Rows(input))
	}
	for _, input := range inputs {
		for _, leaf := range joinLeaves(input) {
			if worthRepeats*h.Model.Rows(leaf.Remote) <= rows {
				leaves = append(leaves, &hoisted{joinLeaf: leaf, widened: leaf.Remote})
			}
		}
	}
	var move func(e plan.Expr) plan.Expr
	move = func(e plan.Expr) plan.Expr {
		c, ok := e.(*plan.Call)
		if !ok {
			return e
		}
		reads := plan.Reads(c)
		if i := slices.IndexFunc(leaves, func(l *hoisted) bool { return len(reads) > 0 && reads.AllFrom(l.Remote) }); i >= 0 {
			if moved := h.moveTo(leaves[i], c); moved != nil {
				return moved
			}
		}
		args := slices.Clone(c.Args)
		for i, arg := range args {
			args[i] = move(arg)
		}
		return c.WithArgs(args)
	}
	moved := plan.Mapper{Expr: func(e plan.Expr) plan.Expr {
		if leaves == nil || plan.Size(e) > largestTerm || stays(e) {
			return e
		}
		return move(e)
	}}.Apply(n)
	for _, l := range leaves {
		if l.known != nil {
			moved, n = plan.Replace(moved, l.Remote, plan.Computing(l.widened, l.local...)), nil
		}
	}
	if n != nil {
		return n
	}
	return moved
}

// A hoisted is a leaf with the expressions that have been moved to it.
type hoisted struct {
	joinLeaf
	// widened is the Remote with those that its source computes, and local has those that the engine does.
	widened *plan.Remote
	local   []plan.Item
	// known pairs each expression with what takes its place.
	known [][2]plan.Expr
}

// moveTo computes c at a leaf, and returns what takes its place. It returns nil if that would not pay.
func (h *hoister) moveTo(l *hoisted, c *plan.Call) plan.Expr {
	if i := slices.IndexFunc(l.known, func(pair [2]plan.Expr) bool { return plan.Equal(pair[0], c) }); i >= 0 {
		return l.known[i][1]
	}
	isTest := c.Typ.OID == types.Bool && plan.Contains(c, testsText)
	if h.tries <= 0 || plan.HasSubquery(c) || plan.IsVolatile(c) || !isTest && !isCostly(c) || c.Typ.OID.ElemOrSelf() == types.Record {
		return nil
	}
	h.tries--
	item := h.Columns.Define("computed", c)
	var moved plan.Expr = item.Column
	switch {
	case !plan.CanFail(c) && (!l.padded || len(plan.Propagates(c)) > 0):
		if isTest {
			if widened := h.remote(plan.Computing(l.widened.Input, item)); widened != nil {
				l.widened = widened
				break
			}
		}
		l.local = append(l.local, item)
	// A value of any length could fill the memory for rows that the join drops.
	case isCostlyCall(c) && (c.Typ.OID.Info().Size > 0 || c.Typ.OID == types.Numeric):
		item.Expr, moved = orNull(c), plan.Coalesce(item.Column, c)
		l.local = append(l.local, item)
	default:
		return nil
	}
	l.known = append(l.known, [2]plan.Expr{c, moved})
	return moved
}

// orNull computes e, but gives NULL where that fails, or where the engine might not hold the value. Such a row computes e
// again after the join, and so raises its error only if the query needs it.
func orNull(e *plan.Call) plan.Expr {
	const lateTimestamp = 9e18
	f := &builtin.Func{Name: "or_null", Result: e.Typ.OID, Volatility: builtin.Stable}
	call := &plan.Call{Func: f, Typ: e.Typ}
	// Each column and constant is an argument, which body reads as the column of that ID.
	body := plan.MapExpr(e, func(part plan.Expr) plan.Expr {
		if _, isCall := part.(*plan.Call); isCall {
			return part
		}
		f.Args, call.Args = append(f.Args, part.Type().OID), append(call.Args, part)
		return &plan.Column{ID: plan.ColumnID(len(call.Args) - 1), Typ: part.Type()}
	}, nil)
	f.Safe, f.Eval = true, func(c *fn.Call, args []types.Value) (types.Value, error) {
		v, err := plan.Eval(c.Env, body, func(column *plan.Column) types.Value { return args[column.ID] })
		if err != nil || f.Result == types.Numeric && v.Str() == "NaN" || f.Result.IsCalendar() && v.Int() > lateTimestamp {
			return types.Null, c.Context.Err()
		}
		return v, nil
	}
	return call
}
