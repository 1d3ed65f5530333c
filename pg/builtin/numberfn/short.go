package numberfn

import (
	"strings"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

type short = numeric.Short

// shortOperations has the Def.Short of the functions of numerics, under their signatures.
var shortOperations = map[string]numeric.Operation{
	"+(numeric,numeric)":                      short.Add,
	"-(numeric,numeric)":                      short.Sub,
	"*(numeric,numeric)":                      short.Mul,
	"/(numeric,numeric)":                      short.Div,
	"div(numeric,numeric)":                    short.Quo,
	"%(numeric,numeric) mod(numeric,numeric)": short.Mod,
	"-(numeric)":                              func(a, _ short) (short, bool) { return a.Neg(), true },
	"@(numeric) abs(numeric)":                 func(a, _ short) (short, bool) { return a.Abs(), true },
	"sqrt(numeric)":                           func(a, _ short) (short, bool) { return a.Sqrt() },
	"round(numeric)":                          func(a, _ short) (short, bool) { return a.Round(0) },
	"trunc(numeric)":                          func(a, _ short) (short, bool) { return a.Trunc(0) },
	"floor(numeric)":                          func(a, _ short) (short, bool) { return a.Floor() },
	"ceil(numeric) ceiling(numeric)": func(a, _ short) (short, bool) {
		floor, ok := a.Neg().Floor()
		return floor.Neg(), ok
	},
	"round(numeric,int4)": func(a, b short) (short, bool) {
		scale, _ := b.Word()
		return a.Round(int(scale))
	},
	"trunc(numeric,int4)": func(a, b short) (short, bool) {
		scale, _ := b.Word()
		return a.Trunc(int(scale))
	},
}

func withShortOperations(defs []fn.Def) []fn.Def {
	for sigs, op := range shortOperations {
		for sig := range strings.FieldsSeq(sigs) {
			for i := range defs {
				if defs[i].Sig == sig {
					defs[i].Short = fn.Always(op)
				}
			}
		}
	}
	return defs
}
