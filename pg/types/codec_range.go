package types

import (
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/size"
)

const emptyRangeText = "empty"

func init() {
	for _, f := range RangeFamilies {
		codecs[f.Range] = &codec{
			parse: func(_ Type, text string, s *Settings) (Value, error) {
				r, err := f.parseRange(text, s)
				return NewRange(r), err
			},
			parseBinary: func(_ Type, b []byte) (Value, error) {
				r, err := f.parseRangeBinary(b)
				return NewRange(r), err
			},
			appendText:   func(dst []byte, _ Type, v Value, s *Settings) []byte { return f.appendRangeText(dst, v.Range(), s) },
			appendBinary: f.appendRangeBinary, appendKey: unstopped.appendRangeKey,
		}
		codecs[f.Multirange] = &codec{
			parse: f.parseMultirange, parseBinary: unstopped.parseMultirangeBinary,
			appendText: f.appendMultirangeText, appendBinary: f.appendMultirangeBinary, appendKey: unstopped.appendRangeKey,
		}
	}
}

func malformedRange(kind, text, detail string) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed %s literal: "%s"`, kind, text).WithDetail("%s", detail)
}

func cutEmptyWord(text string) (rest string, found bool) {
	if len(text) < len(emptyRangeText) || !strings.EqualFold(text[:len(emptyRangeText)], emptyRangeText) {
		return text, false
	}
	return text[len(emptyRangeText):], true
}

const unexpectedEnd = "Unexpected end of input."

func (f RangeFamily) parseRange(text string, s *Settings) (Range, error) {
	malformed := func(detail string) (Range, error) { return Range{}, malformedRange("range", text, detail) }
	start, empty := cutEmptyWord(strings.TrimLeft(text, memberSpace))
	switch {
	case empty && strings.TrimLeft(start, memberSpace) != "":
		return malformed(`Junk after "empty" key word.`)
	case empty:
		return Range{Empty: true}, nil
	case start == "" || start[0] != '[' && start[0] != '(':
		return malformed("Missing left parenthesis or bracket.")
	}
	lowerText, comma, ok := cutQuoted(start[1:], ",)]")
	if !ok {
		return malformed(unexpectedEnd)
	}
	if comma[0] != ',' {
		return malformed("Missing comma after lower bound.")
	}
	upperText, end, ok := cutQuoted(comma[1:], ",)]")
	switch {
	case !ok:
		return malformed(unexpectedEnd)
	case end[0] == ',':
		return malformed("Too many commas.")
	case strings.TrimLeft(end[1:], memberSpace) != "":
		return malformed("Junk after right parenthesis or bracket.")
	}
	lower, upper := Bound{Inclusive: start[0] == '['}, Bound{Inclusive: end[0] == ']'}
	var err error
	// Only a bound of no characters at all is infinite; "" is the empty string.
	if comma != start[1:] {
		lower.Value, err = Parse(f.Subtype.Type(), lowerText, s)
	}
	if end != comma[1:] && err == nil {
		upper.Value, err = Parse(f.Subtype.Type(), upperText, s)
	}
	if err != nil {
		return Range{}, err
	}
	return f.Between(lower, upper)
}

// cutQuoted reads up to the first of the stops that is outside quotes, and takes the quotes and escapes off.
func cutQuoted(text, stops string) (field, rest string, ok bool) {
	var out []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case !quoted && strings.IndexByte(stops, c) >= 0:
			return string(out), text[i:], true
		case i+1 < len(text) && (c == '\\' || quoted && c == '"' && text[i+1] == '"'):
			i++
			out = append(out, text[i])
		case c == '"':
			quoted = !quoted
		default:
			out = append(out, c)
		}
	}
	return "", "", false
}

func (f RangeFamily) parseMultirange(_ Type, text string, s *Settings) (Value, error) {
	malformed := func(detail string) (Value, error) { return Null, malformedRange("multirange", text, detail) }
	rest, ok := strings.CutPrefix(strings.TrimLeft(text, memberSpace), "{")
	if !ok {
		return malformed("Missing left brace.")
	}
	var ranges []Range
	boundBytes := 0
	rest, closed := strings.CutPrefix(strings.TrimLeft(rest, memberSpace), "}")
	for !closed {
		start := strings.TrimLeft(rest, memberSpace)
		after, empty := cutEmptyWord(start)
		if !empty {
			if start != "" && start[0] != '[' && start[0] != '(' {
				return malformed("Expected range start.")
			}
			if _, after, ok = cutQuoted(start, ")]"); !ok {
				return malformed(unexpectedEnd)
			}
			after = after[1:]
			r, err := f.parseRange(start[:len(start)-len(after)], s)
			boundBytes += len(r.Lower.Value.str) + len(r.Upper.Value.str)
			if err = cmp.Or(err, s.Stopped(), size.Growth(len(text), boundBytes)); err != nil {
				return Null, err
			}
			ranges = append(ranges, r)
		}
		after = strings.TrimLeft(after, memberSpace)
		switch {
		case after == "":
			return malformed(unexpectedEnd)
		case after[0] != ',' && after[0] != '}':
			return malformed("Expected comma or end of multirange.")
		}
		rest, closed = after[1:], after[0] == '}'
	}
	if strings.TrimLeft(rest, memberSpace) != "" {
		return malformed("Junk after closing right brace.")
	}
	return NewMultirange(f.Coalesce(ranges, s)), nil
}

func (f RangeFamily) appendRangeText(dst []byte, r Range, s *Settings) []byte {
	if r.Empty {
		return append(dst, emptyRangeText...)
	}
	opening, closing := byte('('), byte(')')
	if r.Lower.Inclusive {
		opening = '['
	}
	if r.Upper.Inclusive {
		closing = ']'
	}
	dst = f.appendBoundText(append(dst, opening), r.Lower, s)
	return append(f.appendBoundText(append(dst, ','), r.Upper, s), closing)
}

func (f RangeFamily) appendBoundText(dst []byte, b Bound, s *Settings) []byte {
	if b.Value.IsNull() {
		return dst
	}
	text := Format(f.Subtype.Type(), b.Value, s)
	if strings.ContainsAny(text, `"\()[],`+memberSpace) {
		text = `"` + fieldEscaper.Replace(text) + `"`
	}
	return append(dst, text...)
}

func (f RangeFamily) appendMultirangeText(dst []byte, _ Type, v Value, s *Settings) []byte {
	dst = append(dst, '{')
	for i, r := range s.Multirange(v) {
		if s.Stopped() != nil {
			break
		} else if i > 0 {
			dst = append(dst, ',')
		}
		dst = f.appendRangeText(dst, r, s)
	}
	return append(dst, '}')
}

func (f RangeFamily) appendRangeBinary(dst []byte, _ Type, v Value) []byte {
	r := v.Range()
	dst = append(dst, r.flags())
	for _, b := range [...]Bound{r.Lower, r.Upper} {
		if !b.Value.IsNull() {
			dst = appendMemberBinary(dst, f.Subtype.Type(), b.Value)
		}
	}
	return dst
}

func (f RangeFamily) appendMultirangeBinary(dst []byte, _ Type, v Value) []byte {
	members := v.Multirange()
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(members)))
	for _, r := range members {
		dst = appendMemberBinary(dst, f.Range.Type(), NewRange(r))
	}
	return dst
}

var errRangeBinary = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for a range")

// member reads a value that is not NULL, after its length.
func (b *binaryReader) member(o OID) (Value, error) {
	length, ok := b.number()
	if !ok || length < 0 || length > len(*b) {
		return Null, errRangeBinary
	}
	data := (*b)[:length]
	*b = (*b)[length:]
	return ParseBinary(o.Type(), data)
}

func (f RangeFamily) parseRangeBinary(data []byte) (Range, error) {
	if len(data) == 0 {
		return Range{}, errRangeBinary
	}
	flags, b := data[0], binaryReader(data[1:])
	lower := Bound{Inclusive: flags&lowerInclusive != 0}
	upper := Bound{Inclusive: flags&upperInclusive != 0}
	var err error
	if flags&(rangeEmpty|lowerInfinite) == 0 {
		lower.Value, err = b.member(f.Subtype)
	}
	if flags&(rangeEmpty|upperInfinite) == 0 && err == nil {
		upper.Value, err = b.member(f.Subtype)
	}
	switch {
	case err != nil:
		return Range{}, err
	case len(b) > 0:
		return Range{}, errRangeBinary
	case flags&rangeEmpty != 0:
		return Range{Empty: true}, nil
	}
	return f.Between(lower, upper)
}

func (s *Settings) parseMultirangeBinary(t Type, data []byte) (Value, error) {
	f, b := t.OID.RangeFamily(), binaryReader(data)
	count, ok := b.number()
	var ranges []Range
	for range count {
		member, err := b.member(f.Range)
		if err = cmp.Or(err, s.Stopped()); err != nil {
			return Null, err
		}
		ranges = append(ranges, member.Range())
	}
	if !ok || count < 0 || len(b) > 0 {
		return Null, errRangeBinary
	}
	return NewMultirange(f.Coalesce(ranges, s)), nil
}

// appendRangeKey orders a multirange by its members' bounds in turn. An empty range sorts first, as a multirange of no members does.
func (s *Settings) appendRangeKey(dst []byte, t Type, v Value) []byte {
	subtype := t.OID.Subtype().Type()
	for _, r := range s.Multirange(v) {
		if s.Stopped() != nil {
			break
		}
		dst = append(dst, valueMember)
		for _, b := range [...]Bound{r.Lower, r.Upper} {
			dst = append(dst, byte(1+b.infinity()))
			if !b.Value.IsNull() {
				dst = append(AppendKey(dst, subtype, b.Value), byte(1+b.offset()))
			}
		}
	}
	return append(dst, endOfMembers)
}
