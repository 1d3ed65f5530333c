package cost

import (
	"hash/maphash"

	"github.com/pgweave/pgweave/planner/plan"
)

// A signature is a hash by which a History knows some rows or a plan again. It is 0 for what cannot be known again, such as
// rows that depend on a parameter.

var seed = maphash.MakeSeed()

func hashOf[T comparable](v T) uint64 { return maphash.Comparable(seed, v) | 1 }

// combined gives 0 if a part is 0.
func combined(sum uint64, parts ...uint64) uint64 {
	for _, part := range parts {
		if sum == 0 || part == 0 {
			return 0
		}
		sum = hashOf([2]uint64{sum, part})
	}
	return sum
}

// A signer remembers the signatures of one query's nodes and columns.
type signer struct {
	nodes   map[plan.Node]uint64
	columns map[*plan.Column]uint64
}

// Signature names the rows of a plan, whichever of their columns are read and whatever their IDs.
func (m *Model) Signature(n plan.Node) uint64 {
	if !m.Seen.IsKept() {
		return 0
	}
	if m.signer.nodes == nil {
		m.signer = signer{nodes: map[plan.Node]uint64{}, columns: map[*plan.Column]uint64{}}
	}
	return m.signer.node(n)
}

// Narrowed names the rows that some keys leave.
func (m *Model) Narrowed(rows uint64, keys []plan.KeyFilter) uint64 {
	for _, f := range keys {
		rows = combined(rows, f.From.Signature, hashOf(f.Op.Name), m.signer.exprs(f.Value, f.Key, f.Where))
	}
	return rows
}

// PlanSignature names one way to run the query that these lines print.
func PlanSignature(query []string, placed *plan.Placed) uint64 {
	sum := hashOf("plan")
	for _, line := range query {
		sum = combined(sum, hashOf(line))
	}
	for _, r := range plan.Remotes(placed.Node) {
		sum = combined(sum, hashOf(r.SQL), hashOf(len(r.Keys)))
	}
	return sum
}

func (s signer) node(n plan.Node) uint64 {
	sum, ok := s.nodes[n]
	if !ok {
		sum = s.sign(n)
		s.nodes[n] = sum
	}
	return sum
}

func (s signer) sign(n plan.Node) uint64 {
	switch n := n.(type) {
	case *plan.Scan:
		if n.Table.Source == "" {
			return 0
		}
		table := combined(hashOf(n.Table.Source), hashOf(n.Table.Name))
		for i, c := range n.Columns {
			s.columns[c] = combined(table, hashOf(i))
		}
		return table
	case *plan.Remote:
		return s.node(n.Input)
	case *plan.Filter:
		return combined(s.node(n.Input), s.exprs(n.Conditions...))
	case *plan.Join:
		return combined(hashOf(n.Kind), s.node(n.Left), s.node(n.Right), s.exprs(n.On...))
	case *plan.Project:
		sum := s.node(n.Input)
		s.define(n.Items)
		return sum
	case *plan.Aggregate:
		return combined(s.node(n.Input), hashOf(len(n.Sets)), s.define(n.Keys))
	case *plan.SetOp:
		return s.union(n)
	}
	return 0
}

func (s signer) define(items []plan.Item) uint64 {
	sum := hashOf("items")
	for _, it := range items {
		s.columns[it.Column] = s.expr(it.Expr)
		sum = combined(sum, s.columns[it.Column])
	}
	return sum
}

// union names a union that has one branch with rows as it does that branch.
func (s signer) union(n *plan.SetOp) uint64 {
	sum := s.node(n.Branches[0].Node)
	for _, b := range n.Branches[1:] {
		if !plan.IsEmpty(b.Node) {
			sum = combined(sum, s.node(b.Node))
		}
	}
	for i, c := range n.Columns {
		s.columns[c] = s.columns[n.Branches[0].Columns[i]]
	}
	return sum
}

func (s signer) exprs(list ...plan.Expr) uint64 {
	sum := hashOf(len(list))
	for _, e := range list {
		sum = combined(sum, s.expr(e))
	}
	return sum
}

func (s signer) expr(e plan.Expr) uint64 {
	switch e := e.(type) {
	case nil:
		return hashOf("none")
	case *plan.Column:
		return s.columns[e]
	case *plan.Const:
		return hashOf(e.Value)
	case *plan.Call:
		return combined(hashOf(e.Func.Name), hashOf(e.Typ), s.exprs(e.Args...))
	}
	return 0
}
