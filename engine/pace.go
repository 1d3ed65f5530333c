package engine

import (
	"slices"
	"sync"
	"time"

	"github.com/pgweave/pgweave/pg/types"
)

// A pace decides how many rows an input hands to DuckDB at a time. DuckDB takes a chunk through all of its operators at
// once, so where a function or a join makes wide rows of narrow ones, only a small chunk keeps its vectors small.
//
// It goes by what the engines have allocated since the last chunk. Other statements add to that, which does no harm
// beyond a few chunks that are smaller than they need be.
type pace struct {
	mu sync.Mutex // guards the fields below
	// limit is the most rows for the next chunk, or 0 before the first.
	limit int
	// sent is the rows of the last chunk, and allocated what allocatedByEngines gave just after it.
	sent      int
	allocated int64
	sentAt    time.Time
}

const (
	// wideRow is the size of a row at which a full chunk would reach chunkBytes.
	wideRow    = 8 << 10
	chunkBytes = 16 << 20
)

// next gives the most rows for a chunk. If mayWiden is set, the first has only one, and the next ones grow quickly.
func (p *pace) next(mayWiden bool) int {
	const growth = 16
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.limit == 0 {
		if p.limit = chunkRows; mayWiden {
			p.limit = 1
		}
		return p.limit
	}
	p.limit = min(p.limit*growth, chunkRows)
	if grown := allocatedByEngines() - p.allocated; grown > 0 {
		p.limit = int(max(1, min(int64(p.limit), int64(p.sent)*chunkBytes/grown)))
	}
	return p.limit
}

func (p *pace) note(sent int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sent, p.allocated, p.sentAt = sent, allocatedByEngines(), time.Now()
}

// isSlowed reports whether the last chunk was kept small.
func (p *pace) isSlowed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.limit > 0 && p.limit < chunkRows
}

// isMoving reports whether a chunk was handed over in the last stretch of time.
func (p *pace) isMoving(within time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.sentAt) < within
}

// makesLongValues reports whether a statement calls a Go function whose results can be of any length.
func makesLongValues(s *Statement) bool {
	return slices.ContainsFunc(s.Scalars, func(f Scalar) bool { return !f.Result.OID.IsWord() && f.Result.OID != types.Numeric })
}
