package bind

import (
	"cmp"
	"context"
	"regexp"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

func (b *binder) constant(n *pg.A_Const) (plan.Expr, error) {
	if number, ok := b.scope.Lifted[n]; ok {
		return b.param(&pg.ParamRef{Number: number, Location: n.Location})
	}
	switch c := n.Val.(type) {
	case *pg.A_Const_Ival:
		return plan.Int(types.Int4, int64(c.Ival.Ival)), nil
	case *pg.A_Const_Fval:
		return b.number(c.Fval.Fval, n.Location)
	case *pg.A_Const_Boolval:
		return plan.Bool(c.Boolval.Boolval), nil
	case *pg.A_Const_Sval:
		return untyped(c.Sval.Sval), nil
	case *pg.A_Const_Bsval:
		return b.bitString(c.Bsval.Bsval, n.Location)
	}
	return plan.Null(types.Unknown.Type()), nil
}

func untyped(text string) *plan.Const {
	return &plan.Const{Value: types.NewStr(text), Typ: types.Unknown.Type()}
}

// bitString reads B'101' or X'1F', which the parser gives with its letter first.
func (b *binder) bitString(text string, at int32) (plan.Expr, error) {
	bits, err := b.literal(untyped(text), types.Bit.Type())
	if err != nil {
		return nil, locate(err, at)
	}
	return bits, nil
}

// number gives a literal the narrowest of integer, bigint and numeric that holds it.
func (b *binder) number(text string, at int32) (plan.Expr, error) {
	base := 10
	if strings.ContainsAny(text, "xXoObB") {
		base = 0
	}
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), base, 64)
	switch {
	case err == nil && n == int64(int32(n)):
		return plan.Int(types.Int4, n), nil
	case err == nil:
		return plan.Int(types.Int8, n), nil
	}
	parsed, err := b.literal(untyped(text), types.Numeric.Type())
	if err != nil {
		return nil, locate(err, at)
	}
	return parsed, nil
}

var clockWords = regexp.MustCompile(`(?i)now|today|tomorrow|yesterday`)

// ReadsClock reports whether the value of a literal may depend on when it is read.
func ReadsClock(t types.OID, text string) bool {
	return t == types.Timetz || !t.IsText() && !t.IsInteger() && clockWords.MatchString(text)
}

// literal reads an untyped constant. The result has no modifier.
func (b *binder) literal(c *plan.Const, t types.Type) (*plan.Const, error) {
	typed := plan.Null(t.OID.Type())
	if c.Value.IsNull() {
		return typed, nil
	}
	b.readsClock = b.readsClock || ReadsClock(t.OID, c.Value.Str())
	var err error
	typed.Value, err = ParseValue(b.ctx, t, c.Value.Str(), b.scope.Settings)
	return typed, err
}

// ParseValue is types.Parse for a client's text, which may be long. It stops when ctx ends.
func ParseValue(ctx context.Context, t types.Type, text string, settings *types.Settings) (types.Value, error) {
	const longText = 16 << 10
	if len(text) < longText {
		return types.Parse(t, text, settings)
	}
	stoppable := *cmp.Or(settings, &types.Settings{})
	stoppable.Until = ctx
	v, err := types.Parse(t, text, &stoppable)
	return v, cmp.Or(context.Cause(ctx), err)
}

// valueFunctions has the functions behind CURRENT_USER and its like.
var valueFunctions = map[string]string{
	"current_role": "current_user", "current_user": "current_user", "user": "current_user", "session_user": "session_user",
	"current_catalog": "current_database", "current_schema": "current_schema",
}

// clocks has the types to which CURRENT_DATE and its like cast now().
var clocks = map[string]types.OID{
	"current_date": types.Date, "current_time": types.Timetz, "current_timestamp": types.Timestamptz,
	"localtime": types.Time, "localtimestamp": types.Timestamp,
}

func valueFunctionName(n *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(n.Op.String(), "SVFOP_"), "_N"))
}

func (b *binder) valueFunction(n *pg.SQLValueFunction) (plan.Expr, error) {
	name := valueFunctionName(n)
	if function, ok := valueFunctions[name]; ok {
		return builtinCall(function, types.Name.Type(), nil)
	}
	now, err := builtinCall("now", types.Timestamptz.Type(), nil)
	if err != nil {
		return nil, err
	}
	return b.convert(value{expr: now}, clocks[name].WithMod(min(n.Typmod, types.MaxSecondDigits)))
}
