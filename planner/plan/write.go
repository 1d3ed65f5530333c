package plan

import (
	"cmp"
	"slices"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/types"
)

// A Verb is a kind of write, as SQL spells it.
type Verb string

// The verbs. Nothing occurs only in an Action, never as a Write's own verb.
const (
	Insert  Verb = "INSERT"
	Update  Verb = "UPDATE"
	Delete  Verb = "DELETE"
	Merge   Verb = "MERGE"
	Nothing Verb = "DO NOTHING"
)

// A Match is the rows that an Action is for, as MERGE spells them.
type Match string

// An UPDATE's or a DELETE's action is for Matched rows, and an INSERT's for NotMatched ones.
const (
	Matched            Match = "MATCHED"
	NotMatched         Match = "NOT MATCHED"
	NotMatchedBySource Match = "NOT MATCHED BY SOURCE"
)

// A Write is a bound INSERT, UPDATE, DELETE or MERGE. Its expressions read the columns of Target and of Source.
type Write struct {
	Verb Verb
	// Table is the target as clients see it, and Target as its source holds it.
	Table  *catalog.Table
	Target *Scan
	// Source is nil where the statement has no rows beside the target's.
	Source Node
	// CTEs, which have no Input, are for Source and for subqueries. Each comes after those that it reads.
	CTEs []*With
	// On is the condition that joins Target and Source. Identity, if not nil, is used instead: it has the columns of Source
	// that identify one row of Target.
	On       []Expr
	Identity []*Column
	// Actions has one item for each WHEN clause of a MERGE, one for each row of an INSERT without Source, and otherwise just
	// one.
	Actions  []Action
	Conflict *Conflict
	// Finished is set where Source is a staging table of values that fit their columns, with at most one row for each of Target.
	Finished bool

	// Returned stands for the rows that were written, and is nil without RETURNING. Its columns are some of Target's, with
	// their new values, some of Source's, and ActionTaken, which is merge_action().
	Returned    *Scan
	ActionTaken *Column
	// Computed defines those of Returned's columns that the source computes, by its own functions, from each row that it writes.
	Computed []Item
	// Query has the statement's parameters. Its plan computes the RETURNING list from Returned, or else the new rows of a
	// table that lives in this process.
	Query *Query
}

// An Action is what happens to one row.
type Action struct {
	When Match
	// Condition may be nil.
	Condition Expr
	Verb      Verb
	// Columns are positions in the table. Values has a value of that column's type OID for each, or nil for DEFAULT.
	Columns []int
	Values  []Expr
	// Overriding is "", SYSTEM or USER.
	Overriding string
}

// A Conflict is ON CONFLICT.
type Conflict struct {
	// Columns, which are positions in the table, or else Constraint names the unique key. With neither, a conflict on any key
	// counts.
	Columns    []int
	Constraint string
	// Excluded is the row that was to be inserted.
	Excluded *Scan
	Action   Action
}

// MapExprs copies the write with f applied to each of its own expressions. The conditions of On are passed as one AND.
func (w *Write) MapExprs(f func(Expr) Expr) *Write {
	mapper := Mapper{Expr: f}
	action := func(a Action) Action {
		a.Condition, a.Values = mapper.expr(a.Condition), mapSlice(a.Values, mapper.expr)
		return a
	}
	mapped := *w
	mapped.On = slices.DeleteFunc(Conjuncts(f(And(w.On...))), func(e Expr) bool {
		c, ok := e.(*Const)
		return ok && c.Value.Bool()
	})
	mapped.Actions = mapSlice(w.Actions, action)
	mapped.Computed = mapSlice(w.Computed, func(it Item) Item { return Item{Column: it.Column, Expr: f(it.Expr)} })
	if w.Conflict != nil {
		mapped.Conflict = new(*w.Conflict)
		mapped.Conflict.Action = action(w.Conflict.Action)
	}
	return &mapped
}

// Exprs lists what MapExprs maps, in its order.
func (w *Write) Exprs() (exprs []Expr) {
	w.MapExprs(func(e Expr) Expr {
		exprs = append(exprs, e)
		return e
	})
	return exprs
}

// IsUpsert reports whether the write inserts the rows that it does not find in its target.
func (w *Write) IsUpsert() bool {
	return w.Conflict != nil || w.Verb == Merge && slices.ContainsFunc(w.Actions, func(a Action) bool { return a.Verb == Insert })
}

// Join gives the join that pairs the rows of Target and Source.
func (w *Write) Join() *Join {
	return &Join{Left: w.Target, Right: cmp.Or(w.Source, Node(OneRow())), On: w.On}
}

// Under puts the write's CTEs around a plan that may read them.
func (w *Write) Under(n Node) Node {
	for _, c := range slices.Backward(w.CTEs) {
		n = &With{CTE: c.CTE, Definition: c.Definition, Input: n}
	}
	return n
}

// Tables lists the tables that the write reads, apart from its target.
func (w *Write) Tables() []*catalog.Table {
	return slices.Concat(Tables(w.Under(Where(OneRow(), w.Exprs()...))), Tables(w.Join().Right))
}

// InsertOf makes the write that adds a query's rows to the first columns of a table.
func InsertOf(table *catalog.Table, q *Query) *Write {
	w := &Write{Verb: Insert, Table: table, Target: &Scan{Table: table}, Source: q.Root, Query: &Query{Params: q.Params, Columns: q.Columns}}
	for _, c := range table.Columns {
		w.Target.Columns = append(w.Target.Columns, w.Query.Columns.New(c.Name, c.Type))
	}
	action := Action{When: NotMatched, Verb: Insert}
	for i, output := range q.Outputs {
		value := Expr(output.Column)
		if oid := table.Columns[i].Type.OID; oid != value.Type().OID {
			value = Cast(value, oid.Type())
		}
		action.Columns, action.Values = append(action.Columns, i), append(action.Values, value)
	}
	w.Actions = []Action{action}
	return w
}

// A PlacedWrite says how a write is run: its rows are staged in the target's source, which then runs its statements.
type PlacedWrite struct {
	Stages     []Stage
	Statements []string
	// CountQuery, if not "", runs before Statements, and gives the number of rows that they will write.
	CountQuery string
	// Before and After, if not "", are queries that run before and after Statements. They supply the rows for RETURNING where
	// the statements cannot.
	Before, After string
	// Returning has the types of the Write's Returned columns.
	Returning []types.Type
	// Direct, if not nil, is the target table with just the columns that are written. The rows of the only stage may be
	// appended straight to it, instead of running Statements.
	Direct *catalog.Table
	// Explain prints the plan.
	Explain func() []string
}

// A Stage is a staging table with the plan that fills it.
type Stage struct {
	Shipment
	// For, if not nil, has an entry for each staged column: the target's column that will store its values unchanged, or nil.
	For []*catalog.Column
}

// HasDefaults reports whether the write may need to know a column's default.
func (w *Write) HasDefaults() bool {
	return w.Conflict != nil || slices.ContainsFunc(w.Actions, func(a Action) bool { return slices.Contains(a.Values, nil) })
}

// WithNulls copies the write with NULL in place of the defaults of the columns at some places.
func (w *Write) WithNulls(places []int) *Write {
	var read ColumnSet
	if w.Conflict != nil && w.Conflict.Excluded != nil {
		read = Reads(w.Exprs()...)
	}
	filled := w.MapExprs(func(e Expr) Expr { return e })
	fill := func(a *Action) {
		for _, place := range places {
			null := Null(w.Target.Columns[place].Typ.OID.Type())
			if i := slices.Index(a.Columns, place); i >= 0 && a.Values[i] == nil {
				a.Values[i] = null
			} else if i < 0 && a.Verb == Insert && read != nil && read[w.Conflict.Excluded.Columns[place]] {
				a.Columns, a.Values = append(slices.Clip(a.Columns), place), append(a.Values, null)
			}
		}
	}
	for i := range filled.Actions {
		fill(&filled.Actions[i])
	}
	if filled.Conflict != nil {
		fill(&filled.Conflict.Action)
	}
	return filled
}
