package engine

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// cores is read once, since the server raises GOMAXPROCS beside long statements.
var cores = runtime.GOMAXPROCS(0)

// computing counts the threads that work for some engine. One that waits for an Input or for a helper does not count.
var computing atomic.Int64

func freeCores() int { return cores - int(computing.Load()) }

// helpers are the goroutines that take the tasks of a parallel engine from its queue, while there are free cores.
//
// DuckDB's own workers would not do. They are of a fixed number, so a few stalled sources would hold them all. A helper
// that waits for a source leaves its core free, and the next statement starts another.
type helpers struct {
	queue taskQueue
	// most is how many are started at a time.
	most    int
	running sync.WaitGroup

	mu sync.Mutex // guards taskEnded
	// taskEnded is closed, and replaced, whenever a helper has left a task.
	taskEnded chan struct{}
}

func newHelpers(db duckdb.Database, threads int) *helpers {
	return &helpers{queue: newTaskQueue(db), most: threads - 1, taskEnded: make(chan struct{})}
}

// start gives each free core a helper, which ends when it finds no task.
func (h *helpers) start() {
	for range min(freeCores(), h.most) {
		computing.Add(1)
		h.running.Go(func() {
			defer computing.Add(-1)
			for h.runOne() {
				h.noteTaskEnded()
				if freeCores() < 0 {
					return
				}
			}
		})
	}
}

// runOne leaves its thread without the owner that a task may have given it.
func (h *helpers) runOne() (hasRun bool) {
	owner(0).during(func() { hasRun = h.queue.runOne() })
	return hasRun
}

func (h *helpers) noteTaskEnded() {
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.taskEnded)
	h.taskEnded = make(chan struct{})
}

func (h *helpers) nextTaskEnded() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.taskEnded
}

// close is called once no statement runs.
func (h *helpers) close() {
	h.running.Wait()
	h.queue.close()
}

// awaitFirstRow runs the statement's tasks until its result has a row. While other threads hold all of them, it sleeps, where
// DuckDB would spin.
func (r *execution) awaitFirstRow(pending duckdb.PendingResult) error {
	// A task can also pause or make new tasks without ending, which nobody tells of.
	const shortestSleep, longestSleep = time.Millisecond, 32 * time.Millisecond
	h := r.engine.helpers
	for sleep := shortestSleep; ; {
		var taskEnded <-chan struct{}
		if h != nil {
			taskEnded = h.nextTaskEnded()
			h.start()
		}
		switch duckdb.PendingExecuteTask(pending) {
		case duckdb.PendingStateResultReady:
			return nil
		case duckdb.PendingStateError:
			return r.errorFor(duckdb.PendingError(pending))
		case duckdb.PendingStateNoTasksAvailable:
			computing.Add(-1)
			select {
			case <-taskEnded:
			case <-time.After(sleep):
			}
			computing.Add(1)
			if h != nil && r.activity.isWaiting() {
				sleep = min(2*sleep, longestSleep)
			}
		default:
			sleep = shortestSleep
		}
	}
}
