// Package cost estimates how many rows a plan yields. A wrong estimate may cost time, never a row.
package cost

import (
	"context"
	"math"

	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// These defaults apply where a source gives no statistics.
const (
	// unknownRows is large, so that plans stay safe for a table that turns out to be large.
	unknownRows     = 1_000_000
	unknownDistinct = 200
	setFunctionRows = 10
	recursionRounds = 10
)

// A Model remembers the estimates of one query. The zero Model is not usable.
type Model struct {
	// Until, which may be nil, is the statement's context. Once that has ended, the estimates that take long are guesses.
	Until context.Context
	// Seen corrects the estimates by earlier runs. It is set before the first estimate.
	Seen Experience

	rows map[plan.Node]float64
	// distinct is the number of distinct values of each column where it is produced, before any filter.
	distinct map[*plan.Column]float64
	ctes     map[*plan.CTE]plan.Branch
	// conditions has the definitions of the computed columns that are conditions.
	conditions map[*plan.Column]*plan.Call
	// expected has the distinct values of the expressions that Expect was told of.
	expected map[*plan.Call]float64
	signer   signer
}

// New makes an empty model.
func New() *Model {
	return &Model{
		rows: map[plan.Node]float64{}, distinct: map[*plan.Column]float64{}, ctes: map[*plan.CTE]plan.Branch{},
		conditions: map[*plan.Column]*plan.Call{}, expected: map[*plan.Call]float64{},
	}
}

func (m *Model) isStopped() bool { return m.Until != nil && m.Until.Err() != nil }

// Rows estimates a node's rows, at least one.
func (m *Model) Rows(n plan.Node) float64 {
	rows, ok := m.rows[n]
	if !ok {
		const most = 1e30
		rows = min(max(m.estimate(n), 1), most)
		if seen, ok := m.Seen.Rows(m.Signature(n)); ok {
			rows = seen
		}
		m.rows[n] = rows
	}
	return rows
}

func (m *Model) estimate(n plan.Node) float64 {
	switch n := n.(type) {
	case *plan.Scan:
		return m.scan(n)
	case *plan.Values:
		for _, c := range n.Columns {
			m.distinct[c] = float64(len(n.Rows))
		}
		return float64(len(n.Rows))
	case *plan.Filter:
		return m.Rows(n.Input) * m.Selectivity(n.Conditions)
	case *plan.Project:
		rows := m.Rows(n.Input)
		m.define(n.Items)
		return rows
	case *plan.Join:
		return m.join(n)
	case *plan.Aggregate:
		return m.aggregate(n)
	case *plan.Expand:
		return m.Rows(n.Input) * setFunctionRows
	case *plan.Limit:
		if count, ok := n.Count.(*plan.Const); ok {
			return min(m.Rows(n.Input), float64(count.Value.Int()))
		}
		return m.Rows(n.Input)
	case *plan.SetOp:
		return m.union(n.Columns, n.Branches...)
	case *plan.With:
		m.ctes[n.CTE] = n.Definition
		return m.Rows(n.Input)
	case *plan.Recursive:
		return m.union(n.Columns, n.Anchor) * recursionRounds
	case *plan.CTERef:
		if definition, ok := m.ctes[n.CTE]; ok && len(definition.Columns) == len(n.Columns) {
			return m.union(n.Columns, definition)
		}
		return unknownDistinct
	case *plan.Remote:
		return m.Rows(n.Input)
	}
	inputs, _ := plan.Parts(n)
	return m.Rows(inputs[0])
}

// Learn records a CTE's definition, for estimates that start below its With node.
func (m *Model) Learn(w *plan.With) { m.ctes[w.CTE] = w.Definition }

func (m *Model) scan(n *plan.Scan) float64 {
	rows := n.Table.Rows
	if rows < 0 {
		rows = unknownRows
	}
	for i, c := range n.Table.Columns {
		if c.Distinct > 0 {
			m.distinct[n.Columns[i]] = c.Distinct
		} else {
			m.distinct[n.Columns[i]] = min(rows, max(unknownDistinct, rows/unknownDistinct))
		}
	}
	for _, key := range append([][]int{n.Table.PrimaryKey}, n.Table.Unique...) {
		if len(key) == 1 {
			m.distinct[n.Columns[key[0]]] = rows
		}
	}
	return rows
}

func (m *Model) define(items []plan.Item) {
	for _, it := range items {
		m.distinct[it.Column] = m.Distinct(it.Expr)
		if c, ok := it.Expr.(*plan.Call); ok && c.Typ.OID == types.Bool && !plan.Contains(c, m.isCondition) {
			m.conditions[it.Column] = c
		}
	}
}

// isCondition holds for a column that is defined as one. Following chains of them could take exponential time.
func (m *Model) isCondition(e plan.Expr) bool {
	c, ok := e.(*plan.Column)
	return ok && m.conditions[c] != nil
}

func (m *Model) union(columns []*plan.Column, branches ...plan.Branch) float64 {
	rows := 0.0
	for _, c := range columns {
		m.distinct[c] = 0
	}
	for _, b := range branches {
		rows += m.Rows(b.Node)
		for i, c := range columns {
			m.distinct[c] = max(m.distinct[c], m.Distinct(b.Columns[i]), float64(len(branches)))
		}
	}
	return rows
}

func (m *Model) aggregate(n *plan.Aggregate) float64 {
	input := m.Rows(n.Input)
	m.define(n.Keys)
	combinations := 1.0
	for _, k := range n.Keys {
		combinations *= m.Distinct(k.Column)
	}
	// This is the expected number of distinct combinations if each row draws one at random.
	groups := -combinations * math.Expm1(-input/combinations)
	if combinations > input*input || !m.isStopped() && plan.IsUniqueOn(n.Input, plainColumns(n.Keys)) {
		groups = input
	}
	return groups * float64(max(len(n.Sets), 1))
}

func plainColumns(items []plan.Item) plan.ColumnSet {
	set := plan.ColumnSet{}
	for _, it := range items {
		if c, ok := plan.Unwidened(it.Expr).(*plan.Column); ok {
			set[c] = true
		}
	}
	return set
}

func (m *Model) join(n *plan.Join) float64 {
	left, right := m.Rows(n.Left), m.Rows(n.Right)
	matched := m.Joined(left, right, n.On)
	switch n.Kind {
	case plan.Left:
		return max(left, matched)
	case plan.Full:
		return max(left, right, matched)
	case plan.Semi:
		return min(left, matched)
	case plan.Anti:
		return max(left-matched, left*rangeSelectivity)
	}
	return matched
}

// Joined estimates the rows of an inner join whose inputs have left and right rows. Rows must have been called for both
// inputs.
func (m *Model) Joined(left, right float64, on []plan.Expr) float64 {
	share, product, greatest := 1.0, 1.0, 1.0
	for _, condition := range on {
		c, ok := plan.AsComparison(condition)
		if !ok || !c.Func.IsEquality() || plan.IsFixed(c.Args[1]) {
			share *= m.share(condition)
			continue
		}
		values := max(m.Distinct(c.Args[0]), m.Distinct(c.Args[1]))
		product, greatest = product*values, max(greatest, values)
	}
	// The columns of a composite key are seldom independent, so the product of their distinct counts is capped.
	return left * right * share / min(product, max(greatest, left, right))
}

// Width estimates the bytes that a row of these columns takes on the wire.
func Width(columns []*plan.Column) float64 {
	const rowHeader, fieldHeader, numericBytes, varyingBytes = 7, 4, 12, 20
	width := rowHeader
	for _, c := range columns {
		size := int(c.Typ.OID.Info().Size)
		if length, ok := c.Typ.Length(); ok {
			size = min(length, varyingBytes)
		} else if c.Typ.OID == types.Numeric {
			size = numericBytes
		} else if size < 0 {
			size = varyingBytes
		}
		width += fieldHeader + size
	}
	return float64(width)
}
