// Package catalog reads and validates the YAML catalog (Load), and describes the tables and views that queries see
// (Snapshot). It opens no connection to a source.
package catalog

import (
	"context"

	"github.com/pgweave/pgweave/pg/types"
)

// A Name is the schema-qualified name by which clients know a table or a view.
type Name struct{ Schema, Table string }

func (n Name) String() string { return n.Schema + "." + n.Table }

// A Snapshot is every table and view at one moment. What it returns never changes.
type Snapshot interface {
	// Schemas lists the schemas in order.
	Schemas() []string
	// Names lists a schema's tables and views in order.
	Names(schema string) []string
	// Lookup finds a table or a view; both are nil when there is none.
	// It may have to ask a source for a table's columns, and fails if that source is down.
	Lookup(ctx context.Context, name Name) (*Table, *View, error)
}

// A View is a SELECT in PostgreSQL's dialect, under a name.
type View struct {
	Name        Name
	SQL         string
	Description string
}

// A Table describes a source's table, or a query in the source's dialect that is served as a table.
type Table struct {
	Name   Name
	Source string
	// Remote is the source's own name for the table, part by part and unquoted.
	Remote []string
	// SQL, where it is set, is a query that stands for the table.
	SQL         string
	Description string
	Columns     []Column
	// PrimaryKey and Unique hold indexes into Columns. Either the source enforces these keys, or the catalog declares
	// them.
	PrimaryKey  []int
	Unique      [][]int
	ForeignKeys []ForeignKey
	// KeyHasNulls is set where one stored value of a primary key's column is served as NULL, as HANA's empty date is. The key
	// still identifies a row, if NULL is taken to equal NULL.
	KeyHasNulls bool `json:",omitempty"`
	// Rows is an estimate, and negative when there is none.
	Rows float64
	// ParallelReads is how many connections may read the table at once. 0 means one.
	ParallelReads int
	// NoCopies keeps the table's rows out of other sources.
	NoCopies bool
	// Derived is set for a view or a foreign table of the source.
	Derived bool `json:",omitempty"`
	// HasPolicies is set if the source applies row-level security of its own to the table.
	HasPolicies bool `json:",omitempty"`
	// Unwritable is the reason why the table cannot be written to, or "".
	Unwritable string `json:",omitempty"`
	// Unreadable, unless "", is why the source cannot tell the table's columns. Columns then has only a placeholder.
	Unreadable string `json:",omitempty"`
	// Withheld, unless "", is why queries of the table are refused, though the source would answer them.
	Withheld string `json:",omitempty"`
	// Pending is set while the source has yet to read the table to learn its columns. Columns then has those that it had
	// before it changed, or none.
	Pending bool `json:",omitempty"`
	// Parent is set for a table whose rows include those of its partitions or children.
	Parent bool `json:",omitempty"`
	// Local is set, instead of Source, for a table whose rows this process produces.
	Local func(context.Context, Request) (types.Rows, error) `json:"-"`
	// Empty is set for a local table that never has rows, so that no plan need read it.
	Empty bool `json:"-"`
	// Arguments is SQL in the source's dialect that is written after the table's name, to pass parameters or to select
	// a partition.
	Arguments string `json:"-"`
	// RowLock is a clause such as FOR UPDATE that ends a query of the table, for a server that locks no rows in a subquery.
	// Such a query reads no other table, and only filters and computes.
	RowLock string `json:"-"`
	// NamesArguments is set for a view that takes the catalog's "parameters" in named notation, as a function would.
	NamesArguments bool `json:",omitempty"`
	// SelectList, if it is set, is SQL in the source's dialect that gives Columns from the table under the alias t.
	SelectList string `json:",omitempty"`
	// Filter holds the conditions from the source's "filter" key. Only rows that meet all of them are served.
	Filter []Equality `json:"-"`
	// Stored describes the table with the types and keys that it has in the source. It is set if a column has an
	// Override.
	Stored *Table `json:"-"`
}

// MayBeNullInKey reports whether a column of the primary key can be NULL.
func (t *Table) MayBeNullInKey(place int) bool { return t.KeyHasNulls && !t.Columns[place].NotNull }

// DigitsCollation is the Collation of a stored column that has a Format, such as YYYYMMDD. Text of digits and
// punctuation in fixed positions sorts alike under every collation. So a dialect may compare such a column with a
// constant without adding COLLATE, which lets the source use its index.
const DigitsCollation = "digits"

// An Equality requires the column at an index of Columns to equal a value of the column's stored type.
type Equality struct {
	Column int
	Value  types.Value
}

// An Override says how the values that a source stores are converted into those that a column serves.
type Override struct {
	// Format is the layout of a stored date or time, such as YYYYMMDD. Without one, the values are cast.
	Format string
	// NullIf lists the stored values that are served as NULL.
	NullIf []types.Value
}

// A Request asks for the rows of a local table, or of a source that has no SQL.
type Request struct {
	// Columns holds the indexes of the columns to return, in order.
	Columns []int
	// Filters and Bounds are hints that let the table skip rows. It may ignore them, since the caller applies the
	// conditions again. Their columns are among Columns.
	Filters []Filter
	Bounds  []Bound
}

// A Bound is a condition that compares a numeric, date or time column with a value of its type. Op is <, <=, > or >=.
type Bound struct {
	Column int
	Op     string
	Value  types.Value
}

// A Filter is a condition that a column is identical (Go's ==) to one of Values.
type Filter struct {
	Column int
	Values []types.Value
	// Prefix, if it is set, replaces Values: the column's text must begin with it.
	Prefix string
}

// A ForeignKey names, as the source does, the table and columns that some columns refer to.
type ForeignKey struct {
	Columns       []int
	Remote        []string
	RemoteColumns []string
}

// A Column is a table's column.
type Column struct {
	Name string
	// Remote is the source's own name for the column, unquoted.
	Remote      string
	Type        types.Type
	NotNull     bool
	Description string
	// Native is the source's name for the column's type.
	Native string
	// Read, where it is set, is the source's SQL that gives the column as Type; {0} stands for the column.
	Read string
	// CanFail is set where the source fails on some stored values as it reads them, so that a condition on the column
	// could reveal a row that a policy hides.
	CanFail bool `json:",omitempty"`
	// FormerRead, if it is set, is the SQL that an earlier release used for Read, or {0} if that had none. WasNotNull is set
	// where that release set NotNull, and this one does not. Caches on disk are identified by these, so that they still open.
	FormerRead string `json:",omitempty"`
	WasNotNull bool   `json:",omitempty"`
	// Collation is the source's name for how the column's text compares, where its dialect needs to know.
	Collation string
	Form      Form `json:",omitzero"`
	// Distinct is an estimate of the number of values, and 0 when there is none.
	Distinct float64
	// Override is nil for a column that is served as it is stored.
	Override *Override `json:"-"`
	// Generated is set for a column that the source computes from the others.
	Generated bool `json:",omitempty"`
	// Regroups is set if the source may give other rows when a statement does not use the column, as HANA does for a
	// calculation view. See Dialect.FixRows.
	Regroups bool `json:",omitempty"`
	// Hidden keeps a column out of *, as PostgreSQL's system columns are.
	Hidden bool `json:",omitempty"`
	// AsText is set for a column of another type than text that its source can also give as text.
	AsText TextForm `json:",omitzero"`
	// StoredType is set where Read narrows the stored value, as from a number to a boolean. A type that the catalog gives
	// the column is cast from this type, without Read.
	StoredType types.OID `json:",omitempty"`
}

// A TextForm says how to read a column when the catalog overrides its type with text. Its fields replace the Column's
// fields of the same names.
type TextForm struct {
	// Type is text or an array of it, or a varchar of a Length.
	Type            types.OID
	Length          int    `json:",omitempty"`
	Read, Collation string `json:",omitempty"`
	Form            Form   `json:",omitzero"`
}
