package exec

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/pgweave/pgweave/exec/profile"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
)

// Explain prints a query's plan. With analyze it runs the query, also if the result cache has its answer, and adds what each fragment did.
func (e *Executor) Explain(ctx context.Context, request Request, analyze bool) ([]string, error) {
	explain := e.explainPlan
	if analyze {
		explain = e.explainAnalyze
	}
	lines, choice, err := explain(ctx, request)
	if err != nil || request.Caches == nil {
		return lines, err
	}
	return append(lines, request.Caches.Explain(request, choice)...), nil
}

func (e *Executor) explainPlan(ctx context.Context, request Request) ([]string, Choice, error) {
	request, choice := request.withCaches(ctx)
	if choice != nil {
		defer choice.Release()
	}
	p, err := planner.Optimize(request.Query, request.firstOptions(e.explainOptions(ctx, request)))
	if err != nil {
		return nil, nil, err
	}
	lines := p.Explain(nil)
	if request.Query.IsRestricted {
		lines = append(lines[:1], profile.QueryOutline(p.Placed, p.Values).Lines("  ")...)
	}
	return lines, choice, ctx.Err()
}

func (e *Executor) explainAnalyze(ctx context.Context, request Request) ([]string, Choice, error) {
	began := time.Now()
	request.Plans = nil
	r, err := e.startInRoom(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	for _, failure := range types.Batches(r, r.result.Types) {
		err = failure
	}
	if err := cmp.Or(err, r.Close()); err != nil {
		return nil, nil, err
	}
	shown := *r.plan
	var notes []string
	shown.Placed, notes = r.asRun()
	lines := append(shown.Explain(r.measured), notes...)
	if r.clusterFailure != nil {
		lines = append(lines, "  -- not in Trino: it failed there: "+r.clusterFailure.Error())
	}
	// Counts of rows, keys that were sent and values that were folded into the plan may reveal rows that the user cannot see.
	if request.Query.IsRestricted {
		tried := r.Request
		tried.Caches = nil
		if lines, _, err = e.explainPlan(ctx, tried); err != nil {
			return nil, nil, err
		}
	}
	return append(lines, fmt.Sprintf("Rows: %d", r.delivered.flow().Rows), "Execution Time: "+milliseconds(time.Since(began))), r.choice, nil
}

// CostOf estimates the seconds that a query would take to move its rows between sites. It is infinite for one that cannot be planned.
func CostOf(ctx context.Context, request Request) float64 {
	p, err := planner.Optimize(request.Query, request.firstOptions(request.planOptions(ctx)))
	if err != nil {
		return math.Inf(1)
	}
	return p.Seconds()
}

// IsPushed reports whether one source would run all of a query.
func IsPushed(ctx context.Context, request Request) bool {
	options := request.planOptions(ctx)
	options.NoShip = true
	p, err := planner.Optimize(request.Query, options)
	if err != nil {
		return false
	}
	_, isRemote := p.Node.(*plan.Remote)
	return isRemote
}

// measured is called once the run is closed.
func (r *execution) measured(remote *plan.Remote) []string {
	f := r.fragments[remote]
	if f == nil || f.stream == nil {
		return []string{"never sent"}
	}
	sent := f.stream.flow()
	return append(f.notes, fmt.Sprintf("actual rows=%d bytes=%d time=%s", sent.Rows, sent.Bytes, milliseconds(f.opening+sent.Took)))
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.3f ms", d.Seconds()*1000) }
