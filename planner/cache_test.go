package planner_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/plantest"
	"github.com/pgweave/pgweave/planner/stmt"
)

// How much of a statement's work is shared with those that had other literals.
type sharing string

const (
	sharesNothing  sharing = "nothing"
	sharesTree     sharing = "the tree"
	sharesPlan     sharing = "the plan"
	sharesPrepared sharing = "the source's prepared statement"
)

func TestOtherLiteralsSharePlans(t *testing.T) {
	for format, want := range map[string]sharing{
		"SELECT channel FROM sales WHERE id = %d":                                                           sharesPrepared,
		"SELECT channel FROM sales WHERE '%d' = id ORDER BY 1 LIMIT 3":                                      sharesPrepared,
		"SELECT s.channel, c.segment FROM sales s JOIN customers c ON c.id = s.customer AND s.id=%d":        sharesPrepared,
		"SELECT id FROM sales WHERE channel = 'it''s %d'":                                                   sharesPlan,
		"SELECT id FROM sales WHERE id BETWEEN 1 AND %d":                                                    sharesPlan,
		"SELECT count(*) FROM sales s JOIN customers c ON c.id = s.customer WHERE s.customer < %d":          sharesPlan,
		"SELECT id FROM sales WHERE customer IN (SELECT id FROM customers WHERE segment = 'a%d')":           sharesPlan,
		"SELECT * FROM (SELECT 1 AS n, id FROM sales UNION ALL SELECT 5, id FROM customers) u WHERE n = %d": sharesTree,
		"SELECT id FROM sales LIMIT %d":                                                                     sharesNothing,
		"SELECT id FROM sales WHERE id = %d + 1":                                                            sharesNothing,
		"SELECT id = %d FROM sales":                                                                         sharesNothing,
		"SELECT id FROM sales GROUP BY ROLLUP (id = 1), id HAVING id = %d":                                  sharesNothing,
		"SELECT (SELECT count(*) FROM customers WHERE id = %d) FROM sales":                                  sharesNothing,
		"SELECT id FROM sales WHERE channel = 'a%d'\n''":                                                    sharesPlan,
		"SELECT id FROM sales WHERE channel = 'a%d'\n'b'":                                                   sharesNothing,
		"SELECT id FROM sales WHERE channel = E'a%d' /* '1' */ AND id = -1":                                 sharesNothing,
	} {
		cache := newCacheTest(t, budget.New(budget.Amount{Memory: 1 << 30}).NewQuota(1))
		var got sharing
		for n := 1; n <= 5; n++ {
			got = runCached(t, cache, fmt.Sprintf(format, n))
		}
		if got != want {
			t.Errorf("%s\nshares %s; want %s", format, got, want)
		}
		cache.Close()
	}
}

// A cacheTest is a cache with the one scope in which its statements run.
type cacheTest struct {
	*planner.Cache
	scope   planner.Scope
	options planner.Options
}

func newCacheTest(t *testing.T, quota *budget.Quota) cacheTest {
	scope, options := plantest.Retail(t)
	// The cache compares snapshots, which a struct of maps does not allow.
	scope.Snapshot = new(scope.Snapshot.(plantest.Snapshot))
	return cacheTest{Cache: planner.NewCache(quota), scope: scope, options: options}
}

// runCached checks that the cache gives the plan that the statement gets by itself.
func runCached(t *testing.T, cache cacheTest, sql string) sharing {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	scope, options := cache.scope, cache.options
	statements, err := planner.Parse(sql)
	check(err)
	query, err := planner.Bind(t.Context(), statements[0].(*stmt.Select), scope)
	check(err)
	own, err := planner.Optimize(query, options)
	check(err)

	statements, err = cache.Parse(sql)
	check(err)
	query, options.Params, err = cache.Bind(t.Context(), statements[0].(*stmt.Select), scope, planner.Audience{})
	check(err)
	hasPlanned := false
	options.Observer = func(string, plan.Branch) func(plan.Branch) {
		hasPlanned = true
		return func(plan.Branch) {}
	}
	p, err := cache.Optimize(query, options)
	check(err)

	isPrepared := false
	text := func(p *planner.Plan) []string {
		return plan.Lines(plan.Rewrite(p.Node, func(n plan.Node) plan.Node {
			r, ok := n.(*plan.Remote)
			if !ok {
				return n
			} else if r.Prepared == nil {
				return r.Input
			}
			isPrepared = true
			var arguments plan.Arguments
			for _, column := range r.Prepared.Arguments.Columns {
				arguments = append(arguments, column.Value(0))
			}
			return arguments.Fill(r.Input)
		}), nil)
	}
	switch got, want := text(p), text(own); {
	case !slices.Equal(got, want):
		t.Fatalf("%s\n got %q\nwant %q", sql, got, want)
	case options.Params == nil:
		return sharesNothing
	case hasPlanned:
		return sharesTree
	case isPrepared:
		return sharesPrepared
	}
	return sharesPlan
}

func TestCacheKeepsWithinItsQuota(t *testing.T) {
	const memory = 1 << 20
	quota := budget.New(budget.Amount{Memory: memory}).NewQuota(1)
	cache := newCacheTest(t, quota)
	for n := range 300 {
		runCached(t, cache, fmt.Sprintf("SELECT %d FROM sales WHERE id = 1", n))
	}
	if quota.Take(memory) {
		t.Fatal("the cache is not charged")
	}
	if !quota.Take(memory / 2) {
		t.Fatal("the cache takes over half of its quota")
	}
	if cache.Close(); !quota.Take(memory / 2) {
		t.Error("a closed cache keeps some of its quota")
	}
}
