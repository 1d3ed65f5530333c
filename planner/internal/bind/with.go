package bind

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/parse"
	"github.com/pgweave/pgweave/planner/plan"
)

// maxForwardReferences bounds a chain of queries in WITH RECURSIVE of which each reads a later one.
const maxForwardReferences = 32

type cteStage uint8

const (
	unbound cteStage = iota
	inAnchor
	inStep
	bound
)

// A cte is one query of WITH.
type cte struct {
	syntax *pg.CommonTableExpr
	owner  *level
	stage  cteStage
	// identity identifies the CTE's result, and working identifies its working table during recursion.
	identity, working *plan.CTE
	definition        plan.Branch
	// fields has the columns' names and types. While the recursive term is being bound, they are those of the
	// non-recursive term.
	fields      []field
	isRecursive bool
	// traversal is nil without SEARCH and CYCLE. The columns that it adds follow those of fields.
	traversal *traversal
	// recursionBlockers is the length of the binder's list of that name when the CTE began. Only later entries are inside the
	// CTE.
	recursionBlockers int
}

func (q *level) with(clause *pg.WithClause) error {
	if len(clause.GetCtes()) > parse.MaxDepth {
		return fail(clause.Location, sqlerr.StatementTooComplex,
			"statement is too complex: WITH lists more than %d queries", parse.MaxDepth)
	}
	if clause == nil {
		return nil
	}
	var all []*cte
	byName := map[string]*cte{}
	for _, node := range clause.Ctes {
		n := node.GetCommonTableExpr()
		if byName[n.Ctename] != nil {
			return fail(n.Location, sqlerr.DuplicateAlias, `WITH query name "%s" specified more than once`, n.Ctename)
		}
		c := &cte{syntax: n, owner: q, identity: &plan.CTE{Name: n.Ctename}, working: &plan.CTE{Name: n.Ctename}}
		c.identity.IsMaterialized = n.Ctematerialized == pg.CTEMaterialize_CTEMaterializeAlways
		c.identity.IsInlined = n.Ctematerialized == pg.CTEMaterialize_CTEMaterializeNever
		all, byName[n.Ctename] = append(all, c), c
	}
	// Without RECURSIVE, a query sees only those before it.
	q.ctes = byName
	if !clause.Recursive {
		q.ctes = map[string]*cte{}
	}
	for _, c := range all {
		if c.stage == unbound {
			if err := c.bind(clause.Recursive); err != nil {
				return err
			}
		}
		q.ctes[c.syntax.Ctename] = c
	}
	return nil
}

func (c *cte) bind(mayRecur bool) error {
	q, n, tree := c.owner, c.syntax, c.syntax.Ctequery.GetSelectStmt()
	if tree == nil {
		return refuse(n.Location, "INSERT, UPDATE, DELETE or MERGE in WITH")
	}
	var err error
	if c.traversal, err = q.traversalOf(n); err != nil {
		return err
	}
	outer, body := q.openCTE, q.child()
	q.openCTE, c.stage, c.recursionBlockers = c, inAnchor, len(q.recursionBlockers)
	if mayRecur && tree.Op == pg.SetOperation_SETOP_UNION {
		body.defines = c
	}
	r, err := body.query(tree)
	if err != nil {
		return err
	}
	q.openCTE, q.withs = outer, append(q.withs, c)
	c.stage, c.definition = bound, r.branch()
	if c.traversal != nil && !c.isRecursive {
		return fail(n.Location, sqlerr.SyntaxError, "WITH query is not recursive")
	}
	return c.nameFields(r.fields()[:len(r.outputs)-len(c.addedFields())])
}

func (c *cte) addedFields() []field {
	if c.traversal == nil {
		return nil
	}
	return c.traversal.added
}

func (c *cte) nameFields(fields []field) error {
	names := parse.Names(c.syntax.Aliascolnames)
	if len(names) > len(fields) {
		return fail(c.syntax.Location, sqlerr.InvalidColumnReference,
			`WITH query "%s" has %d columns available but %d columns specified`, c.syntax.Ctename, len(fields), len(names))
	}
	for i, name := range names {
		fields[i].name = name
	}
	c.fields = fields
	return nil
}

// beginStep lets the right side of the query's UNION read the columns of the left.
func (c *cte) beginStep(anchor result) error {
	fields := make([]field, len(anchor.outputs))
	for i, o := range anchor.outputs {
		fields[i] = (field{o.name, o.column})
		if o.untyped != nil {
			fields[i].expr = plan.Null(types.Text.Type())
		}
	}
	c.stage = inStep
	return c.nameFields(fields)
}

// recursive builds the recursive union, once both terms have been cast to the types of the outputs.
func (c *cte) recursive(tree *pg.SelectStmt, anchor, step result, outputs []output) (result, error) {
	columns := result{outputs: outputs}.branch().Columns
	if err := c.checkTypes(anchor, columns, tree.All); err != nil {
		return result{}, err
	}
	recursion := &plan.Recursive{CTE: c.working, All: tree.All, Anchor: anchor.branch(), Step: step.branch(), Columns: columns}
	if c.traversal == nil {
		return result{recursion, outputs}, nil
	}
	node, added, err := c.traverse(tree, recursion)
	for _, column := range added {
		outputs = append(outputs, output{name: column.Name, column: column})
	}
	return result{node, outputs}, err
}

func (c *cte) checkTypes(anchor result, columns []*plan.Column, keepsRepeats bool) error {
	for i, column := range columns {
		if !keepsRepeats && column.Typ.OID.Involves(lacksHash) {
			return fail(noLocation, sqlerr.FeatureNotSupported, "could not implement recursive UNION").
				WithDetail("Type %s cannot be hashed.", column.Typ.OID)
		}
		if first := c.fields[i].expr.Type(); first != column.Typ {
			return fail(location(anchor.outputs[i].node), sqlerr.DatatypeMismatch,
				`recursive query "%s" column %d has type %s in non-recursive term but type %s overall`,
				c.syntax.Ctename, i+1, formatType(first), formatType(column.Typ)).
				WithHint("Cast the column in the non-recursive term.")
		}
	}
	return nil
}

// lacksHash holds for the types that PostgreSQL can sort but not hash.
func lacksHash(t types.OID) bool { return t.IsBits() || t == types.Money }

func formatType(t types.Type) string {
	if precision, scale, ok := t.Digits(); ok {
		return fmt.Sprintf("%s(%d,%d)", t.OID, precision, scale)
	}
	if n, ok := t.Length(); ok {
		return fmt.Sprintf("%s(%d)", t.OID, n)
	}
	return t.OID.String()
}

// forbidRecursion enters a construct in which a recursive query may not refer to itself, and returns a function that
// leaves it.
func (b *binder) forbidRecursion(construct string) (leave func()) {
	b.recursionBlockers = append(b.recursionBlockers, construct)
	return func() { b.recursionBlockers = b.recursionBlockers[:len(b.recursionBlockers)-1] }
}

func (q *level) findCTE(name string) *cte {
	for l := q; l != nil; l = l.parent {
		if c := l.ctes[name]; c != nil {
			return c
		}
	}
	return nil
}

func (q *level) fromCTE(c *cte, ref *pg.RangeVar) (fromEntry, error) {
	node := &plan.CTERef{CTE: c.identity}
	var err error
	switch c.stage {
	case unbound:
		err = q.bindAhead(c, ref.Location)
	case inAnchor, inStep:
		err = q.checkRecursion(c, ref.Location)
		node.CTE, c.isRecursive, q.readsItself = c.working, true, true
	}
	if err != nil {
		return fromEntry{}, err
	}
	for _, f := range slices.Concat(c.fields, c.addedFields()) {
		node.Columns = append(node.Columns, q.define(f.name, f.expr).Column)
	}
	own, added := node.Columns[:len(c.fields)], node.Columns[len(c.fields):]
	if c.traversal != nil && c.stage == inStep && q.isBranch && q.parent.defines == c {
		c.traversal.previous = added
	}
	r := &relation{name: ref.Relname, fields: fieldsOf(own)}
	s, err := q.addRelation(node, r, ref.Alias)
	// As in PostgreSQL, * includes the columns of SEARCH and CYCLE only in the query that has the WITH clause itself.
	if q == c.owner {
		r.fields = append(r.fields, fieldsOf(added)...)
	} else {
		r.hidden = fieldsOf(added)
		q.traversed = append(q.traversed, r.hidden...)
	}
	return s, err
}

func (b *binder) bindAhead(c *cte, at int32) error {
	if b.forwardReferences++; b.forwardReferences > maxForwardReferences {
		return fail(at, sqlerr.StatementTooComplex,
			"statement is too complex: more than %d WITH queries in a row read a later one", maxForwardReferences).
			WithHint("List each query after those that it reads.")
	}
	defer func() { b.forwardReferences-- }()
	return c.bind(true)
}

func (b *binder) checkRecursion(c *cte, at int32) error {
	misplaced := func(where string) error {
		return fail(at, sqlerr.InvalidRecursion, `recursive reference to query "%s" must not appear %s`, c.syntax.Ctename, where)
	}
	switch tree := c.syntax.Ctequery.GetSelectStmt(); {
	case c.owner.openCTE != c:
		return refuse(c.syntax.Location, "mutual recursion between WITH items")
	case tree.Op != pg.SetOperation_SETOP_UNION:
		return fail(c.syntax.Location, sqlerr.InvalidRecursion,
			`recursive query "%s" does not have the form non-recursive-term UNION [ALL] recursive-term`, c.syntax.Ctename)
	case len(tree.SortClause) > 0:
		return refuse(location(tree.SortClause[0].GetSortBy().Node), "ORDER BY in a recursive query")
	case tree.LimitOffset != nil:
		return refuse(location(tree.LimitOffset), "OFFSET in a recursive query")
	case tree.LimitCount != nil:
		return refuse(location(tree.LimitCount), "LIMIT in a recursive query")
	case c.stage == inAnchor:
		return misplaced("within its non-recursive term")
	case len(b.recursionBlockers) > c.recursionBlockers:
		return misplaced("within " + b.recursionBlockers[len(b.recursionBlockers)-1])
	case c.isRecursive:
		return misplaced("more than once")
	}
	return nil
}
