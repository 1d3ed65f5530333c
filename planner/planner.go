// Package planner reads SQL, and decides which parts of a query each source runs and which run here.
// It opens no connections. Pushdown may change what a query costs, never its answer.
package planner

import (
	"context"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/internal/access"
	"github.com/pgweave/pgweave/internal/plan"
	"github.com/pgweave/pgweave/internal/types"
	"github.com/pgweave/pgweave/planner/internal/bind"
	"github.com/pgweave/pgweave/planner/internal/parse"
)

// Parse reads the statements of a text, leaving out empty ones. One syntax error fails them all.
func Parse(sql string) ([]Statement, error) {
	nodes, err := parse.Statements(sql)
	if err != nil {
		return nil, err
	}
	statements := make([]Statement, len(nodes))
	for i, node := range nodes {
		if statements[i], err = (text{sql: sql, hints: hintsOf(textOf(sql, node))}).statementOf(node.Stmt); err != nil {
			statements[i] = &Refused{Err: err}
		}
	}
	return statements, nil
}

// Texts cuts a text that Parse has taken into those of its statements.
func Texts(sql string) (texts []string) {
	nodes, _ := parse.Statements(sql)
	for _, node := range nodes {
		texts = append(texts, strings.TrimSpace(textOf(sql, node)))
	}
	return texts
}

func textOf(sql string, node *pg.RawStmt) string {
	if node.StmtLen == 0 {
		return sql[node.StmtLocation:]
	}
	return sql[node.StmtLocation:][:node.StmtLen]
}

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
}

// Bind resolves a query's names and types by PostgreSQL's rules. It leaves the query as it is, so it may be called again.
func Bind(ctx context.Context, s *Select, scope Scope) (*plan.Query, error) {
	return bind.Select(ctx, s.sql, s.tree, bind.Scope(scope))
}

// BindView binds a view's definition. An error's position is in the view's SQL.
func BindView(ctx context.Context, snapshot catalog.Snapshot, view *catalog.View) (*plan.Query, error) {
	return bind.View(ctx, snapshot, view)
}

// CheckRule binds a role's row filter and masks for a table or a view.
func CheckRule(ctx context.Context, snapshot catalog.Snapshot, name catalog.Name, rule access.Rule) error {
	return bind.Rule(ctx, snapshot, name, rule)
}
