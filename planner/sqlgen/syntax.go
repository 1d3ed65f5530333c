package sqlgen

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/planner/plan"
)

// A Syntax describes a server's SELECT. The zero value is cautious: it has no optional feature, and promises no order of
// evaluation. A spelling that is left out is PostgreSQL's.
type Syntax struct {
	Has        Feature
	Evaluation Evaluation
	// Fence, such as OFFSET 0, ends a subquery so that the server moves nothing into it. The default is a Limit larger than
	// any table. If a server has neither, nothing that can fail is sent to it together with a user's row filter.
	Fence string
	// AsValue and AsPredicate are for a server that keeps conditions and boolean values apart, as SQL Server does. AsValue
	// turns the condition {0} into a value, and AsPredicate does the reverse. A Rule's arguments are values, and it sets
	// IsPredicate if it writes a condition.
	AsValue, AsPredicate string
	// Dual is the table that a SELECT without one must name.
	Dual string
	// AnyValue writes an aggregate that returns any one of a group's values. It is needed where the GROUP BY key is only good
	// for comparing. The default is any_value.
	AnyValue func(Operand) (string, bool)
	// Order writes the terms that sort by a key. One that repeats an earlier term is dropped.
	Order func(key string, o Ordering) []SortTerm
	// Limit gives what goes after SELECT and what goes at the end. A count of -1 is none.
	Limit func(count, offset int64, isOrdered bool) (top, tail string, ok bool)
	// Over may change or refuse a call's window.
	Over func(c *Call, w Window) (Window, bool)
	// MaxLength, unless 0, bounds a statement's bytes.
	MaxLength int
	// MaxTables, unless 0, bounds the items of all its FROM clauses together.
	MaxTables int
	// ReadOnce, which may be nil, reports whether a statement may name a table only once.
	ReadOnce func(*catalog.Table) bool
	// MaxCaseDepth, unless 0, bounds how deep CASE expressions nest. Its rules must write each CASE with Call.Case, and Order and a
	// column's Read may have one.
	MaxCaseDepth int
}

// A Feature is a set of constructs. Where a server lacks one, it is written another way or refused.
type Feature uint32

// The features that a server may have.
const (
	// ValuesTables is VALUES in FROM.
	ValuesTables Feature = 1 << iota
	// AggregateFilters is FILTER. Without it, the argument is made NULL for the rows that the filter rejects, so the dialect
	// must have rules only for aggregates that skip NULLs.
	AggregateFilters
	NotDistinctFrom
	LateralJoins
	// FullJoinsOnAnything is a full join with a condition that is not an equality of its sides.
	FullJoinsOnAnything
	GroupingSets
	// CTEs is WITH at any depth.
	CTEs
	// QuantifiedComparisons is op ANY (SELECT ...), other than IN.
	QuantifiedComparisons
	// SubqueriesAnywhere is a subquery in a join's ON, an aggregate, a window or ORDER BY.
	SubqueriesAnywhere
	// CorrelatedSubqueries is any that reads an enclosing row, other than an EXISTS that does so in its WHERE alone.
	CorrelatedSubqueries
	// CorrelatedAggregates is an aggregate whose argument reads an enclosing row.
	CorrelatedAggregates
	FullJoins
	// LimitedSubqueries is LIMIT or OFFSET at the top of a subquery.
	LimitedSubqueries
	// GroupedExpressions is HAVING that repeats an expression of GROUP BY.
	GroupedExpressions
	// CorrelatedIn is x IN (SELECT ...) or x op ANY (SELECT ...), where the subquery reads an enclosing row.
	CorrelatedIn
	// LazySubqueries says that an uncorrelated subquery runs only once a row needs its value. Without it, the planner first
	// runs each one that can fail by itself, and sends its value.
	LazySubqueries
	// SemiJoins is SEMI JOIN and ANTI JOIN. Without it they are written with EXISTS.
	SemiJoins
	// RowsFrom is ROWS FROM, for set-returning functions.
	RowsFrom
	// VariableFrames is a ROWS or GROUPS frame whose offset differs from row to row.
	VariableFrames
	// CrossApply is CROSS APPLY, by which a table function takes its arguments from the tables before it.
	CrossApply
	// DistinctOn is SELECT DISTINCT ON. Without it, rows are picked by row_number().
	DistinctOn
	// LimitWithTies is FETCH FIRST ... WITH TIES. Without it, rows are picked by rank().
	LimitWithTies
	// AllQuantifiers is x op ALL (SELECT ...) and (a, b) IN (SELECT ...), with constants or columns on the left. Without it, an
	// aggregate tests every row.
	AllQuantifiers
	// BooleanTests is IS TRUE and IS FALSE, which an index can serve. Without it, they are written with COALESCE.
	BooleanTests
)

func (w *writer) has(f Feature) bool { return w.dialect.Has&f == f }

func (w *writer) need(f Feature, construct string) {
	if !w.has(f) {
		w.fail(refuse("%s", construct))
	}
}

// A Window is the parts of an OVER clause.
type Window struct {
	Partition, Order []string
	// Keys is what Order sorts by.
	Keys []Ordering
	// Unit is RANGE, ROWS or GROUPS, and "" for the default frame.
	Unit       string
	Start, End FrameBound
	// Exclude is "" or a whole EXCLUDE clause.
	Exclude string
}

// A FrameBound is one end of a window's frame.
type FrameBound struct {
	Kind plan.BoundKind
	// Offset is the SQL before PRECEDING or FOLLOWING. Count is its value, where that is a constant number of rows or groups.
	Offset string
	Count  int64
}

func (b FrameBound) String() string {
	return b.Offset + [...]string{"UNBOUNDED PRECEDING", " PRECEDING", "CURRENT ROW", " FOLLOWING", "UNBOUNDED FOLLOWING"}[b.Kind]
}

// Distance gives how many rows or groups after the current one the bound lies. It is infinite for UNBOUNDED.
func (b FrameBound) Distance() float64 {
	return [...]float64{math.Inf(-1), -float64(b.Count), 0, float64(b.Count), math.Inf(1)}[b.Kind]
}

// HasOffset reports whether a bound is n PRECEDING or n FOLLOWING.
func (w Window) HasOffset() bool { return w.Start.Offset != "" || w.End.Offset != "" }

func (w Window) String() string {
	text := clause("PARTITION BY ", strings.Join(w.Partition, ", ")) + clause(" ORDER BY ", strings.Join(w.Order, ", "))
	if w.Unit != "" {
		text += fmt.Sprintf(" %s BETWEEN %s AND %s%s", w.Unit, w.Start, w.End, clause(" ", w.Exclude))
	}
	return strings.TrimSpace(text)
}

// Every server takes these as conditions.
const (
	always = "1 = 1"
	never  = "1 = 0"
)

// condition writes e for a clause that needs a condition, such as WHERE or ON.
func (w *writer) condition(e plan.Expr, s *scope) string {
	if c, ok := e.(*plan.Const); ok && w.dialect.AsPredicate != "" && !c.Value.IsNull() {
		if c.Value.Bool() {
			return "(" + always + ")"
		}
		return "(" + never + ")"
	}
	return w.expr(e, s).Condition(w.dialect)
}

// Condition gives a boolean operand as a condition of the dialect.
func (o Operand) Condition(d *Dialect) string {
	switch {
	case o.predicate != "":
		return o.predicate
	case d.AsPredicate != "":
		return Fill(d.AsPredicate, o)
	}
	return o.SQL
}

// predicate turns an operand whose SQL is a condition into a value, for a dialect that keeps the two apart.
func (w *writer) predicate(o Operand) Operand {
	if w.dialect.AsValue != "" {
		o.predicate, o.SQL = o.SQL, Fill(w.dialect.AsValue, o)
		w.checkLength(o.SQL)
	}
	return o
}

func (w *writer) checkLength(sql string) {
	const longestAnywhere = 64 << 20
	if len(sql) > longestAnywhere || w.maxLength > 0 && len(sql) > w.maxLength {
		w.fail(ErrTooLong)
	}
}

// sortBy adds the terms that sort by a value. It leaves out one whose key is there already, which some servers refuse.
func (w *writer) sortBy(terms []SortTerm, o Ordering) []SortTerm {
	key := w.key(o.Value, true).SQL
	more := []SortTerm{o.SortTerm(key)}
	if w.dialect.Order != nil {
		more = w.dialect.Order(key, o)
		w.noteCaseDepth(o.Value.valueDepth() + 1)
	}
	for _, term := range more {
		if !slices.ContainsFunc(terms, func(earlier SortTerm) bool { return earlier.Key == term.Key }) {
			terms = append(terms, term)
		}
	}
	return terms
}

// limit is the dialect's Limit, or PostgreSQL's where it has none.
func (d *Dialect) limit(count, offset int64, isOrdered bool) (top, tail string, ok bool) {
	if d.Limit != nil {
		return d.Limit(count, offset, isOrdered)
	}
	if count >= 0 {
		tail = fmt.Sprintf("LIMIT %d", count)
	}
	if offset > 0 {
		tail += fmt.Sprintf(" OFFSET %d", offset)
	}
	return "", strings.TrimSpace(tail), true
}
