package plan

import "github.com/pgweave/pgweave/pg/types"

// IsFixed reports whether e is a constant or a parameter, and so has one value throughout a run.
func IsFixed(e Expr) bool {
	_, isParam := e.(*Param)
	return isParam || IsConst(e)
}

// Arguments are the values of a query's parameters.
type Arguments []types.Value

// Constant gives a parameter's value as a constant, and any other expression as it is.
func (a Arguments) Constant(e Expr) Expr {
	if p, ok := e.(*Param); ok {
		return &Const{Value: a[p.Index], Typ: p.Typ}
	}
	return e
}

// Fill copies a plan with constants in place of its parameters, outside its Remotes.
func (a Arguments) Fill(n Node) Node {
	return Mapper{Input: a.Fill, Expr: func(e Expr) Expr { return MapExpr(e, a.Constant, a.Fill) }}.Apply(n)
}

// A Prepared is a Remote's query as a statement that its source can keep.
type Prepared struct {
	SQL string
	// Arguments has one row.
	Arguments *types.Batch
}
