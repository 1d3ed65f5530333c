package place

import (
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// This file splits the aggregates whose argument reads both the target and the other side of a join. The other side's
// columns are the same throughout a partial group, so they can be taken out of its sum:
//
//	sum(s.quantity * p.weight)                   sum(s.quantity) * p.weight
//	sum(CASE WHEN p.is_toy THEN s.price END)     CASE WHEN p.is_toy THEN sum(s.price) END
//	sum(s.price - p.cost)                        sum(s.price) - count(s.price) * p.cost
//
// A factor is a product of the target's values by which each row is yet to be multiplied. It is nil for 1.

// largestTerm bounds the size of an expression that is taken apart, since each level reads all of it again.
const largestTerm = 200

// isOwn reports whether the target can compute e for each of its rows. e may be an arm of a CASE, so it must not fail.
func (s *split) isOwn(e plan.Expr) bool {
	return !s.isOther(e) && !plan.CanFail(e) && s.canComputeBelow(e)
}

// isOther reports whether e is the same throughout a partial group.
func (s *split) isOther(e plan.Expr) bool { return !plan.Reads(e).Meets(s.own) }

// asTerm gives e as a call that may be taken apart.
func (s *split) asTerm(e plan.Expr) (*plan.Call, bool) {
	c, ok := e.(*plan.Call)
	return c, ok && plan.Size(e) <= largestTerm && !plan.HasSubquery(e) && !s.isOther(e)
}

// asCase gives e as a CASE that may be taken apart.
func (s *split) asCase(e plan.Expr) (*plan.Call, bool) {
	c, ok := s.asTerm(e)
	return c, ok && c.Func.Form == builtin.Case
}

func isArm(c *plan.Call, place int) bool { return place%2 == 1 || place == len(c.Args)-1 }

func arms(c *plan.Call) (results []plan.Expr) {
	for i, arg := range c.Args {
		if isArm(c, i) {
			results = append(results, arg)
		}
	}
	return results
}

// overArms rewrites a CASE to choose among what f makes of its arms, once for each partial group.
func (s *split) overArms(c *plan.Call, t types.Type, f func(arm plan.Expr) plan.Expr) plan.Expr {
	args := make([]plan.Expr, len(c.Args))
	for i, arg := range c.Args {
		switch {
		case !isArm(c, i):
			args[i] = s.above(arg, false)
		case plan.IsNullConst(arg):
			args[i] = plan.Null(t)
		default:
			args[i] = f(arg)
		}
	}
	return plan.Case(t, args...)
}

// partOf adds an aggregate of e to the partial Aggregate.
func (s *split) partOf(f *builtin.Func, e plan.Expr) plan.Expr {
	column, _ := s.part(plan.AggregateCall{Column: &plan.Column{Typ: f.Result.Type()}, Func: f, Args: []plan.Expr{e}})
	return column
}

func (s *split) partSum(e plan.Expr) plan.Expr { return s.partOf(plan.Overload("sum", e), e) }

// groupExtreme gives a partial group's result for an aggregate that ignores duplicates, such as max.
func (s *split) groupExtreme(c plan.AggregateCall, e plan.Expr) plan.Expr {
	if s.isOwn(e) {
		column, _ := s.part(plan.AggregateCall{Column: c.Column, Func: c.Func, Args: []plan.Expr{e}})
		return column
	}
	if choice, ok := s.asCase(e); ok {
		return s.overArms(choice, e.Type().OID.Type(), func(arm plan.Expr) plan.Expr { return s.groupExtreme(c, arm) })
	}
	return s.above(e, false)
}

// groupSumOfCase gives a partial group's sum for a CASE of floats or the like, or nil. Such a value times a count would
// round differently from its sum, so each arm must be the target's own, NULL or zero.
func (s *split) groupSumOfCase(e plan.Expr) plan.Expr {
	isNothing := func(arm plan.Expr) bool {
		c, ok := arm.(*plan.Const)
		return ok && (c.Value.IsNull() || c.Typ.OID.IsFloat() && c.Value.Float() == 0)
	}
	c, ok := s.asCase(e)
	if !ok || !lists.Every(arms(c), func(arm plan.Expr) bool { return isNothing(arm) || s.isOwn(arm) }) {
		return nil
	}
	return s.overArms(c, e.Type().OID.Type(), func(arm plan.Expr) plan.Expr {
		if isNothing(arm) {
			return arm
		}
		return s.partSum(arm)
	})
}

// groupSum gives a partial group's sum of factor * e, as a numeric. With a factor, e must be bounded.
func (s *split) groupSum(e, factor plan.Expr) plan.Expr {
	e = unwidened(e)
	if s.isOwn(e) && s.isOwn(times(factor, e)) {
		return exact(s.partSum(times(factor, e)))
	}
	if c, ok := s.asCase(e); ok {
		return s.overArms(c, types.Numeric.Type(), func(arm plan.Expr) plan.Expr { return s.groupSum(arm, factor) })
	}
	if c, ok := s.asTerm(e); ok && isArithmetic(c) {
		if sum := s.groupSumOfArithmetic(c, factor); sum != nil {
			return sum
		}
	}
	var weight plan.Expr
	if factor == nil {
		weight, _ = s.weight(nil)
	} else {
		weight = s.partSum(factor)
	}
	return plan.Apply("*", exact(s.above(e, false)), exact(weight))
}

// groupSumOfArithmetic is groupSum for +, - and *. It gives nil where neither operand can be taken out.
func (s *split) groupSumOfArithmetic(c *plan.Call, factor plan.Expr) plan.Expr {
	mayOverflow := c.Typ.OID.IsInteger() && plan.CanFail(c)
	for i, a := range c.Args {
		b := c.Args[1-i]
		var sum plan.Expr
		switch {
		// Infinity * (1 + 0) is not Infinity * 1 + Infinity * 0.
		case !isBounded(b):
			continue
		case c.Func.Name == "*" && s.isOther(b) && (!mayOverflow || s.isOwn(a)):
			sum = plan.Apply("*", s.groupSum(a, factor), exact(b))
		case c.Func.Name == "*" && !mayOverflow && isBounded(a) && s.isOwn(b) && s.isOwn(times(factor, b)) && !s.isOther(a):
			return s.groupSum(a, times(factor, b))
		case c.Func.Name != "*" && s.isOther(b) && s.isOwn(a):
			terms := make([]plan.Expr, 2)
			terms[i], terms[1-i] = s.groupSum(a, factor), plan.Apply("*", exact(b), exact(s.weightOfValues(a, factor)))
			sum = plan.Apply(c.Func.Name, terms...)
		default:
			continue
		}
		if mayOverflow {
			return s.failingAlike(c, i, sum)
		}
		return sum
	}
	return nil
}

// weightOfValues gives a partial group's sum of factor over the rows where e is not NULL.
func (s *split) weightOfValues(e, factor plan.Expr) plan.Expr {
	if factor == nil {
		return s.partOf(plan.CountOf(), unwidened(e))
	}
	return s.partSum(plan.Case(factor.Type(), plan.IsNull(e), plan.Null(factor.Type()), factor))
}

// failingAlike makes a sum raise the overflow that integer arithmetic would in some row of the group. If any row overflows,
// so does the one with the least or the greatest value of the target's operand, which is at place.
func (s *split) failingAlike(c *plan.Call, place int, sum plan.Expr) plan.Expr {
	at := func(extreme string) plan.Expr {
		args := slices.Clone(c.Args)
		args[place] = s.partOf(plan.Overload(extreme, args[place]), args[place])
		return c.WithArgs(args)
	}
	return plan.Case(sum.Type(), plan.IsNull(plan.Compare("=", at("min"), at("max"))), plan.Null(sum.Type()), sum)
}

// groupCount gives how many rows of a partial group have neither e nor factor NULL. It may be NULL for none.
// isSummed says that a sum of e raises its errors, so that the count need not.
func (s *split) groupCount(e, factor plan.Expr, isSummed bool) plan.Expr {
	e = unwidened(e)
	bigint := types.Int8.Type()
	unlessNull := func(value, count plan.Expr) plan.Expr {
		return plan.Case(bigint, plan.IsNull(value), plan.Int(types.Int8, 0), count)
	}
	if s.isOwn(e) && s.isOwn(times(factor, e)) {
		return s.partOf(plan.CountOf(), times(factor, e))
	}
	if c, ok := s.asCase(e); ok {
		return s.overArms(c, bigint, func(arm plan.Expr) plan.Expr { return s.groupCount(arm, factor, isSummed) })
	}
	if c, ok := s.asTerm(e); ok && isArithmetic(c) && (isSummed || !plan.CanFail(c)) {
		for i, a := range c.Args {
			if b := c.Args[1-i]; s.isOther(b) {
				return unlessNull(b, s.groupCount(a, factor, isSummed))
			} else if isBounded(c) && s.isOwn(b) && s.isOwn(times(factor, b)) {
				return s.groupCount(a, times(factor, b), isSummed)
			}
		}
	}
	if factor != nil {
		return unlessNull(s.above(e, true), s.partOf(plan.CountOf(), factor))
	}
	weight, _ := s.weight(nil)
	return unlessNull(s.above(e, true), weight)
}

func isExact(e plan.Expr) bool { return e.Type().OID.IsInteger() || e.Type().OID == types.Numeric }

func isArithmetic(c *plan.Call) bool {
	name := c.Func.Name
	return c.Func.Kind == builtin.Operator && c.Func.Remote == nil && (name == "+" || name == "-" || name == "*") &&
		len(c.Args) == 2 && lists.Every(c.Args, isExact)
}

// exact gives an integer or a numeric as a numeric.
func exact(e plan.Expr) plan.Expr {
	if e.Type().OID == types.Numeric {
		return e
	}
	return plan.Cast(e, types.Numeric.Type())
}

func bytesOf(integer plan.Expr) int { return int(integer.Type().OID.Info().Size) }

// unwidened strips the casts that give the same number in a larger type.
func unwidened(e plan.Expr) plan.Expr {
	c, ok := plan.AsForm(e, builtin.Cast)
	if !ok || !isExact(c) || !isExact(c.Args[0]) || c.Typ.Mod() >= 0 {
		return e
	}
	if from := c.Args[0]; c.Typ.OID == types.Numeric || from.Type().OID.IsInteger() && bytesOf(from) <= bytesOf(c) {
		return unwidened(from)
	}
	return e
}

// times multiplies in the smallest type that cannot overflow.
func times(factor, e plan.Expr) plan.Expr {
	if e = unwidened(e); factor == nil {
		return e
	}
	factor = unwidened(factor)
	for _, t := range []types.OID{types.Int4, types.Int8} {
		if factor.Type().OID.IsInteger() && e.Type().OID.IsInteger() && bytesOf(factor)+bytesOf(e) <= int(t.Info().Size) {
			return plan.Apply("*", plan.Cast(factor, t.Type()), plan.Cast(e, t.Type()))
		}
	}
	return plan.Apply("*", exact(factor), exact(e))
}

// isBounded reports whether e is an integer, or a numeric that is never infinite and has so few digits that its products
// are exact.
func isBounded(e plan.Expr) bool {
	const mostDigits = 1000
	if !isExact(e) || e.Type().OID.IsInteger() || e.Type().Mod() >= 0 {
		return isExact(e)
	}
	switch e := e.(type) {
	case *plan.Const:
		return len(e.Value.Str()) <= mostDigits && !strings.Contains(e.Value.Str(), "Infinity")
	case *plan.Call:
		if e.Func.Form == builtin.Case {
			return lists.Every(arms(e), isBounded)
		}
		isPlain := slices.Contains([]string{"+", "-", "*", "/", "abs", "cast", "coalesce", "nullif", "greatest", "least"}, e.Func.Name)
		return isPlain && e.Func.Remote == nil && lists.Every(e.Args, isBounded)
	}
	return false
}
