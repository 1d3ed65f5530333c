// Package bind turns a parsed query or write into a plan, by PostgreSQL 17's rules of names, types, casts and
// overloads. It also expands views, checks grants, and applies row filters and masks. It never changes the parser's
// nodes, and the plan keeps none of them.
package bind

import (
	"context"
	"errors"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/catalog/access"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/parse"
	"github.com/pgweave/pgweave/planner/plan"
)

// Scope has the fields of planner.Scope, where they are described.
type Scope struct {
	Snapshot       catalog.Snapshot
	SearchPath     []string
	Settings       *types.Settings
	Params         []types.Type
	NoParams       bool
	User           *access.User
	ShowsRules     bool
	CopiesOperands bool
	Lifted         map[*pg.A_Const]int32
}

// ofSchema returns the scope for SQL in the catalog, such as a view. Its names and literals must not depend on the
// session's search path or settings.
func (s Scope) ofSchema(schema string) Scope {
	return Scope{
		Snapshot: s.Snapshot, SearchPath: []string{schema}, Settings: &types.Settings{Now: s.Settings.Now},
		NoParams: true, User: s.User, ShowsRules: s.ShowsRules, CopiesOperands: s.CopiesOperands,
	}
}

// Views, * and forms such as BETWEEN can expand a short text into a huge plan, so binding has a budget. It is counted
// in steps, where one column of a relation costs one step.
const (
	baseSteps       = 1_000_000
	stepsPerByte    = 16
	stepsPerOperand = 4
)

// A binder holds the state of binding one statement, including the views that it expands.
type binder struct {
	ctx     context.Context
	scope   Scope
	steps   int
	columns plan.Columns
	params  params
	// uses is a log of the columns and calls that expressions refer to, in the order in which they are bound. The uses
	// of any one expression form a span of it.
	uses []use
	// shapes has the fields of each record whose fields cannot be read off its expression, such as a subquery's column.
	shapes map[plan.Expr][]member
	// sameOperands has the pairs of columns that name equal operands.
	sameOperands map[[2]plan.Expr]bool
	// sublinks has the syntax of each subquery, which is used to tell whether two are the same. sublinkNames has the
	// names of their output columns.
	sublinks     map[*plan.Subquery]*pg.SubLink
	sublinkNames map[*pg.SubLink]string
	// recursionBlockers names the enclosing constructs, such as an outer join, in which a recursive query may not refer to
	// itself.
	recursionBlockers []string
	// forwardReferences counts the WITH queries that are being bound early because an earlier one reads them.
	forwardReferences int
	collation         collation
	operators         map[operatorKey]candidate
	viewTrees         map[catalog.Name]*pg.SelectStmt
	openViews         []catalog.Name
	readsClock        bool
	viewExpansions    int
	reads             []catalog.Name
	declared          []*builtin.Func
	// inPolicy is set while a row filter or a mask is being bound. isRestricted is set once any has been.
	inPolicy, isRestricted bool
	// lacksAttribute is set once pgweave.attribute has failed. The error is then the user's missing attribute, and not
	// a rule that no longer fits its table.
	lacksAttribute bool
	// hidden has the columns that a role's `hide` removes. If onlyDescribes is set, row filters and masks are not
	// applied.
	hidden        plan.ColumnSet
	onlyDescribes bool
	// opaqueFields has the opaque types that the statement puts into records.
	opaqueFields []types.OID
	// readsStoredPath is set once the statement reads a source's table that has a jsonpath.
	readsStoredPath bool
	// rowLiterals maps each field of a ROW that was an untyped literal, and so became text, back to that literal.
	rowLiterals map[plan.Expr]plan.Expr
	// procedureCall is the call in a CALL statement, which is the only one that may name a procedure.
	procedureCall *pg.FuncCall
	// mergeAction is set inside the RETURNING of a MERGE.
	mergeAction *plan.Column
}

func newBinder(ctx context.Context, scope Scope, sql string) *binder {
	if scope.Settings == nil {
		scope.Settings = &types.Settings{}
	}
	return &binder{
		ctx: ctx, scope: scope, steps: baseSteps + stepsPerByte*len(sql), params: newParams(scope.Params), hidden: plan.ColumnSet{},
		shapes: map[plan.Expr][]member{}, sublinks: map[*plan.Subquery]*pg.SubLink{}, sublinkNames: map[*pg.SubLink]string{},
		sameOperands: map[[2]plan.Expr]bool{},
		operators:    map[operatorKey]candidate{}, rowLiterals: map[plan.Expr]plan.Expr{}, viewTrees: map[catalog.Name]*pg.SelectStmt{},
	}
}

// Select binds a query that was parsed from sql.
func Select(ctx context.Context, sql string, tree *pg.SelectStmt, scope Scope) (*plan.Query, error) {
	b := newBinder(ctx, scope, sql)
	r, err := b.root().subquery(tree)
	return b.complete(r, err, sql)
}

// complete finishes a statement. If binding failed with err, it returns that error with its position in sql.
func (b *binder) complete(r result, err error, sql string) (*plan.Query, error) {
	if err == nil {
		err = b.params.check()
	}
	if err != nil {
		return nil, Positioned(err, sql)
	}
	return b.finish(r), nil
}

// View binds a view's definition.
func View(ctx context.Context, snapshot catalog.Snapshot, view *catalog.View) (*plan.Query, error) {
	b := newBinder(ctx, Scope{Snapshot: snapshot}, "")
	tree, err := b.parseView(view)
	if err != nil {
		return nil, err
	}
	r, err := b.viewQuery(view.Name, tree)
	if err != nil {
		return nil, Positioned(err, view.SQL)
	}
	return b.finish(r), nil
}

func (b *binder) finish(r result) *plan.Query {
	query := &plan.Query{
		Root: r.node, Params: b.params.types, HasLiftedLiterals: b.scope.Lifted != nil, Columns: b.columns,
		ReadsClock: b.readsClock, Reads: b.reads, Declared: b.declared, IsRestricted: b.isRestricted,
	}
	for _, o := range r.outputs {
		query.Outputs = append(query.Outputs, plan.Output{Name: o.name, Column: o.column})
	}
	return query
}

// spend charges steps to the budget of binding. It fails once that is used up, or the statement is canceled.
func (b *binder) spend(steps int) error {
	if b.steps -= steps; b.steps < 0 {
		return sqlerr.New(sqlerr.StatementTooComplex,
			"statement is too complex: its views, columns and repeated operands unfold into "+
				"more than %d steps, and %d for each byte of SQL", baseSteps, stepsPerByte)
	}
	return b.ctx.Err()
}

// define makes the column that holds an expression's value.
func (b *binder) define(name string, e plan.Expr) plan.Item {
	column := b.columns.New(name, e.Type())
	b.shareShape(column, e)
	return plan.Item{Column: column, Expr: e}
}

// noLocation is the location of an error without a position.
const noLocation = -1

// fail makes an error at one of the parser's locations. Its Position counts bytes until Positioned converts it to
// characters.
func fail(at int32, code sqlerr.Code, format string, args ...any) *sqlerr.Error {
	return sqlerr.New(code, format, args...).At(int(at) + 1)
}

func refuse(at int32, format string, args ...any) *sqlerr.Error {
	return sqlerr.Unsupported(format, args...).At(int(at) + 1)
}

// locate attaches a location to an error that another package returned.
func locate(err error, at int32) *sqlerr.Error { return sqlerr.From(err).At(int(at) + 1) }

// Positioned turns the byte offset in an error of this package into a position.
func Positioned(err error, sql string) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Position > 0 {
		return e.At(parse.Position(sql, e.Position-1))
	}
	return err
}

// mapAll applies f to each item, and stops at the first error.
func mapAll[In, Out any](items []In, f func(In) (Out, error)) ([]Out, error) {
	var out []Out
	for _, item := range items {
		mapped, err := f(item)
		if err != nil {
			return nil, err
		}
		out = append(out, mapped)
	}
	return out, nil
}
