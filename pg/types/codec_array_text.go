package types

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/size"
)

// AppendBounds writes dimensions as in [1:2][0:3].
func AppendBounds(dst []byte, dims []Dim) []byte {
	for _, d := range dims {
		dst = fmt.Appendf(dst, "[%d:%d]", d.Lower, d.Lower+d.Len-1)
	}
	return dst
}

// AppendNested writes an array's elements with a pair of brackets around each dimension. The items of the outermost
// dimension are separated by comma, and those of inner dimensions by its first byte only.
func AppendNested(dst []byte, array Value, s *Settings, brackets, comma string, appendElem func(dst []byte, elem Value) []byte) []byte {
	dims, elems := array.openArray(make([]Dim, 0, 1))
	var appendList func(dims []Dim, comma string)
	appendList = func(dims []Dim, comma string) {
		dst = append(dst, brackets[0])
		for i := 0; len(dims) > 0 && i < dims[0].Len && s.Stopped() == nil; i++ {
			if i > 0 {
				dst = append(dst, comma...)
			}
			if len(dims) > 1 {
				appendList(dims[1:], comma[:1])
			} else {
				dst = appendElem(dst, elems.value())
			}
		}
		dst = append(dst, brackets[1])
	}
	appendList(dims, comma)
	return dst
}

var elemEscaper = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

func appendArrayText(dst []byte, t Type, v Value, s *Settings) []byte {
	dims, elemType := v.Dims(), t.Elem()
	if slices.ContainsFunc(dims, func(d Dim) bool { return d.Lower != 1 }) {
		dst = append(AppendBounds(dst, dims), '=')
	}
	delimiter := elemType.OID.delimiter()
	special := `"\{}` + delimiter + memberSpace
	return AppendNested(dst, v, s, "{}", delimiter, func(dst []byte, elem Value) []byte {
		if elem.IsNull() {
			return append(dst, "NULL"...)
		}
		text := Format(elemType, elem, s)
		if text == "" || strings.EqualFold(text, "NULL") || strings.ContainsAny(text, special) {
			text = `"` + elemEscaper.Replace(text) + `"`
		}
		return append(dst, text...)
	})
}

// An arrayReader reads the text of one array.
type arrayReader struct {
	text, rest string
	delimiter  string
	parseElem  func(text string) (Value, error)

	elems ArrayBuilder
	// lengths has each dimension's length, or -1 until a list of that depth has ended.
	lengths []int
	// rankKnown is set once bounds or an element have shown how deep the braces go.
	rankKnown bool
	hasBounds bool
}

func parseArray(t Type, text string, s *Settings) (Value, error) { return readArray(t, text, s, Parse) }

func readArray(t Type, text string, s *Settings, parse func(Type, string, *Settings) (Value, error)) (Value, error) {
	elemType := t.Elem()
	r := &arrayReader{text: text, rest: text, delimiter: elemType.OID.delimiter()}
	r.parseElem = func(text string) (Value, error) {
		if err := cmp.Or(s.Stopped(), size.Growth(len(r.text), r.elems.Size())); err != nil {
			return Null, err
		}
		return parse(elemType, text, s)
	}
	dims, err := r.bounds()
	switch {
	case err != nil:
		return Null, err
	case !r.hasBounds && !r.accept("{"):
		return Null, r.malformed(`Array value must start with "{" or dimension information.`)
	case r.hasBounds && !r.accept("="):
		return Null, r.malformed(`Missing "=" after array dimensions.`)
	case r.hasBounds && !r.accept("{"):
		return Null, r.malformed(`Array contents must start with "{".`)
	}
	if err := r.list(0); err != nil {
		return Null, err
	}
	if strings.TrimLeft(r.rest, memberSpace) != "" {
		return Null, r.malformed("Junk after closing right brace.")
	}
	for _, length := range r.lengths[len(dims):] {
		dims = append(dims, Dim{Lower: 1, Len: length})
	}
	return r.elems.Array(dims), nil
}

func (r *arrayReader) malformed(detail string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%s"`, r.text).WithDetail("%s", detail)
}

func (r *arrayReader) unexpected(character string) error {
	return r.malformed(`Unexpected "` + character + `" character.`)
}

func (r *arrayReader) ragged() error {
	if r.hasBounds {
		return r.malformed("Specified array dimensions do not match array contents.")
	}
	return r.malformed("Multidimensional arrays must have sub-arrays with matching dimensions.")
}

func (r *arrayReader) accept(token string) (found bool) {
	r.rest, found = strings.CutPrefix(strings.TrimLeft(r.rest, memberSpace), token)
	return found
}

func (r *arrayReader) bounds() (dims []Dim, err error) {
	for r.accept("[") {
		if len(dims) == MaxDims {
			return nil, errTooManyDims
		}
		d, err := r.dimension()
		if err != nil {
			return nil, err
		}
		dims, r.lengths, r.rankKnown, r.hasBounds = append(dims, d), append(r.lengths, d.Len), true, true
	}
	return dims, nil
}

// dimension reads from after an opening bracket to after its closing one.
func (r *arrayReader) dimension() (Dim, error) {
	lower := 1
	upper, err := r.bound(`"[" must introduce explicitly-specified array dimensions.`)
	if rest, both := strings.CutPrefix(r.rest, ":"); both && err == nil {
		lower, r.rest = upper, rest
		upper, err = r.bound("Missing array dimension value.")
	}
	rest, closed := strings.CutPrefix(r.rest, "]")
	r.rest = rest
	switch {
	case err != nil:
		return Dim{}, err
	case !closed:
		return Dim{}, r.malformed(`Missing "]" after array dimensions.`)
	case upper < lower:
		return Dim{}, sqlerr.New(sqlerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
	case upper == math.MaxInt32:
		return Dim{}, sqlerr.New(sqlerr.ProgramLimitExceeded, "array upper bound is too large: %d", upper)
	}
	return Dim{Lower: lower, Len: upper - lower + 1}, nil
}

func (r *arrayReader) bound(missing string) (int, error) {
	number := leadingDecimal.FindString(r.rest)
	r.rest = r.rest[len(number):]
	switch n, err := strconv.ParseInt(number, 10, 32); {
	case number == "":
		return 0, r.malformed(missing)
	case err != nil:
		return 0, sqlerr.New(sqlerr.ProgramLimitExceeded, "array bound is out of integer range")
	default:
		return int(n), nil
	}
}

// list reads from after an opening brace to after its closing one.
func (r *arrayReader) list(depth int) error {
	switch {
	case depth == MaxDims:
		return errTooManyDims
	case depth == len(r.lengths) && r.rankKnown:
		return r.ragged()
	case depth == len(r.lengths):
		r.lengths = append(r.lengths, -1)
	}
	count := 0
	for ; !r.accept("}"); count++ {
		var err error
		switch {
		case count > 0 && !r.accept(r.delimiter):
			_, _, err = r.elementText()
			err = cmp.Or(err, r.malformed("Unexpected array element."))
		case r.accept("{"):
			err = r.list(depth + 1)
		default:
			err = r.element(depth)
		}
		if err != nil {
			return err
		}
	}
	if r.lengths[depth] >= 0 && r.lengths[depth] != count {
		return r.ragged()
	}
	r.lengths[depth] = count
	return nil
}

func (r *arrayReader) element(depth int) error {
	text, literal, err := r.elementText()
	elem := Null
	if err == nil && (literal || !strings.EqualFold(text, "NULL")) {
		elem, err = r.parseElem(text)
	}
	switch {
	case err != nil:
		return err
	case depth != len(r.lengths)-1:
		return r.ragged()
	}
	r.elems.Append(elem)
	r.rankKnown = true
	return nil
}

const badlyQuoted = "Incorrectly quoted array element."

// elementText reads an element. It is literal if quotes or backslashes keep it from meaning NULL.
func (r *arrayReader) elementText() (text string, literal bool, err error) {
	quoted := r.accept(`"`)
	var out []byte
	kept := 0 // the length of out without its trailing white space
	for i := 0; i < len(r.rest); i++ {
		switch b := r.rest[i]; {
		case b == '\\' && i+1 < len(r.rest):
			i++
			out = append(out, r.rest[i])
			kept, literal = len(out), true
		case quoted && b == '"':
			r.rest = strings.TrimLeft(r.rest[i+1:], memberSpace)
			return string(out), true, r.checkAfterQuote()
		case b == '"':
			return "", false, r.malformed(badlyQuoted)
		case !quoted && (b == r.delimiter[0] || b == '{' || b == '}'):
			r.rest = r.rest[i:]
			if kept == 0 || b == '{' {
				return "", false, r.unexpected(r.rest[:1])
			}
			return string(out[:kept]), literal, nil
		default:
			out = append(out, b)
			if strings.IndexByte(memberSpace, b) < 0 {
				kept = len(out)
			}
		}
	}
	return "", false, r.malformed(unexpectedEnd)
}

func (r *arrayReader) checkAfterQuote() error {
	switch {
	case r.rest == "":
		return r.malformed(unexpectedEnd)
	case !strings.Contains("{}"+r.delimiter, r.rest[:1]):
		return r.malformed(badlyQuoted)
	}
	return nil
}
