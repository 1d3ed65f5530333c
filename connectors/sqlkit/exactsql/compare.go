package exactsql

import (
	"slices"
	"strings"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit/is"
)

// Comparisons lists the operators that compare, for Rules.Add.
const Comparisons = "= <> < <= > >="

// IndexedEquality adds = and IN on text, written so that the server can still use a column's index, and IN on integers.
func IndexedEquality(s *Server, r Rules) {
	r.Predicate("=", s.indexedEquality, is.Text, is.Text)
	r.Add("=", connectors.Rule{When: func(c *call) bool { return hasKey(c.Args) }, Write: s.keyEquality, IsPredicate: true})
	r.Add("in", connectors.Rule{When: func(c *call) bool { return c.Func.Op.IsEquality() }, Write: s.in, IsPredicate: true})
}

// endMark is appended to text so that its blanks are no longer trailing: the server takes 'a ' = 'a', but not 'a .' = 'a.'.
const endMark = "."

func (s *Server) comparable(ordered bool, operands []operand) ([]operand, bool) {
	keys, ok := s.comparisonKeys(ordered, operands)
	if ok && !ordered && matchesByKey(operands) {
		for i, key := range keys {
			if operands[i].Form.MayBeKey {
				keys[i] = s.disguised(key)
			}
		}
	}
	return keys, ok
}

func (s *Server) comparisonKeys(ordered bool, operands []operand) ([]operand, bool) {
	if s.Comparable != nil {
		return s.Comparable(ordered, operands)
	}
	if hasText(operands) {
		return s.textKeys(ordered, operands)
	}
	keys := slices.Clone(operands)
	for i, o := range operands {
		if is.Integer(o) || is.Numeric(o) || is.Float(o) {
			continue
		}
		_, ok := s.TypeName(o.Type)
		if s.Key != nil {
			keys[i], ok = s.Key(o, ordered)
		}
		if !ok {
			return nil, false
		}
	}
	// A server compares decimals in a common type, and may drop digits if that needs more than maxDigits.
	_, _, fit := commonDigits(operands)
	return keys, fit || !slices.ContainsFunc(operands, is.Numeric)
}

func (s *Server) textKeys(ordered bool, operands []operand) ([]operand, bool) {
	testsDigits := len(operands) > 1 && operands[0].Collation == connectors.DigitsCollation &&
		!slices.ContainsFunc(operands[1:], func(o operand) bool { return !is.Constant(o) })
	if testsDigits || s.Text.Native && sharesCollation(operands) {
		return s.probes(operands), true
	}
	order := s.Text.Order
	if order == "" && sortsByUnits(operands) {
		order = s.Text.BasicOrder
	}
	keys := make([]operand, len(operands))
	// A constant takes its collation from an operand that is no constant, and so needs no recast beside one.
	// That does not hold for 'A' IN ('a', name), where two constants meet.
	hasColumn := operands[0].Const == nil || len(operands) == 2 && operands[1].Const == nil
	for i, o := range operands {
		switch {
		case !is.Text(o) || is.Padded(o) != is.Padded(operands[0]):
			return nil, false
		case s.Text.ByCodePoint && hasColumn:
			keys[i] = s.asArgument(s.unpadded(o))
		case s.Text.ByCodePoint:
			keys[i] = s.recast(s.unpadded(o))
		case (s.Text.Native || is.Padded(o) && !ordered) && hasColumn:
			keys[i] = s.asArgument(o)
		case s.Text.Native || is.Padded(o) && !ordered:
			keys[i] = s.recast(o)
		case ordered:
			keys[i] = Key(fill(order, s.recast(s.unpadded(o))))
		case is.Constant(o) && hasColumn:
			keys[i] = Key(s.Text.Quote(o.Const.Str() + endMark))
		default:
			keys[i] = Key(s.concat(o.Type, o, s.constant(endMark)).SQL)
		}
		keys[i].NotNull = o.NotNull
	}
	return keys, s.Text.Native || s.Text.ByCodePoint || !ordered || order != ""
}

// Key makes an operand that compares as some value does, but is not that value.
func Key(sql string) connectors.Operand { return operand{SQL: sql, IsKey: true} }

// sortsByUnits reports whether sorting the operands by UTF-16 units gives the order of code points. The two orders
// differ only between characters from U+D800 up, so it is enough that one side of each comparison has none of those.
func sortsByUnits(operands []operand) bool {
	others := 0
	for _, o := range operands {
		if !FormOf(o).Latin && (o.Const == nil || strings.ContainsFunc(o.Const.Str(), func(r rune) bool { return r >= 0xd800 })) {
			others++
		}
	}
	return others < min(len(operands), 2)
}

// sharesCollation reports whether the server can compare the operands as they are stored.
func sharesCollation(operands []operand) bool {
	shared := ""
	for _, o := range operands {
		own := StoredCollation(o)
		if o.Const == nil {
			if own == "" || shared != "" && shared != own {
				return false
			}
			shared = own
		}
	}
	return shared != ""
}

// probes writes each constant in the form in which the first column is stored, so that the server can use
// that column's index.
func (s *Server) probes(operands []operand) []operand {
	stored := operands[slices.IndexFunc(operands, func(o operand) bool { return o.Const == nil })]
	probes := slices.Clone(operands)
	for i, o := range operands {
		if is.Constant(o) {
			probes[i] = o.As(s.Text.Probe(o.Const.Str(), stored))
		}
	}
	return probes
}

// indexed writes a test twice, joined by AND. The first is the server's own comparison, which can use an index but may
// match too many rows. The second is exact.
func (s *Server) indexed(c *call, test func([]operand) string) (operand, bool) {
	keys, ok := s.comparable(false, c.Args)
	if !ok || s.Text.Native || !sharesCollation(c.Args) || matchesByKey(c.Args) {
		return operand{}, false
	}
	return c.Operand("(" + test(s.probes(c.Args)) + " AND " + test(keys) + ")"), true
}

func (s *Server) indexedEquality(c *call) (operand, bool) {
	return s.indexed(c, equality)
}

func inList(operands []operand) string {
	if len(operands) == 2 && hasKey(operands) {
		return equality(operands)
	}
	return operands[0].SQL + " IN (" + connectors.Join(operands[1:], ", ") + ")"
}

// in writes IN for text or integers. It leaves out the cast around each integer constant, to keep a long list short.
func (s *Server) in(c *call) (operand, bool) {
	if is.Text(c.Args[0]) {
		return s.indexed(c, inList)
	}
	if slices.ContainsFunc(c.Args, func(o operand) bool { return !is.Integer(o) }) {
		return operand{}, false
	}
	list := slices.Clone(c.Args)
	if matchesByKey(list) {
		list, _ = s.comparable(false, list)
	}
	for i, o := range list {
		if i > 0 && isPlainInteger(o) {
			list[i] = o.As(o.Text())
		}
	}
	return c.Operand("(" + inList(list) + ")"), true
}

// anyValue writes the aggregate that recovers a value from a group, when GROUP BY has the value's key
// instead of the value.
func (s *Server) anyValue(o operand) (string, bool) {
	return "MIN(" + o.SQL + ")", is.Text(o) || o.Type.OID == connectors.Bytea
}
