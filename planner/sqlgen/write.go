package sqlgen

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/guard"
	"github.com/pgweave/pgweave/planner/plan"
)

// A Select is a plan as SQL.
type Select struct {
	SQL string
	// Types has the type of each column, with a numeric's precision and scale where they are certain.
	Types []types.Type
	// CountQuery is the Modification's, where SQL is a write.
	CountQuery string
	// Makeup has constructs only where the dialect has an Experience.
	Makeup Makeup

	// ctes and body are the items of SQL's WITH clause, and what follows that.
	ctes []string
	body string
}

// WithCTEs gives the SQL with more items, such as `a AS (SELECT 1)`, at the start of its WITH clause.
func (s Select) WithCTEs(ctes []string) string {
	return withClause(slices.Concat(ctes, s.ctes)) + s.body
}

// Write gives the SELECT that yields these columns of a plan. Where the dialect cannot, the error is a *Refusal, unless ctx has
// ended.
func Write(ctx context.Context, d *Dialect, settings *types.Settings, n plan.Node, columns []*plan.Column) (Select, error) {
	return newWriter(ctx, d, settings).write(n, columns, false)
}

// WriteTable is like Write, for a SELECT that will be a subquery in FROM. Its columns are named c0, c1 and so on, and
// Dialect.ResultColumn is not applied to them.
func WriteTable(ctx context.Context, d *Dialect, settings *types.Settings, n plan.Node, columns []*plan.Column) (Select, error) {
	return newWriter(ctx, d, settings).write(n, columns, true)
}

func (w *writer) write(n plan.Node, columns []*plan.Column, isTable bool) (Select, error) {
	d := w.dialect
	if call := procedureOf(n); call != nil {
		return w.procedure(call)
	}
	n, err := guard.Query(w.ctx, w.server(), n)
	if err != nil {
		return Select{}, w.unguardable(err)
	}
	if d.Admits != nil {
		w.maxLength, w.err = d.Admits(n)
	}
	b := w.node(n, nil)
	operands := w.columns(b, columns, nil)
	if w.err != nil {
		return Select{}, w.err
	}
	var out Select
	var items []string
	for _, o := range operands {
		if d.ResultColumn != nil {
			o.SQL = d.ResultColumn(o)
		}
		items, out.Types = append(items, o.SQL), append(out.Types, o.Type)
	}
	if isTable {
		items = numbered(operands)
	}
	out.ctes, out.body = b.ctes, w.printBody(b, items)+w.rowLock(b, isTable)
	out.SQL = out.WithCTEs(nil)
	out.Makeup = w.makeup()
	w.checkLength(out.SQL)
	return out, w.err
}

// A writer keeps its first refusal and goes on with empty operands, so that only Write has to check.
type writer struct {
	ctx      context.Context
	dialect  *Dialect
	settings *types.Settings
	ctes     map[*plan.CTE]cte
	tally
	maxLength int
	// keys is nil unless keys are written as parameters.
	keys  *keyValues
	names int
	err   error
}

func newWriter(ctx context.Context, d *Dialect, settings *types.Settings) *writer {
	return &writer{ctx: ctx, dialect: d, settings: settings, maxLength: d.MaxLength, ctes: map[*plan.CTE]cte{}}
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// hasFailed reports whether there has been a refusal, or the statement is canceled.
func (w *writer) hasFailed() bool {
	w.fail(w.ctx.Err())
	return w.err != nil
}

func (w *writer) name(prefix string) string {
	w.names++
	return fmt.Sprintf("%s%d", prefix, w.names)
}

// node writes n, which can read the columns of outer. outer is nil only where n is evaluated once, and not for each row of
// another query.
func (w *writer) node(n plan.Node, outer *scope) *block {
	if w.dialect.Workaround != nil {
		var err error
		n, err = w.dialect.Workaround(n)
		w.fail(err)
	}
	if w.hasFailed() {
		return newBlock()
	}
	if _, isRemote := n.(*plan.Remote); w.dialect.Input != nil && (isRemote || plan.IsConstant(n) && !isSingleRow(n)) {
		return w.input(n, outer)
	}
	switch n := n.(type) {
	case *plan.Scan:
		return w.scan(n)
	case *plan.Values:
		return w.values(n, outer)
	case *plan.Filter:
		b := w.node(n.Input, outer)
		// With the enclosing row in HAVING, a server would group anew for each such row. Outside, it can group once and join.
		if outer != nil && b.stage == grouped && !plan.Reads(n.Conditions...).AllFrom(n.Input) && len(plan.Free(n.Input)) == 0 {
			b = w.wrap(b)
		}
		return w.filter(b, w.leadingRows(b, n, outer), outer)
	case *plan.Project:
		return w.project(w.node(n.Input, outer), n.Items, outer)
	case *plan.Join:
		w.useStep("join")
		return w.join(n, outer)
	case *plan.Aggregate:
		w.useStep("aggregation")
		return w.aggregate(n, outer)
	case *plan.Window:
		w.useStep("window")
		return w.window(n, outer)
	case *plan.Expand:
		return w.expand(n, outer)
	case *plan.Sort:
		return w.sort(n, outer)
	case *plan.Barrier:
		return w.barrier(n, outer)
	case *plan.Limit:
		w.useStep("limit")
		return w.limit(n, outer)
	case *plan.SetOp:
		w.useStep("union")
		return w.unionAll(n, outer)
	case *plan.With:
		w.useStep("with")
		return w.with(n, outer)
	case *plan.Recursive:
		w.useStep("recursion")
		return w.recursive(n, outer)
	case *plan.CTERef:
		return w.cteRef(n)
	}
	w.fail(refuse("a plan step of kind %T", n))
	return newBlock()
}

func isSingleRow(n plan.Node) bool {
	v, ok := n.(*plan.Values)
	return ok && len(v.Rows) == 1
}

// InputTypes gives the types of the columns that a Dialect's Input stands for.
func InputTypes(n plan.Node) []types.Type {
	switch n := n.(type) {
	case *plan.Remote:
		return n.Types
	case *plan.Values:
		return valuesTypes(n)
	}
	return plan.Types(plan.Outputs(n))
}

func (w *writer) input(n plan.Node, outer *scope) *block {
	columns := InputTypes(n)
	operands := make([]Operand, len(columns))
	for i, t := range columns {
		operands[i].Type = t
	}
	name := w.dialect.Input(n, columns, outer != nil)
	return w.table(func(alias string) string { return name + " AS " + alias }, plan.Outputs(n), operands)
}

func (w *writer) scan(n *plan.Scan) *block {
	w.noteScan(n.Table)
	alias, b := w.tableAlias(), newBlock()
	for i, c := range n.Table.Columns {
		o := columnOperand(alias, &n.Table.Columns[i])
		o.NotNull = c.NotNull
		// A column's Read template gives NULL for NULL, so it need not count as computed: it may be repeated, and used above
		// an outer join.
		b.columns[n.Columns[i]] = &binding{Operand: o}
	}
	b.from = func() string {
		if n.Table.Source == plan.Cluster {
			return "(" + n.Table.SQL + ") AS " + alias
		} else if sql := n.Table.SQL; sql != "" {
			if w.dialect.TableQuery != nil {
				sql = w.dialect.TableQuery(sql)
			}
			// The query may end in a comment.
			return w.withFixedRows("("+sql+"\n)", n.Table) + " AS " + alias
		}
		item := QuoteTable(n.Table) + n.Table.Arguments
		if n.Table.SelectList != "" {
			item = "(SELECT " + n.Table.SelectList + " FROM " + item + " AS t)"
		}
		return w.withFixedRows(item, n.Table) + " AS " + alias
	}
	b.table = n.Table
	return b
}

func (w *writer) withFixedRows(item string, table *catalog.Table) string {
	if w.dialect.FixRows != nil && slices.ContainsFunc(table.Columns, func(c catalog.Column) bool { return c.Regroups }) {
		return w.dialect.FixRows(item, table.Columns)
	}
	return item
}

func (w *writer) values(n *plan.Values, outer *scope) *block {
	if len(n.Rows) > 1 {
		return w.manyValues(n, outer)
	} else if len(n.Rows) == 1 {
		return w.project(newBlock(), n.Items(), outer)
	}
	b := w.project(newBlock(), plan.Nulls(n.Columns), outer)
	b.where = []string{never}
	return b
}

func (w *writer) manyValues(n *plan.Values, outer *scope) *block {
	w.useStep("values")
	rows := lists.Map(n.Rows, func(row []plan.Expr) []Operand { return w.exprs(row, outer) })
	shared := w.align(n.Columns, rows)
	texts := make([]string, len(rows))
	if !w.has(ValuesTables) {
		for i, row := range rows {
			texts[i] = w.print(newBlock(), numbered(row))
		}
		return w.table(func(alias string) string { return "(" + balancedUnion(texts) + ") AS " + alias }, n.Columns, shared)
	}
	for i, row := range rows {
		texts[i] = "(" + Join(row, ", ") + ")"
		if len(row) == 0 {
			texts[i] = "(1)"
		}
	}
	return w.table(func(alias string) string {
		return "(VALUES " + strings.Join(texts, ", ") + ") AS " + alias + columnNames(len(shared))
	}, n.Columns, shared)
}

func (w *writer) filter(b *block, conditions []plan.Expr, outer *scope) *block {
	// A condition that reads an enclosing row must not end up inside a subquery of FROM. PostgreSQL would take it there, but
	// could then not make a join of an EXISTS.
	if outer != nil && len(conditions) > 0 && (!w.has(CorrelatedSubqueries) || w.dialect.Evaluation == InOrder) {
		b = w.wrapIfNeeded(b, grouped, conditions...)
	}
	for _, condition := range conditions {
		b = w.wrapIfNeeded(b, grouped, condition)
		// A boolean column counts as its comparison with true, so that a refusal has a construct to be remembered by.
		if _, isColumn := condition.(*plan.Column); isColumn {
			w.use(ConstructOver("=", types.Bool, types.Bool))
		}
		sql := w.rowTest(w.parameterize(condition, outer.with(b)), outer.with(b))
		if b.stage == grouped {
			b.having = append(b.having, sql)
		} else {
			b.where = append(b.where, sql)
		}
	}
	return b
}

func (w *writer) project(b *block, items []plan.Item, outer *scope) *block {
	exprs := lists.Map(items, func(it plan.Item) plan.Expr { return it.Expr })
	b = w.wrapIfNeeded(b, windowed, exprs...)
	for i, o := range w.exprs(exprs, outer.with(b)) {
		b.columns[items[i].Column] = &binding{Operand: o, computed: true}
		w.refuseIfReadOnce(o.Contents)
	}
	if slices.ContainsFunc(exprs, plan.IsVolatile) {
		// Wrap the block so that a volatile item is computed once, and every reader sees the same value.
		return w.wrap(b)
	}
	return b
}

func (w *writer) sort(n *plan.Sort, outer *scope) *block {
	b := w.node(n.Input, outer)
	_, exprs := plan.Parts(n)
	// A key that is a computed column may be written twice, since servers match it with the select list.
	if slices.ContainsFunc(exprs, func(e plan.Expr) bool {
		column, ok := e.(*plan.Column)
		return !ok || b.find(column) == nil || b.find(column).HasSubquery
	}) {
		b = w.wrapIfNeeded(b, windowed, exprs...)
	} else if b.stage > windowed {
		b = w.wrap(b)
	}
	w.checkSubqueries(exprs)
	b.orderBy, b.stage = w.orderBy(n.Keys, outer.with(b)), sorted
	return b
}

func (w *writer) orderBy(keys []plan.SortKey, s *scope) []string {
	var terms []SortTerm
	for _, k := range w.orderings(keys, s) {
		// A constant orders nothing, and would be read as the place of a column.
		if k.Value.Const == nil {
			terms = w.sortBy(terms, k)
		}
	}
	return lists.Map(terms, SortTerm.String)
}

func (w *writer) checkSubqueries(exprs []plan.Expr) {
	if slices.ContainsFunc(exprs, plan.HasSubquery) {
		w.need(SubqueriesAnywhere, "a subquery in this clause")
	}
}

func (w *writer) orderings(keys []plan.SortKey, s *scope) []Ordering {
	orderings := make([]Ordering, len(keys))
	for i, k := range keys {
		orderings[i] = Ordering{Value: w.expr(k.Expr, s), Descending: k.Descending, NullsFirst: k.NullsFirst}
	}
	return orderings
}

func (w *writer) limit(n *plan.Limit, outer *scope) *block {
	b := w.wrapIfNeeded(w.node(n.Input, outer), sorted)
	count, offset := int64(-1), int64(0)
	if n.Count != nil {
		count = n.Count.(*plan.Const).Value.Int()
	}
	if n.Offset != nil {
		offset = n.Offset.(*plan.Const).Value.Int()
	}
	top, tail, ok := w.dialect.limit(count, offset, len(b.orderBy) > 0)
	if !ok {
		w.fail(refuse("this LIMIT or OFFSET"))
	}
	b.top, b.tail, b.stage = top, clause(" ", tail), sealed
	return b
}
