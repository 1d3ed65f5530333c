package fn

import (
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// Signature formats a name and argument types in the form of Def.Sig.
func Signature(name string, args ...types.OID) string {
	return name + "(" + lists.Join(args, ",", func(a types.OID) string { return a.Info().Name }) + ")"
}

// Overloads makes a copy of d for each signature.
func Overloads(d Def, sigs ...string) []Def {
	return lists.Map(sigs, func(sig string) Def {
		d.Sig = sig
		return d
	})
}

// Fallible makes a Def for each signature, all with one implementation that can fail.
func Fallible(eval Eval, sigs ...string) []Def { return Overloads(Def{Eval: eval}, sigs...) }

// Safe makes a Def for each signature, all with one implementation that cannot fail.
func Safe(compute func(c *Call, args []types.Value) types.Value, sigs ...string) []Def {
	return SafeEval(func(c *Call, args []types.Value) (types.Value, error) { return compute(c, args), nil }, sigs...)
}

// SafeEval is Safe for an implementation in the form of an Eval.
func SafeEval(eval Eval, sigs ...string) []Def {
	return Overloads(Def{Safe: true, Eval: eval}, sigs...)
}

// Always makes a Def.Short that is the same for every call.
func Always(op numeric.Operation) func(*Call) numeric.Operation {
	return func(*Call) numeric.Operation { return op }
}
