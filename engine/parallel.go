package engine

// DuckDB's number of threads is a setting of the instance, and with more than one it keeps the order of rows only in part.
// So an engine that reads Inputs has one thread, and passes the statements that gain from more to a second instance.

const (
	// leastParallelRows is the size of a statement's Inputs from which threads gain more than a kept prepared statement.
	leastParallelRows = 50_000
	// threadMemory allows for the buffers and hash tables that DuckDB gives each thread of a statement.
	threadMemory = 64 << 20
	// There are no more threads than would let parallelAtOnce statements have all of them.
	parallelAtOnce = 4
)

// engineFor chooses where a statement runs.
func (e *Engine) engineFor(s *Statement) *Engine {
	var rows float64
	for _, in := range s.Inputs {
		rows += max(in.Rows, 0)
	}
	if !s.Parallel || rows < leastParallelRows || freeCores() <= 0 {
		return e
	}
	parallel := e.openParallel()
	if parallel == nil || int64((parallel.statements()+1)*parallel.options.threads)*threadMemory > e.budget.Total().Memory {
		return e
	}
	return parallel
}

// openParallel gives the second instance, or nil if there is to be none.
func (e *Engine) openParallel() *Engine {
	e.parallel.Lock()
	defer e.parallel.Unlock()
	options := e.options
	options.Budget = e.budget
	options.threads = min(cores, int(e.budget.Total().Memory/(parallelAtOnce*threadMemory)))
	if e.parallel.engine == nil && !e.parallel.isClosed && options.threads > 1 && options.Folder == "" && options.Database == "" {
		e.parallel.engine, _ = Open(options) // without it, statements run on one thread
	}
	return e.parallel.engine
}

// HasThreads reports whether any statement has been given more than one.
func (e *Engine) HasThreads() bool {
	e.parallel.Lock()
	defer e.parallel.Unlock()
	return e.parallel.engine != nil
}

func (e *Engine) closeParallel() error {
	e.parallel.Lock()
	defer e.parallel.Unlock()
	e.parallel.isClosed = true
	if e.parallel.engine == nil {
		return nil
	}
	return e.parallel.engine.Close()
}

// statements counts those that are running.
func (e *Engine) statements() int {
	e.executions.Lock()
	defer e.executions.Unlock()
	return len(e.executions.byConnection)
}
