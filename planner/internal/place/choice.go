package place

import (
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/cost"
	"github.com/pgweave/pgweave/planner/plan"
)

// The cost of each unit of work in seconds, measured on PostgreSQL over a gigabit link.
const (
	perSentRow    = 0.25e-6
	perSentByte   = 10e-9
	perShipment   = 10e-3
	perShippedRow = 1e-6
	perScannedRow = 10e-9
	// A row store joins a temporary table, and runs the steps above that join, without parallel workers.
	perJoinedRow         = 1.2e-6
	perColumnarJoinedRow = 0.05e-6
	// perGroupedValue is for each key and aggregate of each row that a row store groups. It doubles past cachedGroups groups.
	perGroupedValue = 20e-9
	// perNumeric is added for each numeric that it reads or computes.
	perNumeric   = 30e-9
	cachedGroups = 50_000
)

// A plan that moves less wins unless it is noticeably slower: by unnoticedSeconds, or where runs have been timed, by
// unnoticedShare and at least by timedSeconds. One that moves less than decisiveShare of decisiveBytes or more wins however
// slow it is.
const (
	unnoticedSeconds = 0.25
	unnoticedShare   = 0.25
	timedSeconds     = 0.02
	decisiveShare    = 0.01
	decisiveBytes    = 32 << 20
	// optimism discounts the estimate of a plan that has not run against the time of one that has, so that it gets one try.
	optimism = 0.5
)

// A Cost is what a plan moves between pgweave and its sources, and how long that, its groupings and its ship joins take.
type Cost struct {
	Bytes, Seconds float64
	// isTimed is set where Seconds rests on earlier runs.
	isTimed bool
}

// isFastEnough reports whether a plan that moves less than the other is worth its time.
func (c Cost) isFastEnough(other Cost) bool {
	slack := unnoticedSeconds
	if c.isTimed || other.isTimed {
		slack = max(timedSeconds, unnoticedShare*other.Seconds)
	}
	return c.Seconds < other.Seconds+slack || other.Bytes >= decisiveBytes && c.Bytes < decisiveShare*other.Bytes
}

// choose picks among the usual plan, the one with ship joins, and the one in which no source groups rows early.
func (p *Placer) choose(root plan.Branch, usual *plan.Placed) *plan.Placed {
	scanned := scannedRows(root.Node)
	isTimed := p.Model.Seen.IsKept() && scanned >= manyRows
	mayUngroup := isTimed && p.hasGrouped && p.Strategy != Ship
	var shipping, ungrouped *plan.Placed
	if !p.NoShip {
		if rewritten, ok := p.withShipments(root); ok {
			shipping = p.alternative(rewritten)
		}
	}
	if mayUngroup && p.CostOf(usual).Seconds > timedSeconds {
		p.noGrouping = true
		ungrouped = p.alternative(root)
		p.noGrouping = false
	}
	switch {
	case shipping == nil && ungrouped == nil:
		return usual
	case p.Strategy == Ship:
		return shipping
	}
	plans := lists.Filter([]*plan.Placed{usual, shipping, ungrouped}, func(placed *plan.Placed) bool { return placed != nil })
	costs := map[*plan.Placed]Cost{}
	for _, placed := range plans {
		costs[placed] = p.costOf(placed, isTimed)
	}
	if isTimed && costs[usual].Seconds+costs[shipping].Seconds > timedSeconds {
		p.useTimes(root, costs, scanned)
	}
	best := usual
	// Saving a few kilobytes is not worth creating a temporary table.
	if c := costs[shipping]; shipping != nil && c.Bytes+worthNarrowing < costs[best].Bytes/2 && c.isFastEnough(costs[best]) {
		best = shipping
	}
	if ungrouped != nil && !costs[best].isFastEnough(costs[ungrouped]) {
		best = ungrouped
	}
	return best
}

// alternative is placeAll for a plan that may be done without. It gives nil if that fails.
func (p *Placer) alternative(root plan.Branch) *plan.Placed {
	placed, err := p.placeAll(root)
	if err != nil {
		return nil
	}
	return placed
}

// useTimes gives each plan its signature, and puts the time of an earlier run in place of its estimate.
func (p *Placer) useTimes(root plan.Branch, costs map[*plan.Placed]Cost, scanned float64) {
	query, times := plan.Lines(root.Node, nil), map[*plan.Placed]float64{}
	for placed := range costs {
		placed.Signature = cost.PlanSignature(query, placed)
		if seconds, ok := p.Model.Seen.Seconds(placed.Signature); ok {
			times[placed] = seconds
		}
	}
	for placed, c := range costs {
		if seconds, ok := times[placed]; ok {
			costs[placed] = Cost{Bytes: c.Bytes, Seconds: seconds, isTimed: true}
		} else if len(times) > 0 {
			costs[placed] = Cost{Bytes: c.Bytes, Seconds: optimism*c.Seconds + scanned*perScannedRow, isTimed: true}
		}
	}
}

// scannedRows adds up the rows of a plan's tables, where they are known.
func scannedRows(root plan.Node) (rows float64) {
	for _, table := range plan.Tables(root) {
		rows += max(table.Rows, 0)
	}
	return rows
}

// CostOf estimates a plan's cost. It leaves out the table scans, because every plan of a query has the same ones.
func (p *Placer) CostOf(placed *plan.Placed) Cost { return p.costOf(placed, false) }

// costOf is CostOf. With isTimed, it uses the speed at which each source has been seen to send.
func (p *Placer) costOf(placed *plan.Placed, isTimed bool) Cost {
	var total Cost
	add := func(rows float64, columns []*plan.Column, perRow, perByte float64) {
		bytes := rows * cost.Width(columns)
		total.Bytes, total.Seconds = total.Bytes+bytes, total.Seconds+rows*perRow+bytes*perByte
	}
	for _, r := range plan.Remotes(placed.Preferred()) {
		if perByte, ok := p.Model.Seen.SecondsPerByte(r.Source); ok && isTimed {
			add(r.Rows, r.Columns, 0, perByte)
			total.isTimed = true
		} else {
			add(r.Rows, r.Columns, perSentRow, perSentByte)
		}
		for _, s := range r.Shipments {
			add(s.Plan.Rows, s.Plan.Columns, perShippedRow, perSentByte)
			reading := p.costOf(s.Plan, isTimed)
			total.Bytes, total.Seconds = total.Bytes+reading.Bytes, total.Seconds+reading.Seconds+perShipment
		}
		switch isColumnar := p.Dialects[r.Source].Columnar; {
		case len(r.Shipments) > 0 && isColumnar:
			total.Seconds += p.joinedRows(r.Input) * perColumnarJoinedRow
		case len(r.Shipments) > 0:
			total.Seconds += p.joinedRows(r.Input) * perJoinedRow
		case !isColumnar:
			total.Seconds += p.groupingSeconds(r)
		}
	}
	return total
}

func (p *Placer) groupingSeconds(r *plan.Remote) (seconds float64) {
	// A bind join narrows the rows before they are grouped.
	share := min(1, r.Rows/p.Model.Rows(r.Input))
	for _, n := range plan.All[*plan.Aggregate](r.Input) {
		perRow := perGroupedValue * float64(len(n.Keys)+len(n.Calls))
		_, exprs := plan.Parts(n)
		for _, e := range exprs {
			plan.Walk(e, func(part plan.Expr) bool {
				if part.Type().OID == types.Numeric && !plan.IsConst(part) {
					perRow += perNumeric
				}
				return true
			})
		}
		if share*p.Model.Rows(n) > cachedGroups {
			perRow *= 2
		}
		seconds += share * p.Model.Rows(n.Input) * perRow
	}
	return seconds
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
