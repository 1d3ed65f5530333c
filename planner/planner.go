// Package planner reads SQL, and decides which parts of a query each source runs and which run here.
// It opens no connections. Pushdown may change what a query costs, never its answer.
package planner

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/catalog/access"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/bind"
	"github.com/pgweave/pgweave/planner/internal/parse"
	"github.com/pgweave/pgweave/planner/internal/read"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/stmt"
)

// Parse reads the statements of a text, leaving out empty ones. One syntax error fails them all.
func Parse(sql string) ([]stmt.Statement, error) { return read.Statements(sql) }

// ParseValue reads the text of a parameter, and stops when ctx ends.
func ParseValue(ctx context.Context, t types.Type, text string, settings *types.Settings) (types.Value, error) {
	return bind.ParseValue(ctx, t, text, settings)
}

// SetParseMemory lets Parse take longer texts, as far as they fit into so many bytes.
func SetParseMemory(bytes int64) { parse.Memory.Store(bytes) }

// Texts splits SQL that Parse has accepted into the text of each statement.
func Texts(sql string) []string { return read.Texts(sql) }

// A Scope is what gives a query's names, literals and parameters their meaning.
type Scope struct {
	Snapshot catalog.Snapshot
	// SearchPath lists the schemas of unqualified table names.
	SearchPath []string
	// Settings may be nil for the defaults.
	Settings *types.Settings
	// Params has the types that the client gave. One that is missing, or has OID 0, is inferred.
	Params []types.Type
	// NoParams makes a parameter an error, as it is in the simple protocol.
	NoParams bool
	// User's grants and policies apply. With nil, which is the server itself, none do.
	User *access.User
	// ShowsRules lets an error say why a rule denies a table, which is for admins.
	ShowsRules bool
	// CopiesOperands makes the binder copy an operand instead of using plan.Named. The first release bound queries that way,
	// and named its stored caches after those plans, so this is needed to find them.
	CopiesOperands bool
	// Lifted has the constants that are bound as parameters, with their numbers.
	Lifted map[*pg.A_Const]int32
}

// Bind resolves a query's names and types by PostgreSQL's rules. It leaves the query as it is, so it may be called again.
func Bind(ctx context.Context, s *stmt.Select, scope Scope) (*plan.Query, error) {
	return bind.Select(ctx, s.SQL, s.Tree, bind.Scope(scope))
}

// BindCall binds CALL of a source's procedure, as a query of the row of its OUT parameters.
func BindCall(ctx context.Context, c *stmt.Call, scope Scope) (*plan.Query, error) {
	return bind.Call(ctx, c.SQL, c.Tree, bind.Scope(scope))
}

// BindType resolves a type that a statement names and that is not built in.
func BindType(t stmt.TypeName, scope Scope) (types.Type, error) {
	return bind.TypeIn(bind.Scope(scope), t.Tree, t.SQL)
}

// BindView binds a view's definition. An error's position is in the view's SQL.
func BindView(ctx context.Context, snapshot catalog.Snapshot, view *catalog.View) (*plan.Query, error) {
	return bind.View(ctx, snapshot, view)
}

// CheckRule binds a role's row filter and masks for a table or a view.
func CheckRule(ctx context.Context, snapshot catalog.Snapshot, name catalog.Name, rule access.Rule) error {
	return bind.Rule(ctx, snapshot, name, rule)
}

// ParseRule finds the mistakes of syntax in a row filter or a mask.
func ParseRule(sql string) error { return bind.ParseRule(sql) }

// HiddenColumns returns a function that reports whether a column of a table or a view is hidden from a user.
func HiddenColumns(ctx context.Context, snapshot catalog.Snapshot, user *access.User, name catalog.Name) func(column string) bool {
	return bind.Hidden(ctx, snapshot, user, name)
}

// ReadsHidden reports whether a view's SQL may name a column that does not exist for a user.
func ReadsHidden(ctx context.Context, snapshot catalog.Snapshot, user *access.User, view catalog.Name) bool {
	return bind.ReadsHidden(ctx, snapshot, user, view)
}

// BindArguments gives the query whose one row is the values of a prepared statement's parameters.
func BindArguments(ctx context.Context, e *stmt.Execute, params []types.Type, scope Scope) (*plan.Query, error) {
	if len(params) == 0 {
		return bind.Arguments(ctx, e.SQL, nil, nil, bind.Scope(scope))
	}
	if len(e.Arguments) != len(params) {
		return nil, sqlerr.New(sqlerr.SyntaxError, `wrong number of parameters for prepared statement "%s"`, e.Name).
			WithDetail("Expected %d parameters but got %d.", len(params), len(e.Arguments))
	}
	return bind.Arguments(ctx, e.SQL, e.Arguments, params, bind.Scope(scope))
}
