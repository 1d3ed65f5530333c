package jsonfn

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/builtin/timefn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/jsonb"
	"github.com/pgweave/pgweave/pg/types/numeric"
	"github.com/pgweave/pgweave/pg/types/size"
)

func convertDefs() []fn.Def {
	return []fn.Def{
		{Sig: "array_to_json(anyarray)", Safe: true, Eval: asJSON.convert},
		{Sig: "array_to_json(anyarray,bool)", Safe: true, Eval: asJSON.convert},
		{Sig: "row_to_json(record)", Safe: true, Eval: asJSON.convert},
		{Sig: "row_to_json(record,bool)", Safe: true, Eval: asJSON.convert},
		{Sig: "jsonb_pretty(jsonb)", Safe: true, Eval: func(c *fn.Call, args []types.Value) (types.Value, error) {
			return layout{comma: ",", colon: ": ", indent: "    "}.write(c, docOf(args[0]))
		}},
	}
}

// finish converts JSON text to a value of the type: unchanged for json, and in canonical form for jsonb.
func (f flavor) finish(c *fn.Call, text string) (types.Value, error) {
	if err := size.Bytes(len(text)); err != nil || f == asJSON {
		return types.NewStr(text), err
	}
	// The text, the parser's output and its list of members.
	const copies = 2 * fn.Copies
	if err := c.Borrow(copies * len(text)); err != nil {
		return types.Null, err
	}
	d, err := jsonb.ParseUntil(text, c.Stopped)
	return asDoc(d), err
}

func (f flavor) convert(c *fn.Call, args []types.Value) (types.Value, error) {
	comma := ","
	if len(args) > 1 && args[1].Bool() {
		comma = ",\n "
	}
	if f == asJSONB {
		comma = ", "
	}
	b := types.NewBuffer()
	b.Bytes = appendSeparated(b.Bytes, c.Args[0].OID, args[0], &c.Settings, comma)
	return f.finish(c, b.Finish())
}

func appendValue(dst []byte, t types.OID, v types.Value, s *types.Settings) []byte {
	return appendSeparated(dst, t, v, s, ",")
}

// appendSeparated writes any value as json, with comma between its outermost parts.
func appendSeparated(dst []byte, t types.OID, v types.Value, s *types.Settings, comma string) []byte {
	switch {
	case v.IsNull():
		return append(dst, jsonb.Null...)
	case t == types.JSON || t == types.JSONB:
		return append(dst, v.Str()...)
	case t.IsInteger():
		return strconv.AppendInt(dst, v.Int(), 10)
	case t.IsArray():
		return types.AppendNested(dst, v, s, "[]", comma, func(dst []byte, elem types.Value) []byte {
			return appendValue(dst, t.Elem(), elem, s)
		})
	case t.IsRecord():
		dst = append(dst, '{')
		for i, field := range v.Fields() {
			if i > 0 {
				dst = append(dst, comma...)
			}
			dst = appendValue(append(jsonb.AppendString(dst, field.Name), ':'), field.OID, field.Value, s)
		}
		return append(dst, '}')
	}
	text := scalarText(t, v, s)
	if t == types.Bool || (t.IsFloat() || t == types.Numeric) && numeric.IsFinite(text) {
		return append(dst, text...)
	}
	return jsonb.AppendString(dst, text)
}

// scalarText is a value's own text, but with booleans spelt out and timestamps as XML Schema has them.
func scalarText(t types.OID, v types.Value, s *types.Settings) string {
	if t == types.Bool {
		return strconv.FormatBool(v.Bool())
	}
	if t.IsCalendar() {
		return timefn.XSD(t, types.Format(t.Type(), v, &types.Settings{Zone: s.Zone}))
	}
	return types.Format(t.Type(), v, s)
}

func (f flavor) stripNulls(c *fn.Call, args []types.Value) (types.Value, error) {
	d, l := docOf(args[0]), layout{comma: ", ", colon: ": ", stripsNulls: true}
	if err := f.checkEscapes(d); err != nil {
		return types.Null, err
	}
	if f == asJSON {
		l.comma, l.colon = ",", ":"
	}
	return l.write(c, d)
}

// A layout is a way to write a document out again. With an indent, each part gets a line.
type layout struct {
	comma, colon, indent string
	stripsNulls          bool
}

func (l layout) write(c *fn.Call, d jsonb.Doc) (types.Value, error) {
	var out []byte
	// open has the opening bracket of each container that has not ended, and key is that of the member whose value is next.
	var open []jsonb.Doc
	var key jsonb.Doc
	isFirstPart := true
	for token := range d.Tokens {
		depth := len(open)
		switch {
		case token.IsCloser():
			out, open, isFirstPart = append(l.newLine(out, depth-1), token...), open[:depth-1], false
		case depth > 0 && open[depth-1] == "{" && key == "":
			key = token
		case key != "" && l.stripsNulls && token == jsonb.Null:
			key = ""
		default:
			if !isFirstPart {
				out = append(out, l.comma...)
			}
			if depth > 0 {
				out = l.newLine(out, depth)
			}
			if key != "" {
				out = append(appendToken(out, key), l.colon...)
			}
			out, key, isFirstPart = appendToken(out, token), "", !token.IsScalar()
			if isFirstPart {
				open = append(open, token)
			}
		}
		if err := cmp.Or(c.Stopped(), c.MakeRoom(len(out))); err != nil {
			return types.Null, err
		}
	}
	return types.NewStr(string(out)), nil
}

func appendToken(dst []byte, token jsonb.Doc) []byte {
	if token.Kind() == jsonb.KindString {
		return jsonb.AppendString(dst, token.Text())
	}
	return append(dst, token...)
}

func (l layout) newLine(dst []byte, depth int) []byte {
	if l.indent == "" {
		return dst
	}
	return append(append(dst, '\n'), strings.Repeat(l.indent, depth)...)
}
