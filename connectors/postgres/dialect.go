package postgres

import (
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/pgweave/pgweave/connectors"
)

// A server is what decides where one PostgreSQL answers differently from version 17 in C.UTF-8.
type server struct {
	major int
	// utf8 is unset where the server stores text in another encoding, whose bytes sort and count differently.
	utf8 bool
	// locale is "c.utf8", "c" or "other".
	locale string
	// unicodeCollation, unless empty, knows the case and class of every letter as C.UTF-8 does.
	unicodeCollation string
	nativeText       bool
	// lowers says how lower() in the database's locale, which citext uses, agrees with ours.
	lowers string

	// source is the catalog's name for the server.
	source  string
	library library
}

// How a database's lower() agrees with that of C.UTF-8: on every letter, on ASCII alone, or as in Turkish not even there.
const (
	lowersAlike     = "alike"
	lowersASCII     = "ascii"
	lowersOtherwise = "otherwise"
)

// maxKeys bounds the keys of a bind join. A longer array takes more time to plan than the rows that it
// filters out take to send.
const maxKeys = 200_000

// maxArrayKeys is 0 before version 14, which tries a row against each element in turn.
func (s server) maxArrayKeys() int {
	if s.major < 14 {
		return 0
	}
	return 500_000
}

func (s *source) server(facts connectors.Facts) server {
	version, _ := strconv.Atoi(facts.Traits["version_num"])
	return server{
		major: version / 10000, utf8: facts.Traits["encoding"] == "UTF8", locale: facts.Traits["default_collation"],
		unicodeCollation: facts.Traits["unicode_collation"], nativeText: s.nativeText, lowers: facts.Traits["lowers"],
		source: s.name, library: newLibrary(facts.Library),
	}
}

// features leaves out FullJoinsOnAnything, since PostgreSQL can only hash or merge a full join.
const features = connectors.ValuesTables | connectors.AggregateFilters | connectors.NotDistinctFrom | connectors.LateralJoins |
	connectors.FullJoins | connectors.GroupingSets | connectors.CTEs | connectors.QuantifiedComparisons |
	connectors.SubqueriesAnywhere | connectors.CorrelatedSubqueries | connectors.CorrelatedAggregates | connectors.LimitedSubqueries |
	connectors.GroupedExpressions | connectors.CorrelatedIn | connectors.LazySubqueries | connectors.RowsFrom |
	connectors.DistinctOn | connectors.AllQuantifiers | connectors.BooleanTests

func (s server) dialect() *connectors.Dialect {
	has, materialized := features, ""
	if s.major >= 12 {
		materialized = "MATERIALIZED "
	}
	if s.major >= 13 {
		has |= connectors.LimitWithTies
	}
	return &connectors.Dialect{
		Name: "postgres", Rules: s.rules(), DefaultCollation: defaultCollation, Materialized: materialized,
		Syntax:  connectors.Syntax{Has: has, Evaluation: connectors.InOrder, Fence: "OFFSET 0"},
		Literal: s.literal, Comparable: s.comparable, RecursiveColumn: s.recursiveColumn, MaxKeys: maxKeys, Temporary: s.temporary, TakesParameter: s.takesParameter,
		Writes: s.writes(), Native: s.native, ColumnList: s.columnList, MaxArrayKeys: s.maxArrayKeys(), GuessesGroups: true,
		Range: func(key, offset connectors.Operand) (string, string, bool) { return key.SQL, offset.SQL, s.major >= 11 },
	}
}

func (s server) literal(o connectors.Operand) (string, bool) {
	name, ok := s.typeName(o.Type.OID.Type())
	if !ok || o.IsNull() {
		return "NULL::" + name, ok
	}
	text := o.Text()
	switch {
	case o.Type.OID == connectors.JSONPath:
		// A printed path lacks some of its parentheses.
		return connectors.QuoteText(o.Const.Str()) + "::jsonpath", s.utf8
	case o.Type.OID.Involves(func(part connectors.OID) bool { return part == connectors.JSONPath }):
		return "", false
	case o.Type.OID == connectors.Bool:
		return strconv.FormatBool(o.Const.Bool()), true
	case o.Type.OID == connectors.Int4 && o.Const.Int() >= 0:
		return text, true
	case !s.utf8 && utf8.RuneCountInString(text) != len(text), !s.reads(o.Type, text):
		return "", false
	case name == "name":
		// The cast through text gives the constant the default collation. The collation of type name
		// would conflict with a column's.
		name = "text::name"
	}
	return connectors.QuoteText(text) + "::" + name, true
}

// isSentAsText is true for an opaque type that stands for one of the server's built-in types, such as
// regclass. Its values are sent as text.
func isSentAsText(o connectors.OID) bool { return o.IsOpaque() && !o.HasSourceFunctions() }

func (s server) typeName(t connectors.Type) (string, bool) {
	if t.OID.IsSystem() {
		return "", false
	}
	if t.OID.IsArray() {
		name, ok := s.typeName(t.Elem())
		return name + "[]", ok
	}
	if isSentAsText(t.OID) {
		return "text", true
	}
	if t.OID.IsDefined() {
		return s.library.typeName(t.OID)
	}
	if t.OID.IsMultirange() && s.major < 14 || t.OID == connectors.JSONPath && s.major < 17 {
		return "", false
	}
	name := t.OID.Info().Name
	switch name {
	case "char":
		return `"char"`, true
	case "bit":
		// Without quotes, the name means bit(1).
		name = `"bit"`
	case "unknown":
		return "text", true
	case "record", "void":
		return "", false
	}
	if length, ok := t.Length(); ok {
		return fmt.Sprintf("%s(%d)", name, length), true
	}
	if precision, scale, ok := t.Digits(); ok {
		return fmt.Sprintf("numeric(%d,%d)", precision, scale), s.major >= 15 || scale >= 0 && scale <= precision
	}
	if t.Mod() >= 0 {
		return fmt.Sprintf("%s(%d)", name, t.Mod()), t.OID != connectors.Interval
	}
	return name, true
}

// recursiveColumn writes a column of a recursive CTE. It drops the type's modifier and sets the collation, since the server
// requires both to match in the two terms of the UNION.
func (s server) recursiveColumn(o connectors.Operand) (connectors.Operand, bool) {
	o.Type, o.Const = o.Type.OID.Type(), nil
	name, ok := s.typeName(o.Type)
	if o = o.As(o.SQL + "::" + name); o.HasText() {
		o = byCodePoint(o)
	}
	return o, ok
}
