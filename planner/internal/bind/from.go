package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/catalog/access"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/planner/internal/parse"
	"github.com/pgweave/pgweave/planner/plan"
)

// A fromEntry is a bound item of FROM: the plan of its rows, its columns, and the names that it makes visible.
type fromEntry struct {
	node  plan.Node
	top   *relation
	names []namespaceItem
}

func (q *level) from(items []*pg.Node) (plan.Node, error) {
	if len(items) == 0 {
		return plan.OneRow(), nil
	}
	if len(items) > parse.MaxDepth {
		return nil, fail(noLocation, sqlerr.StatementTooComplex,
			"statement is too complex: FROM lists more than %d items", parse.MaxDepth)
	}
	defer q.enter(fromClause)()
	var node plan.Node
	for _, item := range items {
		s, err := q.fromItem(item)
		if err == nil {
			err = checkNameConflicts(q.names, s.names)
		}
		if err != nil {
			return nil, err
		}
		q.names = append(q.names, s.names...)
		if node == nil {
			node = s.node
		} else {
			node = &plan.Join{Left: node, Right: s.node}
		}
	}
	return node, nil
}

func checkNameConflicts(left, right []namespaceItem) error {
	for _, r := range right {
		for _, l := range left {
			differentTables := l.table.Table != "" && r.table.Table != "" && l.table != r.table
			if l.nameVisible && r.nameVisible && l.name == r.name && !differentTables {
				return fail(noLocation, sqlerr.DuplicateAlias, `table name "%s" specified more than once`, l.name)
			}
		}
	}
	return nil
}

func (q *level) fromItem(item *pg.Node) (fromEntry, error) {
	switch n := item.Node.(type) {
	case *pg.Node_RangeVar:
		return q.fromName(n.RangeVar)
	case *pg.Node_RangeSubselect:
		return q.fromSubquery(n.RangeSubselect)
	case *pg.Node_RangeFunction:
		return q.fromFunction(n.RangeFunction)
	case *pg.Node_JsonTable:
		return q.fromJSONTable(n.JsonTable)
	case *pg.Node_RangeTableSample:
		return q.fromSample(n.RangeTableSample)
	case *pg.Node_JoinExpr:
		return q.join(n.JoinExpr)
	}
	return fromEntry{}, refuseNode(item)
}

// addRelation registers a relation under its alias, if it has one.
func (q *level) addRelation(node plan.Node, r *relation, alias *pg.Alias) (fromEntry, error) {
	if alias != nil {
		for i := 0; r.table.Table != "" && i < min(len(alias.Colnames), len(r.fields)); i++ {
			r.rowNames = append(r.rowNames, r.fields[i].name)
		}
		r.name, r.table = alias.Aliasname, catalog.Name{}
		if len(alias.Colnames) > len(r.fields) {
			return fromEntry{}, fail(noLocation, sqlerr.InvalidColumnReference,
				`table "%s" has %d columns available but %d columns specified`, r.name, len(r.fields), len(alias.Colnames))
		}
		for i, name := range parse.Names(alias.Colnames) {
			r.fields[i].name = name
		}
	}
	q.relations = append(q.relations, r)
	return fromEntry{node: node, top: r, names: []namespaceItem{{relation: r, nameVisible: true, columnsVisible: true}}}, q.spend(1 + len(r.fields))
}

func (q *level) fromSubquery(n *pg.RangeSubselect) (fromEntry, error) {
	if !n.Lateral {
		defer q.setVisible(nil)()
	}
	r, err := q.subquery(n.Subquery.GetSelectStmt())
	if err != nil {
		return fromEntry{}, err
	}
	s, err := q.addRelation(r.node, &relation{name: "unnamed_subquery", fields: r.fields()}, n.Alias)
	if err == nil {
		s.names[0].nameVisible = n.Alias != nil
	}
	return s, err
}

func (q *level) fromName(ref *pg.RangeVar) (fromEntry, error) {
	if c := q.findCTE(ref.Relname); c != nil && ref.Schemaname == "" {
		return q.fromCTE(c, ref)
	}
	table, view, err := q.lookup(ref)
	if err != nil {
		return fromEntry{}, err
	} else if table != nil {
		if table.Parent && !ref.Inh {
			return fromEntry{}, fail(ref.Location, sqlerr.FeatureNotSupported,
				"reading %s without its partitions or children is not supported", table.Name)
		}
		return q.fromTable(catalog.Name{Schema: cmp.Or(ref.Schemaname, table.Name.Schema), Table: ref.Relname}, table, ref.Alias)
	}
	rules, err := q.checkAccess("view", view.Name)
	if err != nil {
		return fromEntry{}, err
	}
	expanded, err := q.expandView(view, ref.Location)
	if err != nil {
		return fromEntry{}, err
	}
	r := &relation{name: ref.Relname, table: view.Name, fields: expanded.fields()}
	node, err := q.restrict(view.Name, expanded.node, r, rules)
	if err != nil {
		return fromEntry{}, err
	}
	return q.addRelation(node, r, ref.Alias)
}

// lookup finds a table or a view, or fails.
func (b *binder) lookup(ref *pg.RangeVar) (*catalog.Table, *catalog.View, error) {
	schemas := []string{ref.Schemaname}
	if ref.Schemaname == "" {
		if schemas = b.scope.SearchPath; !slices.Contains(schemas, systemSchema) {
			schemas = slices.Concat([]string{systemSchema}, schemas)
		}
	}
	for _, schema := range schemas {
		name := catalog.Name{Schema: schema, Table: ref.Relname}
		table, view, err := b.scope.Snapshot.Lookup(b.ctx, name)
		if sqlerr.Is(err, sqlerr.ConfigFileError) && !b.scope.User.IsAdmin() {
			return nil, nil, b.invalidTable(name, err)
		}
		if table != nil || view != nil || err != nil {
			return table, view, err
		}
	}
	return nil, nil, b.missingTable(ref, schemas)
}

// invalidTable returns the error for a table that no longer fits its source. The cause names columns, so it is withheld
// from a user who may not see all of them.
func (b *binder) invalidTable(name catalog.Name, cause error) error {
	switch user := b.scope.User; {
	case len(b.openViews) == 0 && !b.inPolicy && !user.Sees(name):
		return access.Denied("table", name.String())
	case user.HidesColumns() || !user.Sees(name):
		return sqlerr.New(sqlerr.ConfigFileError, "a table no longer fits its source").
			WithHint("An admin finds the cause in pgweave.problems.")
	}
	return cause
}

func (q *level) fromTable(name catalog.Name, table *catalog.Table, alias *pg.Alias) (fromEntry, error) {
	node, columns, err := q.readTable(table)
	if err != nil {
		return fromEntry{}, err
	}
	if table.Withheld != "" {
		return fromEntry{}, q.invalidTable(name, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "table %s cannot be read: %s", name, table.Withheld))
	}
	r := &relation{name: name.Table, table: name}
	if table.Unreadable != "" {
		r.unreadable = q.invalidTable(name, sqlerr.New(sqlerr.UndefinedColumn, "table %s cannot be read: %s", name, table.Unreadable))
	}
	for i, column := range columns {
		if table.Columns[i].Hidden {
			r.hidden = append(r.hidden, field{column.Name, column})
		} else {
			r.fields = append(r.fields, field{column.Name, column})
		}
	}
	for _, place := range table.PrimaryKey {
		r.primaryKey = append(r.primaryKey, columns[place])
	}
	// System and temporary tables need no rules, because they hold only what this client may see.
	if table.Source != "" {
		rules, err := q.checkAccess("table", table.Name)
		if err == nil {
			node, err = q.restrict(table.Name, node, r, rules)
		}
		if err != nil {
			return fromEntry{}, err
		}
	}
	return q.addRelation(node, r, alias)
}
