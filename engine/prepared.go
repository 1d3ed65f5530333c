package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// maxIdle limits the idle connections. They are kept for their prepared statements, since preparing a statement takes
// longer than running it over a few rows.
const maxIdle = 128

// A connection is a DuckDB connection, with the statement that is prepared on it, if any.
type connection struct {
	conn         duckdb.Connection
	connectionID uint64
	prepared     duckdb.PreparedStatement
	// key is the prepared statement's reuseKey.
	key string
	// inputHandles are the handles that the prepared statement's scans were bound to. The next execution points them at
	// its own inputs.
	inputHandles  []handle
	hasBufferSize bool
}

// reuseKey returns a key that is equal for statements which can share a prepared plan, or "" if s must be prepared each
// time. That is so if it calls Go functions, whose results DuckDB may fold into the plan, or if it has no Inputs, since
// it then reads files, which may change.
func reuseKey(s *Statement) string {
	const longestKept = 16 << 10
	if len(s.Inputs) == 0 || len(s.Scalars) > 0 || len(s.Aggregates) > 0 || len(s.SQL) > longestKept {
		return ""
	}
	var key strings.Builder
	for _, in := range s.Inputs {
		fmt.Fprint(&key, in.Columns, math.Ilogb(max(in.Rows, 1)))
	}
	return key.String() + s.SQL
}

// takeIdle takes the idle connection on which the statement with this key is prepared, or else one with no statement.
// The caller holds e.executions' lock.
func (e *Engine) takeIdle(key string) (connection, bool) {
	i := slices.IndexFunc(e.executions.idle, func(s connection) bool { return s.key == key })
	if i < 0 {
		i = slices.IndexFunc(e.executions.idle, func(s connection) bool { return s.key == "" })
	}
	if i < 0 {
		return connection{}, false
	}
	found := e.executions.idle[i]
	e.executions.idle = slices.Delete(e.executions.idle, i, i+1)
	return found, true
}

// releaseConnection puts a connection on the idle list if it is reusable, and otherwise closes it.
func (e *Engine) releaseConnection(s connection, isReusable bool) {
	e.executions.Lock()
	delete(e.executions.byConnection, s.connectionID)
	if isReusable && !e.executions.closed {
		e.executions.idle = append(e.executions.idle, s)
		if len(e.executions.idle) <= maxIdle {
			e.executions.Unlock()
			return
		}
		// The list is too long, so drop the least recently used statement. Its connection stays, as the spare for new
		// statements, unless there is a spare already.
		oldest := &e.executions.idle[0]
		s = *oldest
		hasSpare := slices.ContainsFunc(e.executions.idle, func(other connection) bool { return other.key == "" })
		if s.key != "" && !hasSpare {
			oldest.unprepare()
			e.executions.Unlock()
			return
		}
		e.executions.idle = e.executions.idle[1:]
	}
	e.executions.Unlock()
	s.close()
}

func (s *connection) unprepare() {
	duckdb.DestroyPrepare(&s.prepared)
	s.key, s.inputHandles = "", nil
}

// close returns only when the last callback has.
func (s *connection) close() {
	duckdb.DestroyPrepare(&s.prepared)
	duckdb.Disconnect(&s.conn)
}
