package textfn

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

func formatDefs() []fn.Def {
	return slices.Concat(
		fn.SafeEval(func(c *fn.Call, args []types.Value) (types.Value, error) { return concat(c, args, 0, "") }, "concat(any)"),
		fn.SafeEval(concatWithSeparator, "concat_ws(text,any)"),
		fn.Fallible(format, "format(text)", "format(text,any)"),
		fn.SafeEval(mapping(QuoteIdent), "quote_ident(text)"),
		fn.SafeEval(quoteValue, "quote_literal(text)", "quote_literal(anyelement)", "quote_nullable(text)", "quote_nullable(anyelement)"),
	)
}

func concat(c *fn.Call, args []types.Value, first int, separator string) (types.Value, error) {
	out, before := types.NewBuffer(), ""
	for i := first; i < len(args); i++ {
		if args[i].IsNull() {
			continue
		}
		out.Bytes = types.AppendText(append(out.Bytes, before...), c.Args[i], args[i], &c.Settings)
		before = separator
		if err := cmp.Or(c.Stopped(), c.MakeRoom(len(out.Bytes))); err != nil {
			return types.Null, err
		}
	}
	return types.NewStr(out.Finish()), nil
}

func concatWithSeparator(c *fn.Call, args []types.Value) (types.Value, error) {
	if args[0].IsNull() {
		return types.Null, nil
	}
	return concat(c, args, 1, args[0].Str())
}

func quoteValue(c *fn.Call, args []types.Value) (types.Value, error) {
	if args[0].IsNull() {
		return types.NewStr("NULL"), nil
	}
	return bounded(quoteLiteral(asText(c, args, 0)))
}

// A specifier is one %[position$][-][width]conversion of format(). Arguments count from 1, and 0 is the next one.
type specifier struct {
	position      int
	alignLeft     bool
	width         int
	widthIsArg    bool
	widthPosition int
	conversion    byte
}

// A formatter is one run of format(). After an error, its methods go on harmlessly.
type formatter struct {
	call *fn.Call
	args []types.Value
	rest string
	// used is the argument that was read last.
	used int
	err  error
}

func format(c *fn.Call, args []types.Value) (types.Value, error) {
	if args[0].IsNull() {
		return types.Null, nil
	}
	f := &formatter{call: c, args: args, rest: args[0].Str()}
	out := make([]byte, 0, 256)
	for f.err == nil {
		plain, rest, found := strings.Cut(f.rest, "%")
		out = append(out, plain...)
		f.rest = rest
		switch {
		case !found:
			return bounded(string(out))
		case f.accept("%"):
			out = append(out, '%')
		default:
			out = f.appendField(out, f.specifier())
		}
	}
	return types.Null, f.err
}

func (f *formatter) fail(code sqlerr.Code, message string) {
	if f.err == nil {
		f.err = sqlerr.New(code, "%s", message)
	}
}

func (f *formatter) accept(token string) (found bool) {
	f.rest, found = strings.CutPrefix(f.rest, token)
	return found
}

func (f *formatter) number() (n int, found bool) {
	if f.rest == "" || f.rest[0] < '0' || f.rest[0] > '9' {
		return 0, false
	}
	rest := strings.TrimLeft(f.rest, "0123456789")
	digits := f.rest[:len(f.rest)-len(rest)]
	n, _ = strconv.Atoi(digits)
	f.rest = rest
	if n > math.MaxInt32 {
		f.fail(sqlerr.NumericValueOutOfRange, "number is out of range")
	}
	return n, true
}

func (f *formatter) position(n int) int {
	if n == 0 {
		f.fail(sqlerr.InvalidParameterValue, "format specifies argument 0, but arguments are numbered from 1")
	}
	return n
}

func (f *formatter) specifier() (s specifier) {
	n, numbered := f.number()
	if numbered && !f.accept("$") {
		return specifier{width: n, conversion: f.conversion()}
	}
	if numbered {
		s.position = f.position(n)
	}
	for f.accept("-") {
		s.alignLeft = true
	}
	if s.widthIsArg = f.accept("*"); !s.widthIsArg {
		s.width, _ = f.number()
	} else if n, numbered = f.number(); numbered {
		if !f.accept("$") {
			f.fail(sqlerr.InvalidParameterValue, `width argument position must be ended by "$"`)
		}
		s.widthPosition = f.position(n)
	}
	s.conversion = f.conversion()
	return s
}

func (f *formatter) conversion() byte {
	for _, letter := range [...]string{"s", "I", "L"} {
		if f.accept(letter) {
			return letter[0]
		}
	}
	f.fail(sqlerr.InvalidParameterValue, "a format() type specifier must end in s, I or L")
	return 's'
}

func (f *formatter) argument(position int) (text string, null bool) {
	f.used++
	if position > 0 {
		f.used = position
	}
	if f.used >= len(f.args) {
		f.fail(sqlerr.InvalidParameterValue, "too few arguments for format()")
	}
	if f.err != nil || f.args[f.used].IsNull() {
		return "", true
	}
	return types.Format(f.call.Args[f.used], f.args[f.used], &f.call.Settings), false
}

func (f *formatter) width(s specifier) int {
	if !s.widthIsArg {
		return s.width
	}
	text, null := f.argument(s.widthPosition)
	if null {
		return 0
	}
	var width types.Value
	width, f.err = types.Parse(types.Int4.Type(), text, &f.call.Settings)
	if width.Int() == math.MinInt32 {
		f.fail(sqlerr.NumericValueOutOfRange, "number is out of range")
	}
	return int(width.Int())
}

func (f *formatter) appendField(out []byte, s specifier) []byte {
	width := f.width(s)
	text, null := f.argument(s.position)
	switch {
	case s.conversion == 'I' && null:
		f.fail(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
	case s.conversion == 'I':
		text = QuoteIdent(text)
	case s.conversion == 'L' && null:
		text = "NULL"
	case s.conversion == 'L':
		text = quoteLiteral(text)
	}
	blanks := max(max(width, -width)-utf8.RuneCountInString(text), 0)
	if f.err == nil {
		f.err = cmp.Or(f.call.Stopped(), f.call.MakeRoom(len(out)+len(text)+blanks))
	}
	switch {
	case f.err != nil:
		return out
	case s.alignLeft || width < 0:
		return append(append(out, text...), strings.Repeat(" ", blanks)...)
	}
	return append(append(out, strings.Repeat(" ", blanks)...), text...)
}
