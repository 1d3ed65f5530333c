package exec

import (
	"time"

	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
)

// experience gives what the planner may know of earlier runs, and learn from this one. Under a row filter or a mask that is
// nothing, since a fragment's rows include hidden ones, and EXPLAIN's estimates would show how many.
func (e *Executor) experience(request Request) planner.Experience {
	if request.Query.IsRestricted {
		return planner.Experience{}
	}
	return e.history.Of(request.User)
}

// learn is called once the run has given its last row. It leaves out a run whose client may have kept it waiting.
func (r *execution) learn() {
	const mostRows = 10_000
	if _, isWhole := r.plan.Node.(*plan.Remote); isWhole && r.plan.Signature == 0 || r.delivered.rowCount.Load() > mostRows {
		return
	}
	r.experience(r.Request).Learn(r.plan.Placed, time.Since(r.began), func(remote *plan.Remote) (float64, bool) {
		r.mu.Lock()
		f := r.fragments[remote]
		r.mu.Unlock()
		if f == nil || !f.hasEnded() {
			return 0, false
		}
		return float64(f.stream.rowCount.Load()), true
	})
}

// hasEnded reports whether the source has sent its last row.
func (f *fragment) hasEnded() bool {
	select {
	case <-f.ready:
	default:
		return false
	}
	return f.stream != nil && f.stream.isDrained.Load()
}
