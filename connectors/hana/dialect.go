package hana

import (
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/digest"
	"github.com/pgweave/pgweave/connectors/sqlkit/exactsql"
	"github.com/pgweave/pgweave/connectors/sqlkit/textual"
)

type (
	operand = connectors.Operand
	call    = connectors.Call
	rule    = connectors.Rule
)

const (
	// maxKeys is far below the limit of 65,535, since the server is slow to compile a long list.
	maxKeys      = 10_000
	maxListItems = 65_535
	maxStatement = 8 << 20
	// maxBinaryLiteral is in bytes. SAP gives the limit as 8,192, and may mean hex digits.
	maxBinaryLiteral = 4096
)

// A server has the facts that decide what can be pushed down to one HANA.
type server struct {
	traits     map[string]string
	nativeText bool
}

func newDialect(facts connectors.Facts, nativeText bool) *connectors.Dialect {
	s, rules := server{traits: facts.Traits, nativeText: nativeText}, exactsql.Rules{}
	s.addComparisons(rules)
	s.addText(rules)
	s.addAggregates(rules)
	addNumbers(rules)
	addTimes(rules)
	// The other families do not suit: the server divides, rounds, counts characters and keeps dates in ways of its own.
	shared := &exactsql.Server{Comparable: s.comparable, Count: "COUNT"}
	shared.Add(rules, exactsql.PlainChoices, exactsql.Counts, exactsql.Ranks, exactsql.FractionalRanks)
	digests.AddTo(rules, s.traits[digest.Trait] != "")
	return textual.Style{}.Extend(&connectors.Dialect{
		Name: "hana", NeedsProof: true, Rules: rules, Literal: literal, Comparable: s.comparable, Convert: convert, Refuses: refuses,
		MaxKeys: maxKeys, Temporary: temporary, Writes: writes(), Columnar: true, ComputesEveryArm: true,
		CallRoutine: callRoutine, FixRows: fixRows, Prefilter: prefilter,
		Syntax: connectors.Syntax{
			Has:     connectors.FullJoins | connectors.LimitedSubqueries | connectors.GroupedExpressions | connectors.LazySubqueries,
			AsValue: "CASE WHEN {0} THEN TRUE WHEN NOT {0} THEN FALSE END", AsPredicate: "({0} = TRUE)",
			Dual: "SYS.DUMMY", Limit: exactsql.Limit("", math.MaxInt32), Over: over, Evaluation: connectors.AnyOrder, MaxLength: maxStatement,
		},
	})
}

// canStore reports whether the server has a value that is not NULL.
func canStore(oid connectors.OID, v connectors.Value) bool {
	const secondsPerDay, million = 86400, 1_000_000
	switch {
	case oid.IsFloat():
		least := map[connectors.OID]float64{connectors.Float4: 0x1p-126, connectors.Float8: 0x1p-1022}[oid]
		return v.Int() == 0 || math.Abs(v.Float()) >= least && !math.IsInf(v.Float(), 0)
	case oid == connectors.Numeric:
		return !strings.ContainsAny(v.Str(), "NI")
	case oid == connectors.Time:
		return v.Int()%million == 0 && v.Int() < secondsPerDay*million
	case oid.IsCalendar():
		// The ten days that the change of calendars skipped do not exist.
		t := sqlkit.DecodeTime(oid, v.Int())
		year, month, day := t.Date()
		return year >= 1 && year <= 9999 && (year != 1582 || month != time.October || day < 5 || day > 14) && !mayBeJulianLeapDay(t)
	}
	return true
}

func literal(o operand) (string, bool) {
	name, ok := typeName(o.Type)
	oid := o.Type.OID
	switch {
	case !ok || o.IsNull():
		return "CAST(NULL AS " + name + ")", ok
	case !canStore(oid, *o.Const), name == "DECIMAL":
		return "", false
	case oid == connectors.Bool:
		return strings.ToUpper(strconv.FormatBool(o.Const.Bool())), true
	case oid == connectors.Int4 && o.Const.Int() >= 0:
		return o.Text(), true
	case oid.IsInteger():
		return "CAST(" + o.Text() + " AS " + name + ")", true
	case oid.IsText():
		return quoteText(o.Const.Str()), len(o.Const.Str()) <= maxLength
	case oid == connectors.Bytea:
		return "X'" + hex.EncodeToString([]byte(o.Const.Str())) + "'", len(o.Const.Str()) <= maxBinaryLiteral
	case oid.IsCalendar(), oid == connectors.Time:
		return name + " '" + strings.TrimSuffix(o.Text(), "+00") + "'", true
	}
	return "CAST('" + o.Text() + "' AS " + name + ")", true
}

// convert widens a DECIMAL. Values of several scales have no form in common, since the server would give them one scale.
func convert(o operand, to connectors.Type) (operand, bool) {
	if to.OID != connectors.Numeric {
		return o, true
	}
	_, _, isFixed := to.Fixed(maxPrecision)
	name, _ := typeName(to)
	o.Type = to
	return o.As("CAST(" + o.SQL + " AS " + name + ")"), isFixed || o.IsNull()
}

// isComparable is true for an operand that the server can compare and compute with.
func isComparable(o operand) bool {
	switch {
	case o.Const != nil:
		return true
	case o.Type.OID == connectors.Bytea:
		return o.Form.PlainBytes
	}
	return !o.HasText() || !o.Form.OnlySent && o.Collation != connectors.MixedCollation
}

// refuses rejects a LOB as an argument, except in the few calls that take one. It also rejects too long a list, an
// aggregate with ORDER BY, and a window function with DISTINCT.
func refuses(c *call) bool {
	switch name := c.Func.Name; {
	case len(c.Args) > maxListItems, len(c.Order) > 0, c.Distinct && c.Windowed:
		return true
	case name == "is null", name == "count" && !c.Distinct, name == "~~", name == "!~~":
		return false
	}
	return slices.ContainsFunc(c.Args, func(o operand) bool { return o.Unwritten == nil && !isComparable(o) })
}

// template writes a call whose result has the type that the plan gives it.
func template(c *call, sql string, args ...operand) (operand, bool) {
	return c.Operand(connectors.Fill(sql, args...)), true
}

func refusal() (operand, bool) { return operand{}, false }
