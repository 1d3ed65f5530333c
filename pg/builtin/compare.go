package builtin

import (
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

var comparisons = map[string]func(order int) bool{
	"=":  func(o int) bool { return o == 0 },
	"<>": func(o int) bool { return o != 0 },
	"<":  func(o int) bool { return o < 0 },
	"<=": func(o int) bool { return o <= 0 },
	">":  func(o int) bool { return o > 0 },
	">=": func(o int) bool { return o >= 0 },
}

// comparison implements a comparison operator whose operands have the same representation, such as int4 and int8. For
// any other pair it returns an empty Def.
func comparison(f *Func) fn.Def {
	left, right := f.Args[0], f.Args[1]
	alike := left == right && (left.Ordered() || isOrderedPlaceholder(left)) ||
		left.IsInteger() && right.IsInteger() || left.IsFloat() && right.IsFloat() || left.IsText() && right.IsText()
	if !alike {
		return fn.Def{}
	}
	holds := comparisons[f.Name]
	d := fn.Def{Safe: true, Eval: func(c *fn.Call, args []types.Value) (types.Value, error) {
		return types.NewBool(holds(c.Compare(c.Args[0], args[0], args[1]))), nil
	}}
	if left == types.Numeric {
		d.Short = fn.Always(func(a, b numeric.Short) (numeric.Short, bool) {
			order, ok := a.Compare(b)
			return numeric.Scaled(types.NewBool(holds(order)).Int(), 0), ok
		})
	}
	return d
}

func isOrderedPlaceholder(t types.OID) bool {
	return t == types.AnyArray || t == types.AnyEnum || t == types.AnyRange || t == types.AnyMultirange
}

// Comparison finds the operator, such as "=" or "<", between two values of one Ordered type.
func Comparison(name string, t types.OID) *Func {
	switch {
	case t.IsArray() && t != types.OIDVector:
		t = types.AnyArray
	case t == types.Varchar || t == types.NodeTree:
		t = types.Text
	case t.IsOIDAlias():
		t = types.ObjectID
	case t == types.Cidr:
		t = types.Inet
	case t.IsEnum():
		t = types.AnyEnum
	case t.IsComposite():
		t = types.Record
	case t.IsRange():
		t = types.AnyRange
	case t.IsMultirange():
		t = types.AnyMultirange
	}
	return Find(name, t, t)
}
