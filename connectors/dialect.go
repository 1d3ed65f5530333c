package connectors

import (
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// What a connector says of its server's SQL.
type (
	// Dialect is what one kind of server can be trusted to compute, and how to ask for it.
	Dialect = sqlgen.Dialect
	// Rule writes some calls of one function.
	Rule = sqlgen.Rule
	// Rules builds the table of a Dialect's rules.
	Rules = sqlgen.Rules
	// Call is a function call whose arguments have already been written as SQL.
	Call = sqlgen.Call
	// Operand is an expression as SQL.
	Operand = sqlgen.Operand
	// Syntax describes how a server's SELECT differs from PostgreSQL's.
	Syntax = sqlgen.Syntax
	// Feature is a set of SQL constructs that a server supports.
	Feature = sqlgen.Feature
	// Ordering is one term of ORDER BY.
	Ordering = sqlgen.Ordering
	// SortTerm is such a term as it is written.
	SortTerm = sqlgen.SortTerm
	// FrameBound is one end of a window's frame.
	FrameBound = sqlgen.FrameBound
	// Window is the parts of an OVER clause.
	Window = sqlgen.Window
	// KeyParameters says how the keys of lookups are sent as parameters.
	KeyParameters = sqlgen.KeyParameters
	// Fragment is a query that a cluster, such as Trino, passes on to another source.
	Fragment = sqlgen.Fragment
)

// The features that a Syntax may have.
const (
	ValuesTables          = sqlgen.ValuesTables
	AggregateFilters      = sqlgen.AggregateFilters
	NotDistinctFrom       = sqlgen.NotDistinctFrom
	LateralJoins          = sqlgen.LateralJoins
	FullJoinsOnAnything   = sqlgen.FullJoinsOnAnything
	GroupingSets          = sqlgen.GroupingSets
	CTEs                  = sqlgen.CTEs
	QuantifiedComparisons = sqlgen.QuantifiedComparisons
	SubqueriesAnywhere    = sqlgen.SubqueriesAnywhere
	CorrelatedSubqueries  = sqlgen.CorrelatedSubqueries
	CorrelatedAggregates  = sqlgen.CorrelatedAggregates
	FullJoins             = sqlgen.FullJoins
	LimitedSubqueries     = sqlgen.LimitedSubqueries
	GroupedExpressions    = sqlgen.GroupedExpressions
	CorrelatedIn          = sqlgen.CorrelatedIn
	LazySubqueries        = sqlgen.LazySubqueries
	SemiJoins             = sqlgen.SemiJoins
	RowsFrom              = sqlgen.RowsFrom
	VariableFrames        = sqlgen.VariableFrames
	CrossApply            = sqlgen.CrossApply
	DistinctOn            = sqlgen.DistinctOn
	LimitWithTies         = sqlgen.LimitWithTies
	AllQuantifiers        = sqlgen.AllQuantifiers
	BooleanTests          = sqlgen.BooleanTests
)

// An Evaluation is what a server promises about the order in which it computes expressions.
type Evaluation = sqlgen.Evaluation

// The evaluation orders. AnyOrder, which is the default, is right for every server.
const (
	AnyOrder       = sqlgen.AnyOrder
	AnyOrderFenced = sqlgen.AnyOrderFenced
	InOrder        = sqlgen.InOrder
)

// The kinds of FrameBound.
const (
	UnboundedPreceding = plan.UnboundedPreceding
	Preceding          = plan.Preceding
	CurrentRow         = plan.CurrentRow
	Following          = plan.Following
	UnboundedFollowing = plan.UnboundedFollowing
)

// Digits gives how many digits an integer or a numeric of known precision has before and after the point.
func Digits(t Type) (whole, scale int, ok bool) { return sqlgen.Digits(t) }

// MixedCollation is the collation of text made from values of several.
const MixedCollation = sqlgen.MixedCollation

// Is makes a test of an argument's type, for a Rule.
func Is(oids ...OID) func(Operand) bool { return sqlgen.Is(oids...) }

// Fill puts operands in place of a template's {0} to {9}.
func Fill(template string, operands ...Operand) string { return sqlgen.Fill(template, operands...) }

// Join puts a separator between operands.
func Join(operands []Operand, separator string) string { return sqlgen.Join(operands, separator) }

// QuoteName writes an identifier in double quotes.
func QuoteName(name string) string { return sqlgen.QuoteName(name) }

// QuoteText writes a string for a server to which a backslash is an ordinary character.
func QuoteText(text string) string { return sqlgen.QuoteText(text) }

// ArrayOf gives an array constant, still without SQL, of operands that are all constants of one type.
func ArrayOf(operands []Operand) (Operand, bool) { return sqlgen.ArrayOf(operands) }
