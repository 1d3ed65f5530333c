// Package sqlgen writes a plan as SQL in any dialect, or says why that dialect cannot give PostgreSQL's answer. It takes plans
// as the planner's rules leave them: the only set operation is UNION ALL, limits are constants, and a Sort is at the root or
// under a Limit. Before it prints a plan, package guard adds the guards that the server needs.
package sqlgen

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A Dialect is what one kind of server can be trusted to compute, and how to ask for it.
// Whatever it does not list is refused. A function that returns false refuses too.
type Dialect struct {
	Name string
	Syntax
	// Literal writes a constant, which may be NULL, so that the server gives it the operand's type.
	Literal func(Operand) (string, bool)
	// Comparable converts operands so that the server's = compares them as PostgreSQL does, and also its < if ordered is set.
	// Grouping and sorting pass a single operand. A result that has IsKey set, or another type OID, is only good for comparing
	// and cannot be returned as the value.
	Comparable func(ordered bool, operands []Operand) ([]Operand, bool)
	// Convert casts a numeric operand to the server's representation of the type to. It is nil where the server has only one.
	Convert func(o Operand, to types.Type) (Operand, bool)
	// UnifyText, which may be nil, gets the text operands that CASE, COALESCE, VALUES or UNION merge into one value. It
	// converts them in place to a common form, and returns that form.
	UnifyText func(operands []Operand, to types.Type) (catalog.Form, bool)
	// RecursiveColumn, which may be nil, gives a column of a recursive query the one form that both of its terms can share.
	RecursiveColumn func(Operand) (Operand, bool)
	// Range, which may be nil, gives the sort key and the offset of a RANGE frame.
	Range func(key, offset Operand) (keySQL, offsetSQL string, ok bool)
	// Rules are tried in order, by the name of the function, operator or form.
	Rules map[string][]Rule
	// Native, which may be nil, writes the calls that only a source computes: those whose Func has a Remote.
	// A dialect that has it is also asked to sort and group by opaque types.
	Native func(*Call) (Operand, bool)
	// ColumnList goes with Native. It writes the column definition list of a function that returns records of no fixed columns.
	ColumnList func(columns []types.Type) (string, bool)
	// CallRoutine, which may be nil, writes the call of a routine that has a Table: a function as an item of FROM, and a procedure
	// as a whole statement that gives its output parameters as one row. args has one operand for each parameter, with no SQL if the
	// call leaves it out.
	CallRoutine func(r *catalog.Routine, args []Operand) (string, bool)
	// FixRows encloses an item of FROM that has columns with Regroups, so that it has the rows of SELECT * in any statement.
	FixRows func(item string, columns []catalog.Column) string
	// Prefilter, which may be nil, gets a comparison or IN that filters rows, and whose first operand is a column with a Read. It gives
	// a condition on the stored column, for an index to serve. That is sent as well, and must hold wherever the comparison does.
	Prefilter func(op string, operands []Operand) (string, bool)
	// Refuses, which may be nil, bars a call before any rule is tried, also a form such as CASE that needs none.
	Refuses func(*Call) bool
	// ResultColumn, which may be nil, writes a column of the result so that the server sends it without loss.
	ResultColumn func(Operand) string
	// TableQuery, which may be nil, rewrites the query of an `sql` table so that it means the same inside a larger one.
	TableQuery func(sql string) string
	// Fallback, which may be nil, gets the calls that nothing else writes.
	Fallback func(*Call) (Operand, bool)

	// DefaultCollation is that of literals, and of text made from other types.
	DefaultCollation string
	// DefersConstantErrors is set where a call that fails on constants raises its error only once a row reaches it.
	// Most servers fold constants first, and are not sent such a call.
	DefersConstantErrors bool
	// ComputesEveryArm is set where CASE and COALESCE may compute the arguments that they do not need, and raise their errors.
	ComputesEveryArm bool
	// ComputesBeforeWhere is set where a select list may be computed for rows that WHERE or a join then drops.
	ComputesBeforeWhere bool
	// LosesEmptyGroup is set where a correlated aggregate over no rows may give no row, unless it also counts them.
	LosesEmptyGroup bool
	// TrustsKeys is set where the server plans by keys that it does not enforce, and so may skip removing duplicates.
	TrustsKeys bool
	// LimitsLate is set where the planner should move a LIMIT below left joins and below what can fail, as the server will not.
	LimitsLate bool
	// Workaround, which may be nil, sees each step just before it is printed, and may replace it or return a *Refusal.
	Workaround func(plan.Node) (plan.Node, error)
	// Admits, which may be nil, sees a whole query with its guards, and may refuse it as too large for the server to plan.
	// Otherwise it returns what takes the place of MaxLength for that query.
	Admits func(plan.Node) (maxLength int, err error)
	// Lists, which may be nil, runs set-returning functions on a server without RowsFrom.
	Lists *Lists
	// Materialized is the keyword, with a blank after it, that makes the server compute a CTE once instead of once for each
	// reader.
	Materialized string
	// Input, which may be nil, names a table with the columns c0, c1 and so on that holds a node's rows.
	// Repeated is set where the server might scan it more than once.
	Input func(n plan.Node, columns []types.Type, repeated bool) string

	// Scans is set for a source that has no SQL, and is asked for a table's rows instead.
	Scans bool
	// Columnar is set for a server that joins and groups rows much faster than it sends them.
	Columnar bool
	// TakesParameter, which may be nil, says that a Preparer can send every value of a type.
	TakesParameter func(types.Type) bool
	// KeyParameters is nil for a server that is sent constants as they are.
	KeyParameters *KeyParameters
	// MaxKeys is the longest list of a join's keys that the server takes well. With 0, none is sent.
	MaxKeys int
	// MaxArrayKeys is the longest array of integer keys that the server takes well after = ANY, or 0.
	MaxArrayKeys int
	// GuessesGroups is set for a server that expects an expression to have as many values as the columns that it reads, and
	// a union's columns to have few.
	GuessesGroups bool
	// Temporary, which may be nil, describes a connection's nth temporary table, for a Shipper to make.
	Temporary func(n int, columns []types.Type) (*catalog.Table, bool)
	// Carry is set for a cluster that reaches other sources. It describes the table through which the cluster reads a
	// fragment, or says why it cannot.
	Carry func(Fragment) (*catalog.Table, error)
	// Writes is nil for a server that pgweave does not write to.
	Writes *Writes

	// NeedsProof is set for a dialect that has not met its real server. Each construct is then tried on the user's before its
	// first use, unless the catalog says otherwise.
	NeedsProof bool

	never map[string]bool
	// experience is nil where the dialect is trusted as it is.
	experience *Experience
}

// Lists is how a dialect runs set-returning functions through unnest.
type Lists struct {
	// Collect writes a list with an element for each of the call's rows.
	Collect func(*Call) string
	// Field takes one column from such an element, which may be NULL.
	Field func(element string, place int, t types.Type) Operand
}

// A Rule writes some calls of one function so that they give PostgreSQL's answer.
type Rule struct {
	// Args, unless nil, has a test for each argument.
	Args []func(Operand) bool
	// When, unless nil, must hold too.
	When func(*Call) bool
	// SQL has {0}, {1} and so on for the arguments. Write takes its place where a template is not enough.
	SQL   string
	Write func(*Call) (Operand, bool)
	// IsPredicate is set where the rule's SQL is a condition. That matters to a server whose conditions are not values: see
	// Syntax.AsValue.
	IsPredicate bool
	// TakesUnwritten lets the rule see arguments that the dialect could not write by themselves. For example, upper(x) = 'A'
	// may have an exact form though upper(x) has none.
	TakesUnwritten bool
}

// Rules is a dialect's table.
type Rules map[string][]Rule

// Add appends a rule under each of the names, which are separated by spaces.
func (r Rules) Add(names string, rule Rule) {
	for name := range strings.FieldsSeq(names) {
		r[name] = append(r[name], rule)
	}
}

// Template adds a rule that fills SQL with its arguments, which must pass the tests.
func (r Rules) Template(names, sql string, args ...func(Operand) bool) {
	r.Add(names, Rule{Args: args, SQL: sql})
}

// Value adds a rule that a function writes. With no tests it takes any arguments.
func (r Rules) Value(names string, write func(*Call) (Operand, bool), args ...func(Operand) bool) {
	r.Add(names, Rule{Args: args, Write: write})
}

// Predicate is Value for a rule that writes a condition.
func (r Rules) Predicate(names string, write func(*Call) (Operand, bool), args ...func(Operand) bool) {
	r.Add(names, Rule{Args: args, Write: write, IsPredicate: true})
}

func (r Rule) apply(c *Call) (Operand, bool) {
	matches := r.Args == nil || slices.EqualFunc(r.Args, c.Args, func(test func(Operand) bool, o Operand) bool { return test(o) })
	switch {
	case !matches || r.When != nil && !r.When(c):
		return Operand{}, false
	case r.Write != nil:
		return r.Write(c)
	}
	return c.Operand(Fill(r.SQL, c.Args...)), true
}

// Without returns a copy of the dialect that refuses the functions and operators of these names.
func (d *Dialect) Without(names []string) (*Dialect, error) {
	less := *d
	less.never = maps.Collect(maps.All(d.never))
	var unknown []error
	for _, name := range names {
		less.never[name] = true
		if len(builtin.Overloads(name)) == 0 && !slices.Contains(formNames, name) {
			unknown = append(unknown, fmt.Errorf("there is no rule named %q: a rule has the name of its function or operator", name))
		}
	}
	return &less, errors.Join(unknown...)
}

var formNames = strings.Split("and,or,not,is null,case,coalesce,greatest,least,cast,is not distinct from,nullif,in,any,all,array,subscript,slice,group by,order by,from_format,"+
	"values,join,aggregation,window,limit,union,subquery,"+builtin.DigestName, ",")

// A Refusal says what a dialect cannot compute as PostgreSQL does.
type Refusal struct{ Construct string }

func (r *Refusal) Error() string { return "no exact form for " + r.Construct }

// ErrTooLong refuses a statement for its size alone.
var ErrTooLong error = &Refusal{Construct: "a statement this long"}

func refuse(format string, args ...any) error {
	return &Refusal{Construct: fmt.Sprintf(format, args...)}
}
