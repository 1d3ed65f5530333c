package sqlgen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// An Operand is an expression as SQL, with what is known of its values.
type Operand struct {
	// SQL needs no parentheses around it.
	SQL string
	// Type has a numeric's precision and scale wherever they are certain, also where PostgreSQL would not say so.
	Type types.Type
	// Const is set for a constant.
	Const *types.Value
	// Collation is the dialect's name for how text compares.
	Collation string
	// Form is what else the dialect knows of how the server holds the value.
	Form catalog.Form
	// Column is set where the operand is a table's column, read directly or through its Read template. Stored is then the SQL
	// of the bare column, which an index can serve.
	Column *catalog.Column
	Stored string
	// NotNull is set where the value is sure not to be NULL.
	NotNull bool
	// Unwritten is set, and SQL is empty, for a call that the dialect cannot write by itself. SQL is also empty for a constant
	// that it cannot write.
	Unwritten *Call
	// Origin may be set by a dialect on the result of a call, to know it again among the arguments of another.
	Origin *Call
	// IsKey is set for what Comparable gives in place of a value: it compares as the value does, but is not the value.
	IsKey bool
	Contents

	// predicate is the bare condition, where SQL is that condition wrapped in Syntax.AsValue.
	predicate string
	// refusal says why SQL is empty.
	refusal error
}

// Contents says what an operand's SQL is made of, so that no rule has to search that text.
// The writer sets it on each operand before a rule gets that as an argument.
type Contents struct {
	// HasSubquery is set where it has one at any depth, and HasExists where one of those is an EXISTS.
	HasSubquery, HasExists bool
	// ReadsNoColumn is set where it is made only of constants, parameters and count(*).
	ReadsNoColumn bool
	// IsParameter is set for $1 and the like, and IsRowCount for count(*).
	IsParameter, IsRowCount bool

	// readsOnceOnly is set where a subquery reads a table that Syntax.ReadOnce names.
	readsOnceOnly bool
	// caseDepth is at least how deep CASE expressions nest in it, without the one that Syntax.AsValue puts around a condition.
	caseDepth int
}

// contents returns the Contents of the call's result.
func (c *Call) contents() Contents {
	all := Contents{ReadsNoColumn: true, IsRowCount: c.Func.Name == "count" && len(c.Args) == 0}
	for _, o := range c.Args {
		all.HasSubquery = all.HasSubquery || o.HasSubquery
		all.HasExists = all.HasExists || o.HasExists
		all.ReadsNoColumn = all.ReadsNoColumn && o.ReadsNoColumn
		all.readsOnceOnly = all.readsOnceOnly || o.readsOnceOnly
	}
	return all
}

// MixedCollation is the collation of text made from values of several.
const MixedCollation = "mixed"

// As copies the operand with other SQL for the same value.
func (o Operand) As(sql string) Operand {
	o.SQL, o.predicate = sql, ""
	return o
}

// Derived returns an operand with this SQL and o's type, collation and form. Use it for an expression that returns one of o's
// values, as min does.
func (o Operand) Derived(sql string) Operand {
	return Operand{SQL: sql, Type: o.Type, Collation: o.Collation, Form: o.Form}
}

// StandsFor reports whether o, which Comparable returned for value, is only good for comparing and cannot be returned as the
// value.
func (o Operand) StandsFor(value Operand) bool { return o.IsKey || o.Type.OID != value.Type.OID }

// IsNull reports whether the operand is the constant NULL.
func (o Operand) IsNull() bool { return o.Const != nil && o.Const.IsNull() }

// Text gives a constant as PostgreSQL prints it in UTC.
func (o Operand) Text() string { return types.Format(o.Type, *o.Const, &types.Settings{}) }

// HasText reports whether the operand is text or an array of it, and so has a collation.
func (o Operand) HasText() bool { return o.Type.OID.IsText() || o.Type.OID.Elem().IsText() }

// A Call is a call of a function, an aggregate or a window function, with its arguments already written as SQL.
type Call struct {
	Func *builtin.Func
	Args []Operand
	// Result has a numeric's digits where they are certain. Declared and Target are the types of
	// the arguments and of the result as the plan gives them.
	Result   types.Type
	Declared []types.Type
	Target   types.Type
	// Settings is the client's. A source may run with these or with the defaults, so what a rule writes must hold under both.
	Settings *types.Settings
	Dialect  *Dialect

	// Distinct, Order and Clauses belong to aggregates. Clauses is FILTER and OVER, with a blank before it.
	Distinct bool
	Order    []Ordering
	Clauses  string
	Windowed bool

	// text has the collation and the form of a result that is text.
	text Operand
	// hasCase is set once a rule has called Case.
	hasCase bool
}

// Case is Fill for a template that has a CASE around the call's arguments. See Syntax.MaxCaseDepth.
func (c *Call) Case(template string, operands ...Operand) string {
	c.hasCase = true
	return Fill(template, operands...)
}

// An Ordering is one term of an aggregate's ORDER BY.
type Ordering struct {
	Value                  Operand
	Descending, NullsFirst bool
}

// Term writes the ORDER BY term, with key as the SQL to sort by.
func (o Ordering) Term(key string) string { return o.SortTerm(key).String() }

// SortTerm is Term, in its two parts.
func (o Ordering) SortTerm(key string) SortTerm {
	term := SortTerm{Key: key, Direction: " NULLS LAST"}
	if o.NullsFirst {
		term.Direction = " NULLS FIRST"
	}
	if o.Descending {
		term.Direction = " DESC" + term.Direction
	}
	return term
}

// A SortTerm is one term of ORDER BY. Direction is "", or words such as DESC with a blank before them.
type SortTerm struct{ Key, Direction string }

func (t SortTerm) String() string { return t.Key + t.Direction }

// Operand makes the call's result from its SQL.
func (c *Call) Operand(sql string) Operand {
	o := Operand{SQL: sql, Type: c.Result}
	if o.HasText() {
		o.Collation, o.Form = c.text.Collation, c.text.Form
	}
	return o
}

// IsOperator reports whether the call is written between or before its arguments.
func (c *Call) IsOperator() bool { return c.Func.Kind == builtin.Operator }

// IsOrderedSet reports whether the call is an aggregate with WITHIN GROUP.
func (c *Call) IsOrderedSet() bool {
	return c.Func.Kind == builtin.OrderedSet || c.Func.Kind == builtin.HypotheticalSet
}

// ReadsSettings reports whether the client's settings could give the call another result than the defaults do.
func (c *Call) ReadsSettings() bool {
	if c.Func.Volatility != builtin.Stable || c.Settings.IsDefault() {
		return false
	}
	isZoned := func(t types.Type) bool {
		return t.OID.Involves(func(o types.OID) bool { return o == types.Timestamptz || o == types.Timetz || o == types.Record })
	}
	return !c.Settings.IsDefaultBesideZone() || isZoned(c.Result) || slices.ContainsFunc(c.Declared, isZoned)
}

// Is makes a test of an argument's type, for a Rule.
func Is(oids ...types.OID) func(Operand) bool {
	return func(o Operand) bool { return slices.Contains(oids, o.Type.OID) }
}

// Fill puts operands in place of a template's {0} to {9}.
func Fill(template string, operands ...Operand) string {
	var pairs []string
	for i, o := range operands[:min(len(operands), 10)] {
		pairs = append(pairs, "{"+strconv.Itoa(i)+"}", o.SQL)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}

// Join puts a separator between operands.
func Join(operands []Operand, separator string) string {
	return lists.Join(operands, separator, func(o Operand) string { return o.SQL })
}

// QuoteName writes an identifier.
func QuoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// QuoteText writes a string for a server to which a backslash is an ordinary character.
func QuoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// sharedText gives the collation and the form of text that is made from these operands.
func (d *Dialect) sharedText(operands []Operand) Operand {
	shared, found := Operand{Collation: d.DefaultCollation}, false
	for _, o := range operands {
		switch {
		case !o.HasText() || o.Const != nil:
		case found && (o.Collation != shared.Collation || o.Form != shared.Form):
			return Operand{Collation: MixedCollation}
		default:
			shared.Collation, shared.Form, found = o.Collation, o.Form, true
		}
	}
	return shared
}

// columnOperand reads a table's column under the table's alias.
func columnOperand(alias string, c *catalog.Column) Operand {
	stored := alias + "." + QuoteName(c.Remote)
	o := Operand{SQL: stored, Type: c.Type, Collation: c.Collation, Form: c.Form, Column: c, Stored: stored}
	if c.Read != "" {
		o.SQL, o.caseDepth = "("+Fill(c.Read, o)+")", 1
	}
	return o
}

func constOperand(c *plan.Const) Operand {
	o := Operand{Type: c.Typ, Const: &c.Value, Contents: Contents{ReadsNoColumn: true}}
	if c.Typ.OID == types.Numeric && !c.Value.IsNull() {
		o.Type = literalDigits(c.Value.Str())
	}
	return o
}

// ArrayOf gives an array constant, still without SQL, of operands that are all constants of one type.
func ArrayOf(operands []Operand) (Operand, bool) {
	element := operands[0].Type.OID
	values := make([]types.Value, len(operands))
	for i, o := range operands {
		if o.Const == nil || o.Type.OID != element {
			return Operand{}, false
		}
		values[i] = *o.Const
	}
	return Operand{Type: element.Array().Type(), Const: new(types.NewList(values))}, element.Array() != 0
}
