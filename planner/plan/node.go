package plan

import (
	"sync/atomic"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/types"
)

// A Query is a bound SELECT.
type Query struct {
	Root    Node
	Outputs []Output
	Params  []types.Type
	// HasLiftedLiterals is set where the parameters stand for literals in the client's text.
	HasLiftedLiterals bool
	// ReadsClock is set where a literal such as 'today' was read.
	ReadsClock bool
	// Reads has the tables and views that the statement names, and those beneath the views.
	Reads []catalog.Name
	// Declared has the catalog's functions that the statement calls.
	Declared []*builtin.Func
	// IsRestricted is set where a row filter or a mask keeps something from the user.
	IsRestricted bool
	// Columns hands out the IDs of any further columns.
	Columns Columns
}

// Branch gives the query's plan with the columns of its result.
func (q *Query) Branch() Branch {
	root := Branch{Node: q.Root}
	for _, output := range q.Outputs {
		root.Columns = append(root.Columns, output.Column)
	}
	return root
}

// An Output is a column as the client sees it.
type Output struct {
	Name   string
	Column *Column
}

// A Node is a step of a plan, and yields rows. There is no node that only drops columns: a column that nothing reads is never
// computed.
type Node interface{ isNode() }

// A Scan reads a table.
type Scan struct {
	Table *catalog.Table
	// Columns matches Table.Columns.
	Columns []*Column
}

// Values is rows of expressions.
type Values struct {
	Columns []*Column
	Rows    [][]Expr
}

// Items gives the columns of a single row with their expressions, and nil for any other number of rows.
func (v *Values) Items() (items []Item) {
	for i := 0; len(v.Rows) == 1 && i < len(v.Columns); i++ {
		items = append(items, Item{Column: v.Columns[i], Expr: v.Rows[0][i]})
	}
	return items
}

// A Filter keeps the rows for which all of its conditions hold. They are tried in order,
// so an earlier one guards a later one that could fail.
type Filter struct {
	Input      Node
	Conditions []Expr
}

// An Item defines a column.
type Item struct {
	Column *Column
	Expr   Expr
}

// A Project adds columns to its input's. Its items do not read each other.
type Project struct {
	Input Node
	Items []Item
}

// A JoinKind says what a join does with rows that match and rows that do not.
type JoinKind uint8

// The kinds of join. A right join is a Left with its sides swapped. Semi and Anti yield only left columns.
const (
	Inner JoinKind = iota
	Left
	Full
	Semi
	Anti
)

// A Join is lateral when its right side reads columns of its left.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	On          []Expr
}

// A SortKey is one term of ORDER BY.
type SortKey struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}

// An AggregateCall defines a column from a group's rows.
type AggregateCall struct {
	Column *Column
	Func   *builtin.Func
	// Args of an ordered-set aggregate are its direct arguments, then the expressions of Order.
	Args     []Expr
	Distinct bool
	Order    []SortKey
	Filter   Expr
}

// A Grouping is a call of GROUPING(...). Keys has the positions of its arguments in the Aggregate's Keys.
type Grouping struct {
	Column *Column
	Keys   []int
}

// An Aggregate yields its keys, calls and groupings, and none of its input's columns. SELECT DISTINCT is an Aggregate without
// calls.
type Aggregate struct {
	Input Node
	Keys  []Item
	// Sets has each grouping set as positions in Keys. It is nil for a plain GROUP BY.
	Sets      [][]int
	Calls     []AggregateCall
	Groupings []Grouping
}

// A FrameUnit is what a frame's offsets count.
type FrameUnit uint8

// The units of a frame.
const (
	Range FrameUnit = iota
	Rows
	Groups
)

// A BoundKind is where one end of a frame lies.
type BoundKind uint8

// The kinds of frame bound.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// A Bound is one end of a frame. Offset is a bigint, except under Range, where it has the type of
// the distance between two sort keys.
type Bound struct {
	Kind   BoundKind
	Offset Expr
}

// An Exclusion is a frame's EXCLUDE clause.
type Exclusion uint8

// What a frame may exclude.
const (
	ExcludeNothing Exclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// A Frame is the rows that a window function sees.
type Frame struct {
	Unit       FrameUnit
	Start, End Bound
	Exclude    Exclusion
}

// DefaultFrame is the frame of a window that states none.
var DefaultFrame = Frame{End: Bound{Kind: CurrentRow}}

// A WindowCall defines a column from a window function, or from an aggregate over a window.
type WindowCall struct {
	Column    *Column
	Func      *builtin.Func
	Args      []Expr
	Filter    Expr
	Partition []Expr
	Order     []SortKey
	Frame     Frame
}

// A Window adds columns to its input's.
type Window struct {
	Input Node
	Calls []WindowCall
}

// A SetCall is a function in FROM, or a set-returning one in the select list, with a column for each of its outputs.
type SetCall struct {
	Call    *Call
	Columns []*Column
}

// An Expand repeats each input row once for each row of its set-returning calls. Several calls run side by side, as in ROWS
// FROM, and the shorter results are padded with NULLs.
type Expand struct {
	Input Node
	Calls []SetCall
	// Ordinality is nil without WITH ORDINALITY.
	Ordinality *Column
}

// A Sort orders its input. Filter, Project, Expand and Limit above it keep that order.
type Sort struct {
	Input Node
	Keys  []SortKey
}

// A Limit is LIMIT and OFFSET. Count and Offset are bigints, and either may be nil. If WithTies is set, Input is a Sort.
type Limit struct {
	Input         Node
	Count, Offset Expr
	WithTies      bool
}

// End gives offset+count, for a Limit that has a Count and whose bounds the rules have made constants.
func (l *Limit) End() int64 {
	end := l.Count.(*Const).Value.Int()
	if l.Offset != nil {
		end += l.Offset.(*Const).Value.Int()
	}
	return end
}

// A Barrier yields its input's rows. Nothing that Leaks may be moved beneath it, by our rules or by a server's, so such
// an expression never meets the rows that the input drops. Every row filter has one above it.
type Barrier struct{ Input Node }

// A SetKind is UNION, INTERSECT or EXCEPT.
type SetKind uint8

// The set operations.
const (
	Union SetKind = iota
	Intersect
	Except
)

// A Branch is a node and the columns that are taken from it, in order.
type Branch struct {
	Node    Node
	Columns []*Column
}

// A SetOp is UNION, INTERSECT or EXCEPT. Each branch's columns have the same type OIDs as Columns. Only a Union can have more
// than two branches.
type SetOp struct {
	Kind     SetKind
	All      bool
	Branches []Branch
	Columns  []*Column
}

// A CTE names rows that CTERefs read. Its pointer is its identity.
type CTE struct {
	Name string
	// IsMaterialized is set for MATERIALIZED, and IsInlined for NOT MATERIALIZED.
	IsMaterialized, IsInlined bool
}

// A With computes Definition once, for the CTERefs in Input.
type With struct {
	CTE        *CTE
	Definition Branch
	Input      Node
}

// A CTERef reads the rows of an enclosing With or Recursive. Each reference has its own Columns.
type CTERef struct {
	CTE     *CTE
	Columns []*Column
}

// A Recursive is Anchor UNION [ALL] Step, where Step's one CTERef reads the rows of the round before.
type Recursive struct {
	CTE          *CTE
	All          bool
	Anchor, Step Branch
	Columns      []*Column
}

// A View marks where a view was unfolded. It yields its input's columns.
type View struct {
	Name  catalog.Name
	Input Node
	// Columns are the view's own, the only ones that are read above it.
	Columns []*Column
}

// A Remote is a part of the plan that one source runs.
type Remote struct {
	Source string
	Input  Node
	// Columns is what the source sends.
	Columns []*Column
	// Types matches Columns. A numeric has its precision and scale where they are known.
	Types []types.Type
	SQL   string
	// Rows estimates the rows that are sent, after Keys have filtered them.
	Rows float64
	// Prepared, unless it is nil, is sent in place of SQL, which may then have parameters too.
	Prepared *Prepared
	// Keys are the filters of bind joins, which the source applies before it sends. The plan's answer is the same without
	// them.
	Keys []KeyFilter
	// Choices are more such filters.
	Choices []KeyChoice
	// Signature names the rows, for a later plan to find how many they were. It is 0 if nothing is to be learned of them.
	Signature uint64
	// Shipments fill the temporary tables that Input scans.
	Shipments []Shipment
	// Probe is set for a Remote whose rows a lookup join finds by their keys.
	Probe *Probe
}

// A KeyFilter is one bind join. It says that a Remote's row is needed only if its Value equals the Key of some row of From.
type KeyFilter struct {
	From *Remote
	Key  Expr
	// Op takes Value, then Key.
	Op    *builtin.Func
	Value Expr
	// Worth is the most keys that would still spare enough rows to pay for sending them.
	Worth int
	// The rest is only set in a KeyChoice. Where, unless it is nil, picks the rows of From that have keys.
	Where Expr
	// MostRows is how many rows of From are worth waiting for.
	MostRows float64
}

// A Shipment is rows that are copied into a temporary table of a source.
type Shipment struct {
	Table *catalog.Table
	Plan  *Placed
}

// A Placed is a plan whose every Scan is inside a Remote.
type Placed struct {
	Branch
	// Rows is an estimate.
	Rows float64
	// Lookups are tried first. The plan's answer is the same without them.
	Lookups []*Lookup
	// Signature names a plan that was chosen over others, for a later choice to find how long it took. It is 0 otherwise.
	Signature uint64
	// Outdated, which may be nil, is set once a run has shown something that might lead to another plan.
	Outdated *atomic.Bool
}

// IsOutdated reports whether the query is worth planning again.
func (p *Placed) IsOutdated() bool { return p != nil && p.Outdated != nil && p.Outdated.Load() }

func (*Scan) isNode()      {}
func (*Values) isNode()    {}
func (*Filter) isNode()    {}
func (*Project) isNode()   {}
func (*Join) isNode()      {}
func (*Aggregate) isNode() {}
func (*Window) isNode()    {}
func (*Expand) isNode()    {}
func (*Sort) isNode()      {}
func (*Limit) isNode()     {}
func (*Barrier) isNode()   {}
func (*SetOp) isNode()     {}
func (*With) isNode()      {}
func (*CTERef) isNode()    {}
func (*Recursive) isNode() {}
func (*View) isNode()      {}
func (*Remote) isNode()    {}
