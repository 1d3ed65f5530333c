package place

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/internal/cost"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// A Cluster is a Trino that can take the engine's place: it has the sources run their fragments, and runs the rest of the plan
// itself.
type Cluster struct {
	// Dialect is nil while the cluster has never been reached.
	Dialect *sqlgen.Dialect
	// Catalogs has the cluster's name for each source that it reaches.
	Catalogs map[string]string
	// Above is how many bytes the sources must send before a plan goes to the cluster. With 0, every plan that can goes there.
	Above float64
}

// scaleOut returns a plan that runs in the cluster if that is possible and worthwhile. Otherwise it returns here, the local
// plan.
func (p *Placer) scaleOut(root plan.Branch, here *plan.Placed) *plan.Placed {
	p.Unscaled = nil
	isReached := func(source string) bool { return p.Cluster.Catalogs[source] != "" }
	if r := asRemote(here.Node); r != nil && len(r.Shipments) == 0 || !slices.ContainsFunc(plan.HomeOf(root.Node).Sources, isReached) {
		return here
	}
	above, moved := p.Cluster.Above, p.CostOf(here).Bytes
	switch {
	case above > 0 && moved <= above:
		p.noteUnscaled("the sources send an estimated %s, within the %s that is run here", megabytes(moved), megabytes(above))
		return here
	case p.Cluster.Dialect == nil:
		p.noteUnscaled("it has not been reached")
		return here
	}
	scaled := p.placeInCluster(root)
	switch {
	case scaled == nil:
		return here
	case above > 0 && p.CostOf(scaled).Bytes > moved/2 && p.memoryNeeded(here.Node)-p.memoryNeeded(scaled.Node) <= above/2:
		// Rows that only pass through cost the engine no memory, and come faster from their source.
		p.noteUnscaled("it would send over half as much as the sources do, and spare little memory")
		return here
	}
	return scaled
}

func (p *Placer) noteUnscaled(format string, args ...any) {
	if reason := fmt.Sprintf(format, args...); !slices.Contains(p.Unscaled, reason) {
		p.Unscaled = append(p.Unscaled, reason)
	}
}

func megabytes(bytes float64) string { return fmt.Sprintf("%.0f MB", bytes/(1<<20)) }

// memoryNeeded estimates the bytes of memory that the engine needs for a plan's joins, groupings, windows and sorts.
func (p *Placer) memoryNeeded(root plan.Node) (bytes float64) {
	used := plan.Used(root)
	size := func(n plan.Node) float64 {
		return p.Model.Rows(n) * cost.Width(lists.Filter(plan.Outputs(n), func(c *plan.Column) bool { return used[c] }))
	}
	plan.Visit(root, func(n plan.Node, _ []plan.Expr) {
		switch n := n.(type) {
		case *plan.Join:
			bytes += min(size(n.Left), size(n.Right))
		case *plan.Aggregate, *plan.Window, *plan.Sort:
			bytes += size(n)
		}
	})
	return bytes
}

// placeInCluster places the plan twice. First the sources take what they would anyway. Then each of their fragments becomes a
// table of the cluster, and the cluster, as one more source, takes what it can of the rest. It returns nil if the cluster can
// take nothing.
func (p *Placer) placeInCluster(root plan.Branch) *plan.Placed {
	cutter := *p
	cutter.Strategy, cutter.shipped, cutter.Dialects = Distributed, nil, maps.Clone(p.Dialects)
	cutter.isCutting = true
	for source, dialect := range p.Dialects {
		if p.Cluster.Catalogs[source] != "" {
			cutter.Dialects[source] = dialect.Portable(p.Cluster.Dialect)
		}
	}
	cut, err := cutter.placeAll(root)
	if err != nil {
		return nil
	}
	tables := map[*plan.Remote]*catalog.Table{}
	for _, r := range plan.Remotes(cut.Node) {
		if table, err := cutter.clusterTable(r); err != nil {
			p.noteUnscaled("a fragment of %s, since %v", r.Source, err)
		} else {
			tables[r] = table
		}
	}
	p.Dialects[plan.Cluster] = p.Cluster.Dialect
	if p.carried == nil {
		p.carried = map[*catalog.Table]*plan.Remote{}
	}
	for len(tables) > 0 {
		placed, err := p.placeAll(plan.Branch{Columns: cut.Columns, Node: plan.Rewrite(cut.Node, func(n plan.Node) plan.Node {
			r := asRemote(n)
			if table := tables[r]; table != nil {
				p.carried[table] = r
				return &plan.Scan{Table: table, Columns: r.Columns}
			} else if r != nil {
				return r.Input
			}
			return n
		})})
		if err != nil {
			return nil
		}
		// A fragment that the cluster would only pass on is read straight from its source instead, and the plan is placed
		// again.
		before := len(tables)
		for _, r := range plan.Remotes(placed.Node) {
			if scan := onlyScan(r.Input); scan != nil && r.Source == plan.Cluster {
				delete(tables, p.carried[scan.Table])
			}
		}
		if len(tables) == before {
			return placed
		}
	}
	if p.Unscaled == nil {
		p.noteUnscaled("it has no exact form for the steps that follow the sources'")
	}
	return nil
}

func (p *Placer) clusterTable(r *plan.Remote) (*catalog.Table, error) {
	name := p.Cluster.Catalogs[r.Source]
	switch {
	case name == "":
		return nil, errors.New("the source has no trino_catalog")
	case !plan.MayCopy(r.Input):
		return nil, errors.New("a table has allow_copies: false")
	}
	table, err := sqlgen.Carried(p.Context, p.Cluster.Dialect, p.Dialects[r.Source], name, p.Settings, plan.Branch{Node: r.Input, Columns: r.Columns}, p.Columns)
	if err != nil {
		return nil, err
	}
	table.Name, table.Source, table.Rows = catalog.Name{Schema: plan.Cluster, Table: r.Source}, plan.Cluster, r.Rows
	for i, c := range r.Columns {
		table.Columns[i].Name, table.Columns[i].Distinct = c.Name, p.Model.Distinct(c)
	}
	return table, nil
}

// onlyScan returns the Scan of a plan that only filters, projects or limits one table, and nil for any other plan.
func onlyScan(n plan.Node) *plan.Scan {
	inputs, exprs := plan.Parts(n)
	switch n := n.(type) {
	case *plan.Scan:
		return n
	case *plan.Filter, *plan.Project, *plan.Limit, *plan.Barrier:
		if !slices.ContainsFunc(exprs, plan.HasSubquery) {
			return onlyScan(inputs[0])
		}
	}
	return nil
}

// clusterNotes prints the steps that the cluster runs, over the fragments that it sends to the sources.
func (p *Placer) clusterNotes(r *plan.Remote) (notes []string) {
	if r.Source != plan.Cluster {
		return nil
	}
	steps := plan.Rewrite(r.Input, func(n plan.Node) plan.Node {
		if scan, ok := n.(*plan.Scan); ok {
			return p.carried[scan.Table]
		}
		return n
	})
	for _, line := range plan.Lines(steps, nil) {
		notes = append(notes, "  "+line)
	}
	return append([]string{"scale-out: Trino runs"}, notes...)
}
