package exec

import (
	"sync/atomic"
	"time"

	"github.com/pgweave/pgweave/exec/profile"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
)

// A meter counts rows as they pass. It is atomic, since the console reads it while the stream's lock is held for a slow source.
type meter struct{ rowCount, byteCount, waited atomic.Int64 }

func (m *meter) add(b *types.Batch) {
	m.rowCount.Add(int64(b.Len))
	m.byteCount.Add(int64(b.Size()))
}

// include adds what another meter has counted.
func (m *meter) include(flow *profile.Flow) {
	m.rowCount.Add(flow.Rows)
	m.byteCount.Add(flow.Bytes)
	m.waited.Add(int64(flow.Took))
}

func (m *meter) flow() *profile.Flow {
	return &profile.Flow{Rows: m.rowCount.Load(), Bytes: m.byteCount.Load(), Took: time.Duration(m.waited.Load())}
}

// record has the request's profile follow a query that is planned with these options.
func (r *execution) record(options planner.Options) {
	if r.Profile == nil {
		return
	}
	if r.Query.IsRestricted {
		// The values of subqueries may come from hidden rows, so a restricted user is shown a plan that was made without them.
		plain := r.plan
		if len(plain.Values) > 0 {
			options.Evaluate = nil
			plain, _ = planner.Optimize(r.Query, options) // EXPLAIN would report the error
		}
		if plain != nil {
			r.Profile.SetPlain(profile.QueryOutline(plain.Placed, plain.Values))
		}
	}
	r.recording = r.Profile.Begin(func() *profile.Step {
		placed, _ := r.asRun()
		root := (&profile.Pen{Measure: r.measure}).Query(placed, r.plan.Values)
		if root.Source == "" {
			root.Flow = r.delivered.flow()
		}
		return root
	})
}

// record is for a write whose feeds are open.
func (w *write) record(statement *plan.Write) {
	if w.Profile == nil {
		return
	}
	if w.Query.IsRestricted {
		if plain, err := planWrite(statement, w.source, w.planOptions(w.ctx)); err == nil {
			w.Profile.SetPlain(profile.WriteOutline(w.source.Name, plain))
		}
	}
	w.recording = w.Profile.Begin(func() *profile.Step {
		root := (&profile.Pen{Measure: w.measure}).Write(w.source.Name, w.PlacedWrite)
		for i, stage := range root.Inputs {
			if stage.Source == "" {
				stage.Flow = w.feeds[i].source.flow()
			}
		}
		return root
	})
}

// measure may be called from any goroutine.
func (r *execution) measure(remote *plan.Remote, step *profile.Step) {
	r.mu.Lock()
	f := r.fragments[remote]
	r.mu.Unlock()
	if f == nil {
		step.Notes = append(step.Notes, "not sent")
		return
	}
	select {
	case <-f.ready:
		if !f.isDetached {
			step.Notes = append(step.Notes, f.notes...)
		}
		if f.stream != nil {
			step.Flow = f.stream.flow()
			step.Flow.Took += f.opening
		}
		for i, shipped := range f.shipped[:min(len(f.shipped), len(step.Inputs))] {
			if step.Inputs[i].Source == "" {
				step.Inputs[i].Flow = shipped.flow()
			}
		}
	default:
		step.Notes = append(step.Notes, "waiting")
	}
}
