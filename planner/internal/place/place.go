// Package place decides which parts of a plan each source runs, and how to join their results with the least data moved.
package place

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/cost"
	"github.com/pgweave/pgweave/planner/internal/rules"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// A Strategy is how joins across sources run.
type Strategy string

// The strategies. One that is forced is used wherever it is valid, whatever it costs.
const (
	Auto        Strategy = "auto"
	Distributed Strategy = "distributed"
	Bind        Strategy = "bind"
	Ship        Strategy = "ship"
	Lookup      Strategy = "lookup"
)

// A Placer serves one run of one query.
type Placer struct {
	// Once Context has ended, each step leaves the rest of its plan as it is, and Place fails.
	Context context.Context
	// Dialects has the dialect of each source that the plan reads. That of plan.Here can only scan.
	Dialects map[string]*sqlgen.Dialect
	Settings *types.Settings
	Columns  *plan.Columns
	Model    *cost.Model
	Observer plan.Observer
	// Without Pushdown, sources only scan.
	Pushdown bool
	Strategy Strategy
	NoShip   bool
	// HasSourceSteps is set where the plan has a step that only a source can do.
	// Hosts then lists the sources that take such a step where it reads no table. Dialects has them too.
	HasSourceSteps bool
	Hosts          []string
	// Cluster may be nil. Unscaled lists the reasons why all or part of the last plan did not go to the cluster.
	Cluster  *Cluster
	Unscaled []string

	// noGrouping is set while the plan that groups no rows early is made, and hasGrouped once a plan has grouped some.
	noGrouping, hasGrouped bool
	// isCutting is set while the fragments for a cluster are found.
	isCutting bool

	sources plan.SourceIndex
	// refused has steps that are not worth trying to send, since one beneath them cannot be.
	refused map[plan.Node]bool
	// shipped has the rows of each temporary table.
	shipped map[*catalog.Table]*plan.Placed
	// carried has the Remote that each of the cluster's tables stands for.
	carried map[*catalog.Table]*plan.Remote
}

// Place gives the cheapest plan that it finds.
func (p *Placer) Place(root plan.Branch) (*plan.Placed, error) {
	p.sources = plan.SourceIndex{}
	placed, err := p.placeHere(root)
	if err == nil && p.Cluster != nil && !p.HasSourceSteps && p.Pushdown && (p.Strategy == Auto || p.Strategy == "") {
		placed = p.scaleOut(root, placed)
	}
	return placed, cmp.Or(p.Context.Err(), err)
}

func (p *Placer) isCanceled() bool { return p.Context.Err() != nil }

func (p *Placer) placeHere(root plan.Branch) (*plan.Placed, error) {
	p.hasGrouped = false
	best, err := p.placeAll(root)
	if err != nil && p.HasSourceSteps && !p.NoShip {
		return p.placeByShipping(root, err)
	}
	if err == nil {
		if best.Lookups = p.lookups(best); p.Strategy == Lookup || isOneLookup(best) {
			return best, nil
		}
	}
	if err != nil || !p.Pushdown || p.Strategy == Distributed || p.Strategy == Bind || len(p.Dialects) < 2 {
		return best, err
	}
	return p.choose(root, best), nil
}

func (p *Placer) placeAll(root plan.Branch) (*plan.Placed, error) {
	if err := p.Context.Err(); err != nil {
		return nil, err
	}
	p.refused = map[plan.Node]bool{}
	placed := &plan.Placed{Branch: root, Rows: p.Model.Rows(root.Node), Outdated: new(atomic.Bool)}
	for _, source := range p.sourcesFor(root.Node) {
		if !p.Pushdown && !p.mustSend(root.Node) {
			break
		}
		if p.Dialects[source].LimitsLate {
			root.Node = plan.Rewrite(plan.Rewrite(keepOrder(root.Node), postponeFailing), limitBeforeJoins)
		}
		if whole, err := p.write(source, root); err == nil {
			placed.Node = whole
			return placed, nil
		}
	}
	root.Node = plan.ApplyToNode(p.Observer, "computeBeforeJoins", p.place(keepOrder(root.Node)), p.computeBeforeJoins)
	placed.Branch = rules.Prune(root)
	used := plan.Used(placed.Node)
	used.Add(placed.Columns...)
	failure := p.refuseSourceStep(placed.Node)
	placed.Node = plan.Rewrite(placed.Node, func(n plan.Node) plan.Node {
		r, ok := n.(*plan.Remote)
		if !ok {
			return n
		}
		columns := slices.DeleteFunc(slices.Clone(r.Columns), func(c *plan.Column) bool { return !used[c] })
		written, err := p.write(r.Source, rules.Prune(plan.Branch{Node: r.Input, Columns: columns}))
		if errors.Is(err, sqlgen.ErrTooLong) {
			failure = sqlerr.New(sqlerr.StatementTooComplex, "the statement is too long for source %q", r.Source).WithHint("Read fewer columns, or nest fewer subqueries.")
			return n
		} else if err != nil {
			failure = sqlerr.Unsupported("reading source %q with %v", r.Source, err)
			return n
		}
		return written
	})
	if failure == nil && p.Pushdown && p.Strategy != Distributed {
		p.sendKeys(placed.Node)
	}
	return placed, failure
}

// write makes the finished Remote that yields a branch's columns.
func (p *Placer) write(source string, b plan.Branch) (*plan.Remote, error) {
	written, err := p.sql(source, b.Node, b.Columns)
	if err != nil {
		return nil, err
	}
	r := &plan.Remote{Source: source, Input: b.Node, Columns: b.Columns, Types: written.Types, SQL: written.SQL, Rows: p.Model.Rows(b.Node)}
	if len(p.shipped) > 0 {
		plan.Visit(b.Node, func(n plan.Node, _ []plan.Expr) {
			if scan, ok := n.(*plan.Scan); ok && p.shipped[scan.Table] != nil {
				r.Shipments = append(r.Shipments, plan.Shipment{Table: scan.Table, Plan: p.shipped[scan.Table]})
			}
		})
	}
	if r.Shipments == nil {
		r.Signature = p.Model.Signature(b.Node)
	}
	return r, nil
}

// remote gives n as a Remote whose SQL is yet to be written, or nil where no source can run all of it.
func (p *Placer) remote(n plan.Node) *plan.Remote {
	_, isScan := n.(*plan.Scan)
	if p.isCanceled() || p.refused[n] || !isScan && !p.Pushdown && !p.mustSend(n) {
		return nil
	}
	for _, source := range p.sourcesFor(n) {
		if !isScan {
			if _, err := p.sql(source, n, nil); err != nil {
				continue
			}
		}
		return &plan.Remote{Source: source, Input: n, Columns: plan.Outputs(n)}
	}
	return nil
}

// place puts the largest parts of n that it can into Remotes, and then has them reduce their rows for the steps above.
func (p *Placer) place(n plan.Node) plan.Node {
	if p.isCanceled() {
		return n
	}
	if w, ok := n.(*plan.With); ok {
		p.Model.Learn(w)
	}
	_, isSort := n.(*plan.Sort)
	mustSend := p.mustSend(n)
	if mustSend && !isSort || p.gainsBySending(n) {
		if r := p.remote(n); r != nil {
			return r
		}
		p.skipRefused(n)
	}
	if filter, ok := n.(*plan.Filter); ok && mustSend {
		n = p.sourceConditionsFirst(filter)
	}
	if mustSend {
		n = p.computeBelow(n)
	}
	switch n.(type) {
	case *plan.Limit, *plan.Barrier:
		if postponed := plan.ApplyToNode(p.Observer, "postponeFailing", n, postponeFailing); postponed != n {
			return p.place(postponed)
		}
	}
	if !p.Pushdown {
		return plan.MapBelow(n, p.place)
	}
	switch n := n.(type) {
	case *plan.Filter:
		return p.splitFilter(n)
	case *plan.Project:
		return p.splitProject(n)
	case *plan.Aggregate:
		if sent := plan.ApplyToNode(p.Observer, "sendAsSums", n, p.sendAsSums); sent != plan.Node(n) {
			return sent
		}
	}
	switch n := plan.MapBelow(n, p.place).(type) {
	case *plan.Aggregate:
		return plan.ApplyToNode(p.Observer, "preaggregate", n, p.preaggregate)
	case *plan.Limit:
		return plan.ApplyToNode(p.Observer, "pushLimit", n, p.pushLimit)
	case *plan.Join:
		if n.Kind == plan.Semi || n.Kind == plan.Anti {
			n.Right = plan.ApplyToNode(p.Observer, "deduplicate", n.Right, func(right plan.Node) plan.Node {
				return p.deduplicate(right, plan.Reads(n.On...))
			})
		}
		return n
	default:
		return n
	}
}

// longChain is the number of steps, or of a step's conditions or items, beyond which they are not tried one by one. Each try
// writes the SQL of all that is beneath it.
const longChain = 32

// skipRefused is called for a step that cannot be sent. If it tops a long chain on one source, a binary search finds the
// lowest step of the chain that cannot be either, so that those in between need not be tried.
func (p *Placer) skipRefused(n plan.Node) {
	if p.refused[n] || p.HasSourceSteps || !p.Pushdown || len(p.sources.Of(n)) != 1 {
		return
	}
	var chain []plan.Node
	for inputs := []plan.Node{n}; len(inputs) > 0 && len(p.sources.Of(inputs[0])) == 1; inputs, _ = plan.Parts(inputs[0]) {
		chain = append(chain, inputs[0])
		// What is beneath a With may be refused only because it reads the CTE.
		if _, isWith := inputs[0].(*plan.With); isWith {
			break
		}
	}
	if len(chain) > longChain {
		for _, step := range chain[:sort.Search(len(chain), func(i int) bool { return p.remote(chain[i]) != nil })] {
			p.refused[step] = true
		}
	}
}

// gainsBySending reports whether pushing n down is worthwhile. A sort, a projection of constants and a join that multiplies
// its rows are not, since the source would send no less.
func (p *Placer) gainsBySending(n plan.Node) bool {
	const maxGrowth = 4
	switch n := n.(type) {
	case *plan.Sort:
		return false
	case *plan.Project:
		return slices.ContainsFunc(n.Items, func(it plan.Item) bool { return !plan.IsConst(it.Expr) })
	case *plan.Join:
		return p.Model.Rows(n) <= maxGrowth*(p.Model.Rows(n.Left)+p.Model.Rows(n.Right))
	}
	return true
}

// splitFilter pushes down the conditions that the source can test, and keeps the rest. A condition that can fail is pushed
// down only if all earlier ones were, since they may guard it, as in WHERE n <> 0 AND 10 / n > 1.
func (p *Placer) splitFilter(n *plan.Filter) plan.Node {
	input := p.place(n.Input)
	var kept []plan.Expr
	send := func(conditions []plan.Expr) bool {
		if r, ok := input.(*plan.Remote); ok && (kept == nil || !slices.ContainsFunc(conditions, plan.NeedsGuard)) {
			if narrowed := p.remote(plan.Where(r.Input, conditions...)); narrowed != nil {
				input = narrowed
				return true
			}
		}
		return false
	}
	sendInParts(n.Conditions, send, func(c plan.Expr) { kept = append(kept, p.placeSubqueries(c)) })
	return plan.Where(input, kept...)
}

// splitProject sends the items that are subqueries on the same source.
func (p *Placer) splitProject(n *plan.Project) plan.Node {
	input := p.place(n.Input)
	var kept []plan.Item
	send := func(items []plan.Item) bool {
		if r, ok := input.(*plan.Remote); ok && lists.Every(items, func(it plan.Item) bool { return plan.HasSubquery(it.Expr) }) {
			if widened := p.remote(plan.Computing(r.Input, items...)); widened != nil {
				input = widened
				return true
			}
		}
		return false
	}
	sendInParts(n.Items, send, func(it plan.Item) {
		kept = append(kept, plan.Item{Column: it.Column, Expr: p.placeSubqueries(it.Expr)})
	})
	return plan.Computing(input, kept...)
}

// sendInParts offers a list to send, in order: a long one whole and then by halves, and a short one singly. keep gets what
// send does not take.
func sendInParts[T any](list []T, send func([]T) bool, keep func(T)) {
	if len(list) <= longChain {
		for _, one := range list {
			if !send([]T{one}) {
				keep(one)
			}
		}
	} else if half := len(list) / 2; !send(list) {
		sendInParts(list[:half], send, keep)
		sendInParts(list[half:], send, keep)
	}
}

func (p *Placer) placeSubqueries(e plan.Expr) plan.Expr {
	return plan.MapExpr(e, func(part plan.Expr) plan.Expr {
		s, ok := part.(*plan.Subquery)
		if ok && s.Kind == plan.Any {
			s.Plan = p.deduplicate(s.Plan, plan.Reads(s.Value))
		} else if ok && s.Kind == plan.Exists {
			s.Plan = p.capped(s.Plan, nil, 1)
		}
		return part
	}, p.place)
}
