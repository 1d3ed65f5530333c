package hana

import (
	"slices"
	"strings"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/exactsql"
	"github.com/pgweave/pgweave/connectors/sqlkit/is"
)

// floatingDigits is the precision of a DECIMAL without one.
const floatingDigits = 34

func (s server) addComparisons(rules exactsql.Rules) {
	rules.Add(exactsql.Comparisons, rule{Args: exactsql.Takes(hasSeventhDigit, is.Timestamp), IsPredicate: true, Write: compareToMicrosecond})
}

func (s server) comparable(ordered bool, operands []operand) ([]operand, bool) {
	oid := operands[0].Type.OID
	if slices.ContainsFunc(operands, func(o operand) bool { return !isComparable(o) }) {
		return nil, false
	}
	switch {
	case oid.IsText():
		return s.comparableText(ordered, operands)
	case oid == connectors.Numeric:
		return operands, fitOneDecimal(operands)
	case oid == connectors.Bool && ordered:
		return each(operands, asInteger), true
	case oid.IsFloat() && slices.ContainsFunc(operands, is.Double):
		return each(operands, asDouble), true
	case oid.IsCalendar() && slices.ContainsFunc(operands, is.Timestamp):
		return each(operands, func(o operand) operand { return inMicroseconds(asTimestamp(o)) }), true
	}
	return operands, true
}

func each(operands []operand, change func(operand) operand) []operand {
	changed := make([]operand, len(operands))
	for i, o := range operands {
		changed[i] = change(o)
	}
	return changed
}

func asInteger(b operand) operand {
	return operand{SQL: connectors.Fill("CASE {0} WHEN TRUE THEN 1 WHEN FALSE THEN 0 END", b), Type: connectors.Int4.Type()}
}

func asDouble(o operand) operand {
	if !is.Double(o) {
		o = o.As("CAST(" + o.SQL + " AS DOUBLE)")
	}
	return o
}

// fitOneDecimal reports whether one type holds all the numbers. Past 38 digits the server rounds them to a floating DECIMAL.
func fitOneDecimal(operands []operand) bool {
	whole, scale, longest, floats := 0, 0, 0, false
	for _, o := range operands {
		w, s, ok := connectors.Digits(o.Type)
		whole, scale, longest, floats = max(whole, w), max(scale, s), max(longest, w+s), floats || !ok && !o.IsNull()
	}
	if floats {
		return longest <= floatingDigits
	}
	return whole+scale <= maxPrecision
}

// comparableText sorts text by its UTF-8 bytes, because the server's UTF-16 order puts the characters above U+FFFF
// before those from U+E000. A comparison with a constant that has neither kind needs no conversion.
func (s server) comparableText(ordered bool, operands []operand) ([]operand, bool) {
	isLow := func(o operand) bool {
		return o.Const != nil && !strings.ContainsFunc(o.Const.Str(), func(r rune) bool { return r >= 0xD800 })
	}
	if !ordered || s.nativeText || len(operands) == 2 && slices.ContainsFunc(operands, isLow) {
		return operands, true
	}
	key, growth := "STRTOBIN({0}, 'UTF-8')", utf8Growth
	if s.traits[utf8Trait] == "" {
		key, growth = hexKey, hexKeyGrowth
	}
	return each(operands, func(o operand) operand {
		return operand{SQL: connectors.Fill(key, o), Type: connectors.Bytea.Type()}
	}), !slices.ContainsFunc(operands, func(o operand) bool { return !s.canGrow(o, growth) })
}

// hexKey sorts by code point on a server whose STRTOBIN has no UTF-8. It is the text's units in hex, each after a comma, and with a G
// for the D that begins a surrogate pair.
const hexKey = `REPLACE_REGEXPR(',D([89AB])' IN REPLACE_REGEXPR('(.{4})' IN ` + hexUnits + ` WITH ',\1') WITH ',G\1')`

func hasSeventhDigit(o operand) bool {
	return is.Timestamp(o) && o.Const == nil && !o.Form.WholeMicroseconds
}

// inMicroseconds drops a timestamp's seventh fractional digit, as reading the value does.
func inMicroseconds(o operand) operand {
	if hasSeventhDigit(o) {
		o.Form = wholeMicroseconds
		o = o.As(connectors.Fill("ADD_NANO100({0}, -MOD(NANO100_BETWEEN(TIMESTAMP '0001-01-01 00:00:00', {0}), 10))", o))
	}
	return o
}

// compareToMicrosecond applies no function to the column. The server has a seventh digit, which is cut off when a
// value is read, so ts = 00:00:00.000001 becomes a range from .0000010 to .0000019.
func compareToMicrosecond(c *call) (operand, bool) {
	if !is.Constant(c.Args[1]) || c.ReadsSettings() {
		return refusal()
	}
	last := operand{SQL: "TIMESTAMP '" + sqlkit.DecodeTime(connectors.Timestamp, c.Args[1].Const.Int()).Format("2006-01-02 15:04:05.000000") + "9'"}
	return template(c, map[string]string{
		"=": "({0} >= {1} AND {0} <= {2})", "<>": "({0} < {1} OR {0} > {2})",
		"<": "({0} < {1})", "<=": "({0} <= {2})", ">": "({0} > {2})", ">=": "({0} >= {1})",
	}[c.Func.Name], c.Args[0], c.Args[1], last)
}
