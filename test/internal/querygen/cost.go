package querygen

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/test/internal/harness"
)

// largeRowCount is enough rows for a plan that reads a table once for each row of another to stand out.
const largeRowCount = 6000

// Enlarge gives the SQL that repeats the rows of a source's tables, spreads their join keys and indexes some columns.
func (s Source) Enlarge() string {
	var copied []string
	for _, c := range s.columns()[1:] {
		copied = append(copied, c.name)
	}
	script := ""
	for _, table := range []string{"mild", "wild"} {
		script += fmt.Sprintf(`INSERT INTO %s.%s SELECT id + copy * %d, k + copy * 5, %s FROM %[1]s.%[2]s, generate_series(1, %[5]d) copy;
			CREATE INDEX ON %[1]s.%[2]s (k); CREATE INDEX ON %[1]s.%[2]s (vc); CREATE INDEX ON %[1]s.%[2]s (d); ANALYZE %[1]s.%[2]s;`,
			s.Name, table, rowCount, list(copied), largeRowCount/rowCount)
	}
	return script
}

// A CostJudge compares what a PostgreSQL source estimates for a user's query and for the SQL that pgweave sends in its place.
// Neither is run.
type CostJudge struct{ Source, Subject *harness.Client }

const (
	// worstCostRatio is how many times the cost of the user's SQL ours may reach.
	worstCostRatio = 10
	// negligibleCost is about a millisecond, in the units of PostgreSQL's planner.
	negligibleCost = 100
	// One generated query in so many may fail. PostgreSQL misjudges some equal plans by more than worstCostRatio, and has short cuts
	// for oddities such as a constant sort key.
	queriesPerCostFault = 100
)

var (
	topEstimate = regexp.MustCompile(`\(cost=[\d.]+\.\.([\d.]+) rows=(\d+)`)
	// PostgreSQL estimates that a HashSetOp gives its first row at once, though it must read all its input for that.
	hashedSetEstimate = regexp.MustCompile(`HashSetOp .*` + topEstimate.String())
	wholeRemote       = regexp.MustCompile(`^  remote \w+: ((?s:.*))`)
)

// Judge describes how the SQL that is sent plans worse, or gives "". It compares only a query that the source accepts and is
// sent whole.
func (j CostJudge) Judge(sql string) (fault string, isCompared bool) {
	own, placed := j.estimate(sql), j.Subject.Ask(harness.Query{SQL: "EXPLAIN " + sql})
	if own.plan == "" || len(placed.Rows) < 2 {
		return "", false
	}
	remote := wholeRemote.FindStringSubmatch(placed.Rows[1][0])
	if remote == nil {
		return "", false
	}
	sent := j.estimate(remote[1])
	// The two have the same rows, so the cost of those that only one of them expects is no difference between the plans.
	if sent.cost <= max(worstCostRatio*own.cost*max(1, sent.rows/own.rows), negligibleCost) {
		return "", sent.plan != ""
	}
	return fmt.Sprintf("%.0f times the cost\nwritten: %s;\n%s\nsent: %s;\n%s", sent.cost/own.cost, sql, own.plan, remote[1], sent.plan), true
}

// An estimate has no plan for a query that fails as it is planned.
type estimate struct {
	plan       string
	cost, rows float64
}

func (j CostJudge) estimate(sql string) estimate {
	e := estimate{plan: strings.Join(slices.Concat(j.Source.Ask(harness.Query{SQL: "EXPLAIN " + sql}).Rows...), "\n")}
	number := func(pattern *regexp.Regexp, group int) (n float64) {
		if found := pattern.FindStringSubmatch(e.plan); found != nil {
			n, _ = strconv.ParseFloat(found[group], 64)
		}
		return n
	}
	e.cost, e.rows = max(number(topEstimate, 1), number(hashedSetEstimate, 1)), max(number(topEstimate, 2), 1)
	return e
}

// CompareCosts judges the queries of some seeds, and reports each fault with a shrunk example.
func (g *Generator) CompareCosts(t *testing.T, j CostJudge, seeds []uint64) {
	compared, faults := 0, 0
	for _, seed := range seeds {
		fault, isCompared := j.Judge(g.Query(seed).SQL)
		if isCompared {
			compared++
		}
		if fault == "" {
			continue
		}
		g.Shrink(seed, shrinkTries, func(simpler Query) bool {
			again, _ := j.Judge(simpler.SQL)
			if again != "" {
				fault = again
			}
			return again != ""
		})
		faults++
		t.Logf("seed %d: %s", seed, fault)
	}
	t.Logf("compared the costs of %d of %d queries", compared, len(seeds))
	if faults > len(seeds)/queriesPerCostFault {
		t.Errorf("%d queries plan more than %d times worse as they are sent", faults, worstCostRatio)
	}
	if compared < len(seeds)/2 {
		t.Error("fewer than half of the queries were sent whole")
	}
}
