package cost

import (
	"strings"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// An interval is a lower and an upper bound on one integer or date column.
type interval struct {
	lower, upper plan.Expr
	first, last  float64
}

// intervalShare estimates the conditions that hold a column between two constants, and returns the other conditions. An
// interval of n integers or days has at most n of the column's distinct values. A longer one than that tells nothing.
func (m *Model) intervalShare(conditions []plan.Expr) (share float64, rest []plan.Expr) {
	intervals, isEstimated := map[*plan.Column]interval{}, map[plan.Expr]bool{}
	share = 1
	for _, condition := range conditions {
		column, op, bound := plan.BoundOf(condition)
		if column == nil || !column.Typ.OID.IsInteger() && column.Typ.OID != types.Date {
			continue
		}
		in, excluded := intervals[column], 1.0
		if strings.HasSuffix(op, "=") {
			excluded = 0
		}
		if strings.HasPrefix(op, ">") {
			in.lower, in.first = condition, float64(bound.Int())+excluded
		} else {
			in.upper, in.last = condition, float64(bound.Int())-excluded
		}
		intervals[column] = in
		if own := max(in.last-in.first+1, 0) / m.Distinct(column); in.lower != nil && in.upper != nil && own < 1 {
			share, isEstimated[in.lower], isEstimated[in.upper] = share*own, true, true
			delete(intervals, column)
		}
	}
	return share, lists.Filter(conditions, func(c plan.Expr) bool { return !isEstimated[c] })
}
