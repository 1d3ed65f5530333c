package place

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/planner/internal/cost"
	"github.com/pgweave/pgweave/planner/plan"
)

// This file has keys reach a large table from one that is not joined to it directly.

// mostRelayingJoins bounds how many joins are searched for the columns that equal a key.
const mostRelayingJoins = 16

// narrowByEquals is narrow for the keys that a join's other side has made equal to a column of a smaller Remote. With
// a.k = b.k above b.k = c.k, the values of c.k narrow a, which then need not wait for a large b.
func (l *candidateFinder) narrowByEquals(n, other plan.Node, on []plan.Expr) {
	pairs := equalPairs(other)
	for _, condition := range on {
		for _, key := range columnPair(condition) {
			direct := l.origins[key]
			if direct == nil || !plan.Yields(other, key) {
				continue
			}
			smallest := key
			for _, c := range equalTo(key, pairs) {
				if from := l.origins[c]; from != nil && from.Rows < l.origins[smallest].Rows {
					smallest = c
				}
			}
			if smallest == key {
				continue
			}
			first := len(l.candidates)
			l.narrow(n, []plan.Expr{plan.Substitute(condition, map[*plan.Column]plan.Expr{key: smallest})})
			for i := first; i < len(l.candidates); i++ {
				l.candidates[i].bypassed = direct
			}
		}
	}
}

// columnPair returns the sides of an equality between two columns of one type, and nil for any other condition.
func columnPair(condition plan.Expr) []*plan.Column {
	c, ok := plan.AsComparison(condition)
	if !ok || !c.Func.IsEquality() || c.Func.Volatility != builtin.Immutable {
		return nil
	}
	a, isLeftPlain := c.Args[0].(*plan.Column)
	b, isRightPlain := c.Args[1].(*plan.Column)
	if !isLeftPlain || !isRightPlain || a.Typ.OID != b.Typ.OID {
		return nil
	}
	return []*plan.Column{a, b}
}

// equalPairs lists the keys of the inner and semi joins at the top of a plan. Other joins keep rows whose key has no match.
func equalPairs(root plan.Node) (pairs [][]*plan.Column) {
	joins := 0
	for waiting := []plan.Node{root}; len(waiting) > 0 && joins < mostRelayingJoins; waiting = waiting[1:] {
		switch n := waiting[0].(type) {
		case *plan.Filter:
			waiting = append(waiting, n.Input)
		case *plan.Project:
			waiting = append(waiting, n.Input)
		case *plan.Join:
			waiting, joins = append(waiting, n.Left, n.Right), joins+1
			for _, condition := range n.On {
				if pair := columnPair(condition); pair != nil && (n.Kind == plan.Inner || n.Kind == plan.Semi) && n.IsKey(condition) {
					pairs = append(pairs, pair)
				}
			}
		}
	}
	return pairs
}

// equalTo lists c and every column that a chain of pairs links to it.
func equalTo(c *plan.Column, pairs [][]*plan.Column) []*plan.Column {
	found := []*plan.Column{c}
	for i := 0; i < len(found); i++ {
		for _, pair := range pairs {
			if side := slices.Index(pair, found[i]); side >= 0 && !slices.Contains(found, pair[1-side]) {
				found = append(found, pair[1-side])
			}
		}
	}
	return found
}

// worthRelaying is the fewest bytes that a Remote must send to be worth waiting for two others in turn.
const worthRelaying = 100 * worthNarrowing

// relaysKeys reports whether a Remote may narrow a large one. It is then worth narrowing however small it is, as nations are by
// their region on the way to sales. Once is enough: each guess at what keys keep makes the estimates after it less sure.
func relaysKeys(r *plan.Remote, candidates []bindCandidate) bool {
	return len(r.Keys) == 0 && slices.ContainsFunc(candidates, func(l bindCandidate) bool {
		return l.From == r && l.to.Rows*cost.Width(l.to.Columns) >= worthRelaying
	})
}
