// Package stmt defines a type for each kind of SQL statement. The planner produces them from SQL text, and a session
// runs them.
package stmt

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgweave/pgweave/pg/types"
)

// A Statement is a pointer to one of the types that this package names after statements, or a *Refused.
type Statement interface{ isStatement() }

// A Select is a query whose names are not resolved yet.
type Select struct {
	Hints Hints
	// SQL is the whole text that contains the query. The positions in errors count from its start.
	SQL  string
	Tree *pg.SelectStmt
	// Template is set in place of Tree for a text that was not parsed. Literals then has the text of each of its parameters.
	Template *Template
	Literals []string
}

// A Template is a query that stands for all that differ from it only in some literals.
type Template struct {
	Select *Select
	// Numbers has those literals with their numbers as parameters, and Params their types.
	Numbers map[*pg.A_Const]int32
	Params  []types.Type
}

// An Explain is EXPLAIN [ANALYZE].
type Explain struct {
	// Select is nil for the plan of a Write.
	Select                 *Select
	Write                  *Write
	Analyze, NoCosts, JSON bool
}

// A Set is SET or RESET.
type Set struct {
	// Name is in lower case.
	Name string
	// Value is as set_config takes it. A time zone given as an offset is spelt as SHOW spells it: <+02>-02.
	Value string
	Local bool
	// Default is RESET or SET ... TO DEFAULT. With All it is RESET ALL, which has no Name.
	Default, All bool
	// Reset tells RESET from SET.
	Reset bool
}

// A Show is SHOW. Its Name is in lower case, and "all" for SHOW ALL.
type Show struct{ Name string }

// A TransactionKind says which statement a Transaction is.
type TransactionKind uint8

// The statements that control transactions.
const (
	Begin TransactionKind = iota
	StartTransaction
	Commit
	Rollback
	Savepoint
	Release
	RollbackTo
	SetTransaction
	SetSessionCharacteristics
)

// A Transaction is a statement that controls transactions.
type Transaction struct {
	Kind TransactionKind
	// Isolation is as SHOW gives it, such as "repeatable read", or "" where the statement names none.
	Isolation string
	// ReadOnly is nil where the statement says neither READ ONLY nor READ WRITE.
	ReadOnly *bool
	// Chain is AND CHAIN.
	Chain bool
	// Name is the savepoint's.
	Name string
}

// A Deallocate is DEALLOCATE, of one prepared statement or of all.
type Deallocate struct {
	Name string
	All  bool
}

// A Discard is DISCARD.
type Discard struct {
	// Target is ALL, PLANS, SEQUENCES or TEMP.
	Target string
}

// An Unlisten is UNLISTEN, which drivers send to reset a connection.
type Unlisten struct{}

// A Refused is a statement that fails when it is reached, after those before it have run.
type Refused struct{ Err error }

func (*Select) isStatement()      {}
func (*Explain) isStatement()     {}
func (*Set) isStatement()         {}
func (*Show) isStatement()        {}
func (*Transaction) isStatement() {}
func (*Deallocate) isStatement()  {}
func (*Discard) isStatement()     {}
func (*Unlisten) isStatement()    {}
func (*Refused) isStatement()     {}

// A Write is an INSERT, UPDATE, DELETE or MERGE whose names are not resolved yet.
type Write struct {
	Hints Hints
	SQL   string
	Tree  *pg.Node
}

func (*Write) isStatement() {}

// Hints has the values that a statement's /*+ name(value) */ comments give to settings, by the settings' names.
type Hints map[string]string

// A Prepare is PREPARE.
type Prepare struct {
	Name   string
	Params []types.Type
	// Defined holds the names of the parameter types that are not built in, by their index in Params.
	Defined   map[int]TypeName
	Statement Statement
}

// A TypeName names a type that only the catalog can resolve. SQL is the whole text that it came in.
type TypeName struct {
	SQL  string
	Tree *pg.TypeName
}

// A Call is CALL of a source's procedure.
type Call struct {
	SQL  string
	Tree *pg.FuncCall
}

func (*Call) isStatement() {}

// An Execute is EXECUTE.
type Execute struct {
	Name      string
	SQL       string
	Arguments []*pg.Node
}

func (*Prepare) isStatement() {}
func (*Execute) isStatement() {}
