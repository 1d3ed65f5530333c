package place

import (
	"github.com/pgweave/pgweave/planner/internal/cost"
	"github.com/pgweave/pgweave/planner/plan"
)

// The cost of each unit of work in seconds, measured on PostgreSQL over a gigabit link.
const (
	perSentRow    = 0.25e-6
	perSentByte   = 10e-9
	perShipment   = 10e-3
	perShippedRow = 1e-6
	// A row store joins a temporary table, and runs the steps above that join, without parallel workers.
	perJoinedRow         = 1.2e-6
	perColumnarJoinedRow = 0.05e-6
)

// A plan that moves less than half the bytes wins unless it is slower by unnoticedSeconds or more. One that moves less than
// decisiveShare of the bytes wins however slow it is.
const (
	unnoticedSeconds = 0.25
	decisiveShare    = 0.01
)

// A Cost is what a plan moves between pgweave and its sources, and how long that and its ship joins take.
type Cost struct{ Bytes, Seconds float64 }

func (c Cost) beats(other Cost) bool {
	// Saving a few kilobytes is not worth creating a temporary table.
	return c.Bytes+worthNarrowing < other.Bytes/2 && (c.Seconds < other.Seconds+unnoticedSeconds || c.Bytes < decisiveShare*other.Bytes)
}

// CostOf estimates a plan's cost. It leaves out the table scans, because every plan of a query has the same ones.
func (p *Placer) CostOf(placed *plan.Placed) Cost {
	var total Cost
	add := func(rows float64, columns []*plan.Column, perRow float64) {
		bytes := rows * cost.Width(columns)
		total.Bytes, total.Seconds = total.Bytes+bytes, total.Seconds+rows*perRow+bytes*perSentByte
	}
	for _, r := range plan.Remotes(placed.Preferred()) {
		add(r.Rows, r.Columns, perSentRow)
		for _, s := range r.Shipments {
			add(s.Plan.Rows, s.Plan.Columns, perShippedRow)
			reading := p.CostOf(s.Plan)
			total.Bytes, total.Seconds = total.Bytes+reading.Bytes, total.Seconds+reading.Seconds+perShipment
		}
		if len(r.Shipments) > 0 {
			perRow := perJoinedRow
			if p.Dialects[r.Source].Columnar {
				perRow = perColumnarJoinedRow
			}
			total.Seconds += p.joinedRows(r.Input) * perRow
		}
	}
	return total
}

func (p *Placer) joinedRows(root plan.Node) (rows float64) {
	plan.Visit(root, func(n plan.Node, _ []plan.Expr) {
		if join, ok := n.(*plan.Join); ok && (join.Kind == plan.Semi || join.Kind == plan.Anti) {
			rows += max(p.Model.Rows(join.Left), p.Model.Rows(join.Right))
		} else if ok {
			rows += p.Model.Rows(n)
		}
	})
	return rows
}
