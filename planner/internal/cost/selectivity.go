package cost

import (
	"strings"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// These are the default selectivities: the fraction of rows that pass each kind of test.
const (
	rangeSelectivity   = 1.0 / 3
	patternSelectivity = 0.05
	nullSelectivity    = 0.1
	defaultSelectivity = 0.5
)

// Selectivity estimates the share of rows that pass all the conditions.
func (m *Model) Selectivity(conditions []plan.Expr) float64 {
	share, rest := m.intervalShare(conditions)
	for _, c := range rest {
		share *= m.share(c)
	}
	return share
}

func (m *Model) share(condition plan.Expr) float64 {
	if column, ok := condition.(*plan.Column); ok && m.conditions[column] != nil {
		return m.share(m.conditions[column])
	}
	c, ok := condition.(*plan.Call)
	if !ok || m.isStopped() {
		return defaultSelectivity
	}
	switch c.Func.Name {
	case "and":
		return m.Selectivity(c.Args)
	case "or":
		fails := 1.0
		for _, arg := range c.Args {
			fails *= 1 - m.share(arg)
		}
		return 1 - fails
	case "not":
		return max(1-m.share(c.Args[0]), nullSelectivity)
	case "=", "is not distinct from":
		return 1 / max(m.Distinct(c.Args[0]), m.Distinct(c.Args[1]))
	case "<>", "!~~":
		return 1 - nullSelectivity
	case "in":
		return min(float64(len(c.Args)-1)/m.Distinct(c.Args[0]), 1)
	case "<", "<=", ">", ">=":
		return rangeSelectivity
	case "~~", "~~*", "~", "~*", "^@", "starts_with":
		return patternSelectivity
	case "is null":
		return nullSelectivity
	}
	return defaultSelectivity
}

// These count the distinct results of extract and of date_trunc for each unit, assuming ten years of data.
var (
	fieldValues = map[string]float64{
		"year": 10, "isoyear": 10, "quarter": 4, "month": 12, "week": 53, "day": 31, "dow": 7, "isodow": 7,
		"doy": 366, "hour": 24, "minute": 60,
	}
	periods = map[string]float64{"year": 10, "quarter": 40, "month": 120, "week": 520, "day": 3650, "hour": 87600}
)

// Distinct estimates how many distinct values an expression has before any filter. Rows must have been called for the
// tables that it reads.
func (m *Model) Distinct(e plan.Expr) float64 {
	switch e := e.(type) {
	case *plan.Column:
		if values, ok := m.distinct[e]; ok {
			return max(values, 1)
		}
	case *plan.Const, *plan.Param:
		return 1
	case *plan.Call:
		if m.isStopped() {
			break
		}
		if values, ok := m.expected[e]; ok {
			return values
		}
		values := 1.0
		for c := range plan.Reads(e) {
			values *= m.Distinct(c)
		}
		return min(values, m.maxDistinct(e))
	}
	return unknownDistinct
}

// Expect says how many distinct values a call has, where its form would suggest more.
func (m *Model) Expect(e plan.Expr, values float64) {
	if c, ok := e.(*plan.Call); ok {
		m.expected[c] = values
	}
}

// maxDistinct limits the distinct results of a call by what the function can return, such as 12 for a month.
func (m *Model) maxDistinct(c *plan.Call) float64 {
	const unbounded = 1e15
	constant := func(place int) string {
		if place < len(c.Args) && plan.IsConst(c.Args[place]) {
			return strings.ToLower(c.Args[place].(*plan.Const).Value.Str())
		}
		return ""
	}
	bound := 0.0
	switch name := c.Func.Name; {
	case c.Typ.OID == types.Bool:
		bound = 2
	case name == "extract" || name == "date_part":
		bound = fieldValues[constant(0)]
	case name == "date_trunc":
		bound = periods[constant(0)]
	case name == "to_char" && strings.Contains(constant(1), "yy") && !strings.Contains(constant(1), "hh"), c.Typ.OID == types.Date:
		bound = periods["day"]
	case c.Func.Form == builtin.Case:
		bound = m.Distinct(c.Args[len(c.Args)-1])
		for i := 1; i < len(c.Args); i += 2 {
			bound += m.Distinct(c.Args[i])
		}
	case len(c.Args) == 1:
		bound = m.Distinct(c.Args[0])
	}
	if bound == 0 {
		return unbounded
	}
	return bound
}
