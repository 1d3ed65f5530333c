package place_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/plantest"
	"github.com/pgweave/pgweave/planner/stmt"
)

// runs plans a query again and again, and tells the history of made-up times, which vary by up to 15%.
// It gives a letter for each run: g where the source groups, and s where it sends its rows.
func runs(t *testing.T, sql string, grouping, sending time.Duration) (choices string) {
	scope, options := plantest.Retail(t)
	options.Seen = new(planner.History).Of("ana")
	statements, err := planner.Parse(sql)
	if err != nil {
		t.Fatal(err)
	}
	query, err := planner.Bind(t.Context(), statements[0].(*stmt.Select), scope)
	if err != nil {
		t.Fatal(err)
	}
	for _, percent := range []time.Duration{100, 100, 115, 85, 115, 90} {
		p, err := planner.Optimize(query, options)
		if err != nil {
			t.Fatal(err)
		}
		choice, took := "s", sending
		if strings.Contains(strings.Join(p.Explain(nil), "\n"), "GROUP BY") {
			choice, took = "g", grouping
		}
		choices += choice
		options.Seen.Learn(p.Placed, took*percent/100, func(r *plan.Remote) (float64, bool) { return r.Rows, true })
	}
	return choices
}

func TestTimesOfRunsChooseThePlan(t *testing.T) {
	const (
		manyGroups = "SELECT p.category, s.quantity, sum(s.price) FROM sales s JOIN products p ON p.id = s.product GROUP BY 1, 2"
		fewGroups  = "SELECT p.category, sum(s.price) FROM sales s JOIN products p ON p.id = s.product GROUP BY 1"
	)
	for _, c := range []struct {
		name, sql         string
		grouping, sending time.Duration
		want              string
	}{
		{"a quick grouping stays", manyGroups, time.Second, 2 * time.Second, "gggggg"},
		{"a slow one gives way", manyGroups, 9 * time.Second, time.Second, "gsssss"},
		{"the other plan gets one try", manyGroups, 9 * time.Second, 20 * time.Second, "gsgggg"},
		{"at about the same speed, less data wins", manyGroups, 9 * time.Second, 9 * time.Second, "gsgggg"},
		{"a hundredth of the data always wins", fewGroups, 9 * time.Second, time.Second, "gggggg"},
	} {
		if got := runs(t, c.sql, c.grouping, c.sending); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
