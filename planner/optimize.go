package planner

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/cost"
	"github.com/pgweave/pgweave/planner/internal/place"
	"github.com/pgweave/pgweave/planner/internal/rules"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// Options is what one run of a query is planned for.
type Options struct {
	Env    *fn.Env
	Params []types.Value
	// Dialect says what a source can compute.
	Dialect func(source string) (*sqlgen.Dialect, error)
	// Hosts, which may be nil, lists the sources that can compute PostgreSQL's functions where pgweave cannot.
	Hosts    func() []string
	Pushdown bool
	// Join is a value of pgweave.join; "" is auto.
	Join string
	// NoShip rules out ship joins.
	NoShip bool
	// Cluster is nil where nothing may be scaled out.
	Cluster *Cluster
	// Evaluate runs a plan of one row and one column, whose value another source's query can then hold as a constant.
	// If it is nil, the plan is only good for Explain.
	Evaluate func(*plan.Placed) (types.Value, error)
	// Prove, which may be nil, is called before any SQL that has been written is run. It may return ErrDisproved.
	Prove func() error
	// Revision changes whenever a dialect has, so that no older plan is reused.
	Revision int64
	// Seen is what earlier runs have shown. The zero value has nothing.
	Seen Experience
	// Observer is for tests.
	Observer plan.Observer
}

// A Cluster is the Trino that can run the rest of a plan.
type Cluster = place.Cluster

// A History keeps what runs have shown.
type History = cost.History

// An Experience is one user's part of a History.
type Experience = cost.Experience

// A Plan says how a query is run.
type Plan struct {
	*plan.Placed
	// Values are the subqueries that were given to Evaluate.
	Values []*plan.Placed

	options  Options
	rewriter *rules.Rewriter
	placer   *place.Placer
}

// Optimize plans one run of a query, and leaves the query as it is.
func Optimize(q *plan.Query, o Options) (*Plan, error) {
	return proved(o, func(o Options) (*Plan, error) { return optimize(q, o) })
}

func optimize(q *plan.Query, o Options) (*Plan, error) {
	columns, model := new(q.Columns), cost.New()
	model.Until, model.Seen = o.Env.Context, o.Seen
	p := &Plan{
		options:  o,
		rewriter: &rules.Rewriter{Env: o.Env, Params: o.Params, Columns: columns, Model: model, Observer: o.Observer},
		placer: &place.Placer{
			Context: o.Env.Context, Dialects: map[string]*sqlgen.Dialect{}, Settings: &o.Env.Settings, Columns: columns, Model: model,
			Pushdown: o.Pushdown, Strategy: place.Strategy(o.Join), NoShip: o.NoShip, Cluster: o.Cluster, Observer: o.Observer,
		},
	}
	p.rewriter.MostSubqueries = p.mostSubqueries
	root, err := p.rewriter.Lower(q.Branch())
	if err != nil {
		return nil, err
	}
	// The queries inside a write never have IsRestricted set. They keep their barriers, because another part of the write
	// could leak.
	if q.IsRestricted {
		root.Node = plan.ApplyToNode(o.Observer, "dropBarriers", root.Node, rules.DropBarriers)
	}
	sources := plan.HomeOf(root.Node).Sources
	for _, source := range sources {
		if p.placer.Dialects[source], err = o.dialectOf(source); err != nil {
			return nil, err
		}
	}
	p.placer.HasSourceSteps = plan.FindSourceStep(root.Node) != nil
	if p.placer.HasSourceSteps {
		p.addHosts(sources)
	}
	if len(sources) > 1 && o.Pushdown && p.placer.Strategy != place.Distributed {
		index := plan.SourceIndex{}
		if root.Node, err = p.resolveValues(root.Node, func(n plan.Node, _ *plan.Subquery) bool { return blocksPushdown(index, n) }); err != nil {
			return nil, err
		}
	}
	if p.Placed, err = p.place(root); err != nil || o.Evaluate == nil || p.hasLazySubqueries() {
		return p, err
	}
	resolved := len(p.Values)
	if root.Node, err = p.resolveValues(root.Node, mayFailEarly); err == nil && len(p.Values) > resolved {
		p.Placed, err = p.place(root)
	}
	return p, err
}

func (o Options) dialectOf(source string) (*sqlgen.Dialect, error) {
	if source == plan.Here {
		return &sqlgen.Dialect{Scans: true, MaxKeys: localKeys}, nil
	}
	return o.Dialect(source)
}

// addHosts finds the sources that can run a source-only function whose arguments read no table. The query's own sources come
// first, and a source that cannot be reached is skipped.
func (p *Plan) addHosts(own []string) {
	var others []string
	if p.options.Hosts != nil {
		others = p.options.Hosts()
	}
	for _, source := range slices.Concat(own, others) {
		dialect := p.placer.Dialects[source]
		if dialect == nil {
			dialect, _ = p.options.Dialect(source)
		}
		if dialect != nil && dialect.Native != nil && !slices.Contains(p.placer.Hosts, source) {
			p.placer.Dialects[source], p.placer.Hosts = dialect, append(p.placer.Hosts, source)
		}
	}
}

// mostSubqueries is the Rewriter's MostSubqueries. A row store runs each subquery by an index, and a column store by reading
// the table again.
func (p *Plan) mostSubqueries(source string) int {
	const mostReadings = 8
	switch dialect := p.placer.Dialects[source]; {
	case !p.options.Pushdown || dialect.Scans:
		return 1
	case dialect.Columnar:
		return mostReadings
	}
	return math.MaxInt
}

// localKeys is the most keys that a bind join sends to a table in this process. It is small because such a table is cheap to
// read whole.
const localKeys = 100

func (p *Plan) place(root plan.Branch) (*plan.Placed, error) {
	return p.placer.Place(p.rewriter.Arrange(root))
}

// Seconds is the plan's estimated cost.
func (p *Plan) Seconds() float64 { return p.placer.CostOf(p.Placed).Seconds }

// Explain prints the plan. measured, which may be nil, tells how a Remote ran.
func (p *Plan) Explain(measured func(*plan.Remote) []string) []string {
	// postgres_fdw and BI tools read their estimates from a first line of this form.
	const unit = 10 * time.Microsecond
	total := p.Seconds() / unit.Seconds()
	lines := []string{fmt.Sprintf("Query  (cost=0.00..%.2f rows=%.0f width=%.0f)", total, p.Rows, cost.Width(p.Columns))}
	add := func(indent string, placed *plan.Placed) {
		for _, line := range p.placer.Explain(placed, measured) {
			lines = append(lines, indent+line)
		}
	}
	for i, value := range p.Values {
		lines = append(lines, fmt.Sprintf("  value $%d", len(p.options.Params)+i+1))
		add("    ", value)
	}
	add("  ", p.Placed)
	for _, reason := range p.placer.Unscaled {
		lines = append(lines, "  -- not in Trino: "+reason)
	}
	return lines
}
