package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

func (q *level) checkDistinct(order []ordering) (err error) {
	for _, o := range order {
		if o.hidden {
			return fail(o.at(), sqlerr.InvalidColumnReference,
				"for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
	}
	for _, t := range q.targets {
		if t.value, err = q.resolveUnknown(t.value); err != nil {
			return err
		}
		if err := q.checkOrdered(t.value, "equality"); err != nil {
			return err
		}
	}
	return nil
}

// distinctRows implements DISTINCT by grouping on every output, and points the targets at the grouped columns.
func (q *level) distinctRows(input plan.Node) plan.Node {
	node := &plan.Aggregate{Input: input}
	for _, t := range q.targets {
		if !t.hidden {
			key := q.define(t.name, t.column)
			node.Keys = append(node.Keys, key)
			t.column = key.Column
		}
	}
	return node
}

// distinctOn binds the keys of DISTINCT ON, which must come before any other term of ORDER BY.
func (q *level) distinctOn(nodes []*pg.Node, order []ordering) ([]*target, error) {
	written, err := mapAll(nodes, func(node *pg.Node) (*target, error) { return q.keyTarget(node, distinctClause) })
	if err != nil {
		return nil, err
	}
	var keys []*target
	terms := lists.Map(order, func(o ordering) *target { return o.target })
	passedOther := false
	for _, t := range slices.Concat(terms, written) {
		switch place := slices.Index(written, t); {
		case place < 0:
			passedOther = true
		case slices.Contains(keys, t):
		case passedOther:
			return nil, fail(location(nodes[place]), sqlerr.InvalidColumnReference,
				"SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		default:
			keys = append(keys, t)
		}
	}
	return keys, nil
}

// firstOfEach implements DISTINCT ON: it computes the targets, and keeps the first row for each value of the keys. With
// ORDER BY, PostgreSQL runs set-returning functions only for the rows that it keeps, unless it sorts by one of them.
func (q *level) firstOfEach(node plan.Node, keys []*target, order []ordering) plan.Node {
	compared := slices.Clone(keys)
	for _, o := range order {
		compared = append(compared, o.target)
	}
	computesLast := len(q.setCalls) > 0 && len(order) > 0 && !slices.ContainsFunc(compared, func(t *target) bool {
		_, isSet := q.firstUse(t.uses, setUse)
		return isSet
	})
	// A subquery is dear, and PostgreSQL runs it for no more rows than a LIMIT takes.
	if len(q.setCalls) == 0 {
		computesLast = slices.ContainsFunc(q.targets, func(t *target) bool { return plan.HasSubquery(t.expr) })
	}
	if computesLast {
		node = q.compute(node, compared)
	} else {
		node = q.compute(expand(node, q.setCalls), q.targets)
	}

	number := plan.WindowCall{
		Column: q.columns.New("row_number", types.Int8.Type()), Func: builtin.Find("row_number"),
		Frame: plan.DefaultFrame,
	}
	for _, key := range keys {
		number.Partition = append(number.Partition, key.column)
	}
	// The keys order nothing within a partition. They are repeated only to say in which direction they are sorted.
	number.Order = sortKeys(order)
	leading := min(len(keys), len(order))
	if !slices.ContainsFunc(number.Order[:leading], func(k plan.SortKey) bool { return k.Descending || k.NullsFirst }) {
		number.Order = sortKeys(order[leading:])
	}
	node = &plan.Window{Input: node, Calls: []plan.WindowCall{number}}
	node = plan.Where(node, plan.Compare("=", number.Column, plan.Int(types.Int8, 1)))
	if computesLast {
		node = q.compute(expand(node, q.setCalls), q.targets)
	}
	return node
}
