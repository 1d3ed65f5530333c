package planner

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A slotted is a query with the operands that a generic plan leaves open. Such a slot is compared with what rows hold, and has one
// value in each run, as $1, current_user and current_date - $2 do.
type slotted struct {
	query *plan.Query
	slots []plan.Expr
	// used lists the parameters that the query reads, and folded those that it reads outside the slots, as in LIMIT $1.
	// Each value of these gets a plan of its own.
	used, folded []int
	slotHasParam bool
	bytes        int
}

func withSlots(q *plan.Query) *slotted {
	s := &slotted{query: q, bytes: queryBytes(q)}
	plan.Visit(q.Root, func(_ plan.Node, exprs []plan.Expr) {
		for _, e := range exprs {
			s.findSlots(e)
		}
	})
	slices.Sort(s.used)
	slices.Sort(s.folded)
	s.used, s.folded = slices.Compact(s.used), slices.Compact(s.folded)
	return s
}

func (s *slotted) findSlots(e plan.Expr) {
	switch e := e.(type) {
	case *plan.Param:
		s.used, s.folded = append(s.used, e.Index), append(s.folded, e.Index)
	case *plan.Subquery:
		s.findSlots(e.Value)
	case *plan.Call:
		isTest := comparesRows(e)
		for _, arg := range e.Args {
			if isTest && isSlot(arg) && (len(s.slots) < mostSlots || s.placeOf(arg) >= 0) {
				s.addSlot(arg)
			} else {
				s.findSlots(arg)
			}
		}
	}
}

// mostSlots keeps the search for equal slots short.
const mostSlots = 256

func (s *slotted) placeOf(e plan.Expr) int {
	return slices.IndexFunc(s.slots, func(slot plan.Expr) bool { return plan.Equal(slot, e) })
}

func (s *slotted) addSlot(e plan.Expr) {
	if s.placeOf(e) >= 0 {
		return
	}
	s.slots = append(s.slots, e)
	plan.Walk(e, func(part plan.Expr) bool {
		if p, ok := part.(*plan.Param); ok {
			s.used, s.slotHasParam = append(s.used, p.Index), true
		}
		return true
	})
}

// comparesRows reports whether a call compares something that is read from rows, which may stand on either side of an operator.
func comparesRows(c *plan.Call) bool {
	if c.Func.IsComparison() {
		return !lists.Every(c.Args, isComputable)
	}
	return c.Func.Form == builtin.In && !isComputable(c.Args[0])
}

// isComputable reports whether an expression can be computed here before any row is read.
func isComputable(e plan.Expr) bool {
	if c, ok := e.(*plan.Call); ok {
		return c.Func.Volatility != builtin.Volatile && c.Func.Eval != nil && c.Func.Remote == nil && lists.Every(c.Args, isComputable)
	}
	return plan.IsFixed(e)
}

func isSlot(e plan.Expr) bool {
	return isComputable(e) && plan.Contains(e, func(part plan.Expr) bool {
		c, isCall := part.(*plan.Call)
		_, isParam := part.(*plan.Param)
		return isParam || isCall && c.Func.Volatility == builtin.Stable
	})
}

// opened gives the query with a parameter for each slot, and with the values of its own parameters anywhere else.
func (s *slotted) opened(params plan.Arguments) *plan.Query {
	var node func(plan.Node) plan.Node
	var expr func(plan.Expr) plan.Expr
	expr = func(e plan.Expr) plan.Expr {
		switch e := e.(type) {
		case *plan.Subquery:
			return &plan.Subquery{Kind: e.Kind, Plan: node(e.Plan), Value: expr(e.Value)}
		case *plan.Call:
			isTest := comparesRows(e)
			c := e.WithArgs(lists.Map(e.Args, func(arg plan.Expr) plan.Expr {
				if isTest && isSlot(arg) && s.placeOf(arg) >= 0 {
					return &plan.Param{Index: s.placeOf(arg), Typ: arg.Type()}
				}
				return expr(arg)
			}))
			// The rules look for the value on the right.
			if isTest && c.Func.IsComparison() && plan.IsFixed(c.Args[0]) && plan.Commute(c) != nil {
				return plan.Commute(c)
			}
			return c
		}
		return params.Constant(e)
	}
	node = func(n plan.Node) plan.Node { return plan.Mapper{Input: node, Expr: expr}.Apply(n) }
	q := *s.query
	q.Root, q.Params = node(q.Root), plan.Types(s.slots)
	return &q
}

// values computes the slots for one run. It gives nil if one fails or is NULL, either of which calls for a plan of its own.
func (s *slotted) values(env *fn.Env, params plan.Arguments) plan.Arguments {
	values := make([]types.Value, len(s.slots))
	for i, slot := range s.slots {
		var err error
		if values[i], err = plan.Eval(env, plan.MapExpr(slot, params.Constant, nil), nil); err != nil || values[i].IsNull() {
			return nil
		}
	}
	return values
}
