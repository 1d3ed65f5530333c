package plan

// LeadingRows recognizes a condition that keeps the first rows of a Window by one of its calls, as row_number() = 1 and
// rank() <= 10 do. It returns that call and the greatest value that passes, or else nil.
func LeadingRows(window *Window, condition Expr) (*WindowCall, int64) {
	c, ok := AsComparison(condition)
	if !ok {
		return nil, 0
	}
	bound, ok := c.Args[1].(*Const)
	if !ok || !bound.Typ.OID.IsInteger() || bound.Value.IsNull() {
		return nil, 0
	}
	most := bound.Value.Int()
	for i, call := range window.Calls {
		isNumbering := call.Func.Name == "row_number" || call.Func.Name == "rank"
		if isNumbering && c.Args[0] == Expr(call.Column) && (c.Func.Name == "<=" && most > 0 || c.Func.Name == "=" && most == 1) {
			return &window.Calls[i], most
		}
	}
	return nil, 0
}
