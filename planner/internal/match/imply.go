package match

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// classes holds the equivalence classes that conditions such as a = b create. It maps each column to its class's
// representative.
type classes map[*plan.Column]plan.Expr

// sameColumns recognizes a = b between two columns of a type whose equal values are identical, so that either column
// can replace the other.
func sameColumns(condition plan.Expr) (a, b *plan.Column, ok bool) {
	c, ok := plan.AsComparison(condition)
	if !ok || !c.Func.IsEquality() {
		return nil, nil, false
	}
	a, _ = plan.Unwidened(c.Args[0]).(*plan.Column)
	b, _ = plan.Unwidened(c.Args[1]).(*plan.Column)
	return a, b, a != nil && b != nil && a != b && a.Typ == b.Typ && types.EqualIsSame(a.Typ)
}

func classesOf(conditions []plan.Expr) classes {
	cs := classes{}
	for _, condition := range conditions {
		if a, b, ok := sameColumns(condition); ok {
			kept, merged := cs.unify(a), cs.unify(b)
			for column, first := range cs {
				if first == merged {
					cs[column] = kept
				}
			}
			cs[a], cs[b] = kept, kept
		}
	}
	return cs
}

func (cs classes) unify(e plan.Expr) plan.Expr { return plan.Substitute(e, cs) }

// alike is like plan.Equal, except that a < b matches b > a, and that functions which the binder creates anew for each
// use are compared by what they do and not by pointer.
func alike(a, b plan.Expr) bool {
	x, isCall := a.(*plan.Call)
	y, bothCalls := b.(*plan.Call)
	if !isCall || !bothCalls {
		return plan.Equal(a, b)
	}
	if x.Typ != y.Typ {
		return false
	}
	isSameFunc := x.Func == y.Func || x.Func.Form != builtin.NoForm && x.Func.Form == y.Func.Form && x.Func.Op == y.Func.Op ||
		x.Func.Name == builtin.FromFormat && y.Func.Name == builtin.FromFormat
	if isSameFunc && slices.EqualFunc(x.Args, y.Args, alike) {
		return true
	}
	if !x.Func.IsComparison() {
		return false
	}
	commuted := plan.Commute(x)
	return commuted != nil && commuted.Func == y.Func && slices.EqualFunc(commuted.Args, y.Args, alike)
}

func hasAlike(list []plan.Expr, e plan.Expr) bool {
	return slices.ContainsFunc(list, func(other plan.Expr) bool { return alike(other, e) })
}

// follows reports whether wanted is provably TRUE for every row in which all the known conditions are.
func follows(env *fn.Env, known []plan.Expr, wanted plan.Expr) bool {
	if isStopped(env) {
		return false
	}
	cs := classesOf(known)
	if a, b, ok := sameColumns(wanted); ok && cs[a] != nil && cs[a] == cs[b] {
		return true
	}
	return slices.ContainsFunc(known, func(k plan.Expr) bool { return implies(env, cs.unify(k), cs.unify(wanted)) })
}

func implies(env *fn.Env, known, wanted plan.Expr) bool {
	if isStopped(env) {
		return false
	} else if alike(known, wanted) {
		return true
	}
	k, isCall := known.(*plan.Call)
	w, bothCalls := wanted.(*plan.Call)
	from := func(part plan.Expr) bool { return implies(env, part, wanted) }
	to := func(part plan.Expr) bool { return implies(env, known, part) }
	switch {
	case isCall && k.Func.Form == builtin.Or:
		return lists.Every(k.Args, from)
	case bothCalls && w.Func.Form == builtin.And:
		return lists.Every(w.Args, to)
	case bothCalls && w.Func.Form == builtin.Or && slices.ContainsFunc(w.Args, to):
		return true
	case !isCall || !bothCalls:
		return false
	case k.Func.Form == builtin.And:
		return slices.ContainsFunc(k.Args, from)
	}
	if isNull, ok := plan.AsForm(firstArg(w), builtin.IsNull); ok && w.Func.Form == builtin.Not {
		column, _ := isNull.Args[0].(*plan.Column)
		return column != nil && (plan.Propagates(k)[column] || k.Func.Form == builtin.In && plan.Propagates(k.Args[0])[column])
	}
	given, isBound := constTestOf(k)
	if !isBound {
		return false
	}
	if w.Func.Form == builtin.Not {
		excluded, ok := constTestOf(w.Args[0])
		return ok && excluded.op == "=" && alike(given.subject, excluded.subject) &&
			lists.Every(excluded.values, func(v plan.Expr) bool { return given.implies(env, "<>", v) })
	}
	needed, ok := constTestOf(w)
	switch {
	case !ok || !alike(given.subject, needed.subject):
		return false
	case needed.op == "=":
		return given.op == "=" && lists.Every(given.values, func(v plan.Expr) bool {
			return slices.ContainsFunc(needed.values, func(allowed plan.Expr) bool { return holds(env, v, "=", allowed) })
		})
	}
	return given.implies(env, needed.op, needed.values[0])
}

func firstArg(c *plan.Call) plan.Expr {
	if len(c.Args) == 0 {
		return nil
	}
	return c.Args[0]
}

// A constTest compares an expression with a constant. With "=" it may have several constants, as IN does.
type constTest struct {
	subject plan.Expr
	op      string
	values  []plan.Expr
}

func constTestOf(e plan.Expr) (constTest, bool) {
	c, ok := e.(*plan.Call)
	if !ok || len(c.Args) < 2 || !plan.AllConst(c.Args[1:]) || c.Func.Volatility != builtin.Immutable {
		return constTest{}, false
	}
	if c.Func.Form == builtin.In {
		return constTest{c.Args[0], "=", c.Args[1:]}, c.Func.Op.IsEquality()
	}
	return constTest{c.Args[0], c.Func.Name, c.Args[1:]}, c.Func.IsComparison()
}

// implies reports whether every value that passes t also satisfies "value op bound". op must not be "=".
func (t constTest) implies(env *fn.Env, op string, bound plan.Expr) bool {
	if t.op == "=" {
		return lists.Every(t.values, func(v plan.Expr) bool { return holds(env, v, op, bound) })
	}
	side := t.op[:1]
	switch {
	case t.op == "<>" || op != "<>" && op[:1] != side:
		return false
	case t.op == side || op == side+"=":
		return holds(env, t.values[0], side+"=", bound)
	}
	return holds(env, t.values[0], side, bound)
}

// holds reports whether "a op b" is TRUE for two constants. It returns false if the comparison depends on the time
// zone, or if there is no such operator.
func holds(env *fn.Env, a plan.Expr, op string, b plan.Expr) bool {
	if isStopped(env) {
		return false
	}
	f := plan.Overload(op, a, b)
	if f == nil || f.Volatility != builtin.Immutable || !f.Implemented() {
		return false
	}
	v, err := plan.Eval(env, plan.Predicate(f, a, b), nil)
	return err == nil && v.Bool()
}
