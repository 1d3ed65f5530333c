package read

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
)

// ComparedConstants lists the constants that a query's WHERE and ON clauses compare with a column, as in id = 5,
// day BETWEEN DATE '2024-01-01' AND '2024-02-01' or code IN ('a', 'b'). Such a constant is only a value. Elsewhere it may be more:
// ORDER BY 1 names a column, and GROUP BY x + 1 matches x + 1 in HAVING and the select list, also inside their subqueries.
func ComparedConstants(query *pg.SelectStmt) []*pg.A_Const {
	var c compared
	c.query(query)
	return c
}

type compared []*pg.A_Const

func (c *compared) query(n *pg.SelectStmt) {
	if n == nil {
		return
	}
	for _, cte := range n.WithClause.GetCtes() {
		c.query(cte.GetCommonTableExpr().GetCtequery().GetSelectStmt())
	}
	c.query(n.Larg)
	c.query(n.Rarg)
	for _, item := range n.FromClause {
		c.from(item)
	}
	c.condition(n.WhereClause)
}

func (c *compared) from(n *pg.Node) {
	c.query(n.GetRangeSubselect().GetSubquery().GetSelectStmt())
	if join := n.GetJoinExpr(); join != nil {
		c.from(join.Larg)
		c.from(join.Rarg)
		c.condition(join.Quals)
	}
}

func (c *compared) condition(n *pg.Node) {
	for _, arg := range n.GetBoolExpr().GetArgs() {
		c.condition(arg)
	}
	c.query(n.GetSubLink().GetSubselect().GetSelectStmt())
	test := n.GetAExpr()
	switch test.GetKind() {
	case pg.A_Expr_Kind_AEXPR_OP:
		if len(test.Name) == 1 && slices.Contains([]string{"=", "<>", "<", "<=", ">", ">="}, test.Name[0].GetString_().GetSval()) {
			c.operand(test.Lexpr, test.Rexpr)
			c.operand(test.Rexpr, test.Lexpr)
		}
	case pg.A_Expr_Kind_AEXPR_IN, pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		for _, item := range test.Rexpr.GetList().GetItems() {
			c.operand(test.Lexpr, item)
		}
	default:
	}
}

func (c *compared) operand(column, n *pg.Node) {
	if cast := n.GetTypeCast(); cast != nil && cast.TypeName.GetTypmods() == nil {
		n = cast.Arg
	}
	if column.GetColumnRef() != nil && n.GetAConst() != nil {
		*c = append(*c, n.GetAConst())
	}
}
