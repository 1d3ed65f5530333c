package rules

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
)

// liftProjections moves a Project from below a join to above it, if the Project hides another join from orderJoins or can
// fail. PostgreSQL does the same, so rows that the join drops cause no error:
//
//	SELECT q FROM (SELECT id, 10 / n AS q FROM t) s JOIN u USING (id)
func (r *Rewriter) liftProjections(n plan.Node) plan.Node {
	j, ok := n.(*plan.Join)
	if !ok || j.Kind == plan.Full || j.IsLateral() {
		return n
	}
	for i, side := range []*plan.Node{&j.Left, &j.Right} {
		p, ok := (*side).(*plan.Project)
		if !ok || i == 1 && j.Kind != plan.Inner && (j.Kind != plan.Left || !allNullWhenPadded(p)) {
			continue
		}
		hidesJoin := j.Kind == plan.Inner && isInnerJoin(p.Input)
		isLiftable := lists.Every(p.Items, func(it plan.Item) bool { return !plan.IsVolatile(it.Expr) })
		if !isLiftable || !hidesJoin && lists.Every(p.Items, func(it plan.Item) bool { return !plan.NeedsGuard(it.Expr) }) {
			continue
		}
		if on, ok := plan.Inline(plan.And(j.On...), plan.Definitions(p.Items)); ok {
			*side, j.On = p.Input, r.splitConditions([]plan.Expr{on})
			return plan.Computing(r.liftProjections(j), p.Items...)
		}
	}
	return j
}

func allNullWhenPadded(p *plan.Project) bool {
	own := plan.OutputSet(p.Input)
	return lists.Every(p.Items, func(it plan.Item) bool { return isNullWhenPadded(it.Expr, own) })
}

// isNullWhenPadded reports whether e is NULL where an outer join pads some columns, and gets there without computing anything that could fail.
func isNullWhenPadded(e plan.Expr, padded plan.ColumnSet) bool {
	return plan.Propagates(e).Meets(padded) && !plan.Contains(e, func(part plan.Expr) bool {
		return plan.NeedsGuard(part) && !plan.Propagates(part).Meets(padded)
	})
}

// isInnerJoin reports whether n is an inner join, perhaps under filters, that may be reordered: it is not lateral and has no
// volatile condition.
func isInnerJoin(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Filter:
		return isInnerJoin(n.Input) && !slices.ContainsFunc(n.Conditions, plan.IsVolatile)
	case *plan.Join:
		return n.Kind == plan.Inner && !slices.ContainsFunc(n.On, plan.IsVolatile) && !n.IsLateral()
	}
	return false
}

// A leafSet has a bit for each relation of a join graph.
type leafSet uint64

const (
	maxLeaves = 64
	// A join that yields more than this many times its inputs is cheaper to do here.
	maxGrowth = 4
)

// A joinRel is one relation of a join graph, or several that are already joined.
type joinRel struct {
	node   plan.Node
	leaves leafSet
	rows   float64
	// source is "" for constant rows, which any source can join. local is set where no single source can run node.
	source string
	local  bool
}

// An edge is a condition that reads two or more relations.
type edge struct {
	condition plan.Expr
	leaves    leafSet
	// sides has the relations that each side of an equality reads, if the equality can fail. It is then used only as the key
	// of a join between those two sets.
	sides [2]leafSet
}

// A graph is the relations and conditions of adjoining inner joins.
type graph struct {
	*Rewriter
	rels       []*joinRel
	conditions []plan.Expr
	edges      []*edge
	used       map[plan.Expr]bool
}

// orderJoins orders inner joins: first the tables of each source among themselves, then from the smallest result outwards.
func (r *Rewriter) orderJoins(n plan.Node) plan.Node {
	if r.isCanceled() {
		return n
	}
	if w, ok := n.(*plan.With); ok {
		r.Model.Learn(w)
	}
	if !isInnerJoin(n) {
		return plan.MapBelow(n, r.orderJoins)
	}
	g := &graph{Rewriter: r, used: map[plan.Expr]bool{}}
	g.collect(n)
	if len(g.rels) > maxLeaves {
		return g.withoutProducts(n)
	}
	g.findEdges()
	for hasMerged := true; hasMerged && !r.isCanceled(); {
		hasMerged = g.mergeWithinSource()
	}
	whole := slices.MinFunc(g.rels, func(a, b *joinRel) int { return cmp.Compare(a.rows, b.rows) })
	for len(g.rels) > 1 {
		if r.isCanceled() {
			return n
		}
		whole = g.merge(whole, g.bestPartner(whole))
	}
	return plan.Where(whole.node, lists.Filter(g.conditions, func(c plan.Expr) bool { return !g.used[c] })...)
}

// withoutProducts orders more relations than a leafSet holds. It keeps the order of written, except that a relation waits
// until a condition joins it to those before. pushFilters then takes the conditions to their joins.
func (g *graph) withoutProducts(written plan.Node) plan.Node {
	owners := map[*plan.Column]*joinRel{}
	for _, u := range g.rels {
		for _, c := range plan.Outputs(u.node) {
			owners[c] = u
		}
	}
	partners := map[*joinRel][]*joinRel{}
	for _, condition := range g.conditions {
		read := lists.Map(slices.Collect(maps.Keys(plan.Reads(condition))), func(c *plan.Column) *joinRel { return owners[c] })
		for _, u := range read {
			partners[u] = append(partners[u], read...)
		}
	}
	var joined plan.Node
	isReached, isAsWritten := map[*joinRel]bool{}, true
	for waiting := g.rels; len(waiting) > 0; {
		i := max(0, slices.IndexFunc(waiting, func(u *joinRel) bool { return isReached[u] }))
		next := waiting[i]
		for _, u := range partners[next] {
			isReached[u] = true
		}
		if joined == nil {
			joined = next.node
		} else {
			joined = &plan.Join{Kind: plan.Inner, Left: joined, Right: next.node}
		}
		waiting, isAsWritten = slices.Delete(waiting, i, i+1), isAsWritten && i == 0
	}
	if isAsWritten {
		return written
	}
	return plan.Where(joined, g.conditions...)
}

func (g *graph) collect(n plan.Node) {
	if !isInnerJoin(n) {
		n = g.orderJoins(n)
		home := plan.Home{Sources: g.sources.Of(n)}
		if len(home.Sources) < 2 {
			home = plan.HomeOf(n)
		}
		source, isSole := home.Sole()
		g.rels = append(g.rels, &joinRel{
			node: n, leaves: 1 << len(g.rels), rows: g.Model.Rows(n), source: source, local: !isSole && (home.Open || len(home.Sources) > 0),
		})
		return
	}
	inputs, conditions := plan.Parts(inSubqueries(n, g.orderJoins))
	for _, input := range inputs {
		g.collect(input)
	}
	g.conditions = append(g.conditions, conditions...)
}

func (g *graph) findEdges() {
	owners := map[*plan.Column]leafSet{}
	for _, u := range g.rels {
		for _, c := range plan.Outputs(u.node) {
			owners[c] = u.leaves
		}
	}
	leavesOf := func(e plan.Expr) (leaves leafSet) {
		for c := range plan.Reads(e) {
			if owners[c] == 0 {
				return 0
			}
			leaves |= owners[c]
		}
		return leaves
	}
	for _, condition := range g.conditions {
		e := &edge{condition: condition, leaves: leavesOf(condition)}
		if e.leaves&(e.leaves-1) == 0 || plan.HasSubquery(condition) {
			continue
		}
		if plan.NeedsGuard(condition) {
			c, ok := plan.AsComparison(condition)
			if !ok || !c.Func.IsEquality() {
				continue
			}
			if e.sides = [2]leafSet{leavesOf(c.Args[0]), leavesOf(c.Args[1])}; e.sides[0] == 0 || e.sides[1] == 0 {
				continue
			}
		}
		g.edges = append(g.edges, e)
	}
}

func (g *graph) between(a, b *joinRel) []plan.Expr {
	var on []plan.Expr
	for _, e := range g.edges {
		spans := e.leaves&^(a.leaves|b.leaves) == 0 && e.leaves&a.leaves != 0 && e.leaves&b.leaves != 0
		isKey := e.sides[0]&^a.leaves == 0 && e.sides[1]&^b.leaves == 0 || e.sides[0]&^b.leaves == 0 && e.sides[1]&^a.leaves == 0
		if spans && isKey {
			on = append(on, e.condition)
		}
	}
	return on
}

// mergeWithinSource joins the two relations of one source whose join has the fewest rows, and reports whether it found such a
// pair.
func (g *graph) mergeWithinSource() bool {
	var left, right *joinRel
	least := math.Inf(1)
	for i, a := range g.rels {
		for _, b := range g.rels[i+1:] {
			if a.local || b.local || a.source != b.source && a.source != "" && b.source != "" {
				continue
			}
			on := g.between(a, b)
			if rows := g.Model.Joined(a.rows, b.rows, on); on != nil && rows < least && rows <= maxGrowth*(a.rows+b.rows) && !g.fansOutEarly(a, b, on) {
				left, right, least = a, b, rows
			}
		}
	}
	if left != nil {
		g.merge(left, right)
	}
	return left != nil
}

// fansOutEarly reports whether a and b match many rows to many, and are both joined to one relation of another source. That
// relation picks out the pairs that count. Joined by themselves, they would send every pair, as a week's stock does with each
// day of that week on which something might have been sold.
func (g *graph) fansOutEarly(a, b *joinRel, on []plan.Expr) bool {
	closesCycle := func(u *joinRel) bool {
		return u != a && u != b && (u.local || u.source != "" && u.source != a.source) && g.between(a, u) != nil && g.between(b, u) != nil
	}
	if !slices.ContainsFunc(g.rels, closesCycle) {
		return false
	}
	join, swapped := &plan.Join{Left: a.node, Right: b.node, On: on}, &plan.Join{Left: b.node, Right: a.node, On: on}
	hasKey := func(t *catalog.Table) bool { return len(t.PrimaryKey) > 0 }
	return lists.Every(plan.Tables(join), hasKey) && !join.MatchesOnce() && !swapped.MatchesOnce()
}

// bestPartner returns the relation whose join with to has the fewest rows. It picks a cross product only if no condition joins
// any.
func (g *graph) bestPartner(to *joinRel) *joinRel {
	var best *joinRel
	least, isJoined := math.Inf(1), false
	for _, u := range g.rels {
		if u == to {
			continue
		}
		on := g.between(to, u)
		rows := g.Model.Joined(to.rows, u.rows, on)
		if on != nil && !isJoined || (on != nil) == isJoined && rows < least || best == nil {
			best, least, isJoined = u, rows, on != nil
		}
	}
	return best
}

func (g *graph) merge(a, b *joinRel) *joinRel {
	on := g.between(a, b)
	for _, c := range on {
		g.used[c] = true
	}
	// The engine builds its hash table from the right side.
	if a.rows < b.rows {
		a, b = b, a
	}
	joined := &joinRel{
		node: &plan.Join{Kind: plan.Inner, Left: a.node, Right: b.node, On: on}, leaves: a.leaves | b.leaves,
		source: max(a.source, b.source), local: a.local || b.local || a.source != b.source && a.source != "" && b.source != "",
	}
	joined.rows = g.Model.Rows(joined.node)
	g.rels = append(lists.Filter(g.rels, func(u *joinRel) bool { return u != a && u != b }), joined)
	return joined
}
