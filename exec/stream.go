package exec

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgweave/pgweave/exec/spill"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// A stream is a fragment's rows. They can be read ahead into its spool, a queue in memory and on disk, to free their connection.
type stream struct {
	owner     *execution
	columns   []types.Type
	cancel    context.CancelFunc
	wrapError func(error) error
	release   func()
	// wanted is set where the rows come over a connection that may be slow to stop. Once it has ended, the reader does not wait long for that.
	wanted context.Context
	unwant context.CancelFunc
	// lastRead is when the reader last had a batch, in Unix nanoseconds.
	lastRead   atomic.Int64
	isSpooling atomic.Bool
	// isOver is set once rows is nil.
	isOver atomic.Bool
	// isDrained is set once its last row has been read.
	isDrained atomic.Bool
	meter

	// mu is held during each read, and guards the rest.
	mu sync.Mutex
	// rows is nil once it has been read to its end or closed. end is then io.EOF or the failure.
	rows  types.Rows
	end   error
	spool spill.Buffer
}

func (r *execution) newStream(result *Result, cancel context.CancelFunc) *stream {
	s := &stream{
		owner: r, columns: result.Types, rows: result.Rows, cancel: cancel, spool: spill.Buffer{Space: r.spill},
		wrapError: func(err error) error { return err }, release: func() {}, unwant: func() {},
	}
	s.lastRead.Store(time.Now().UnixNano())
	return s
}

func (r *execution) emptyStream(columns []types.Type) *stream {
	s := r.newStream(&Result{Types: columns}, func() {})
	s.end = io.EOF
	return s
}

func (s *stream) Next(b *types.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.lastRead.Store(time.Now().UnixNano()) }()
	if s.spool.IsEmpty() {
		return s.fetch(b)
	}
	return s.spool.Pop(b)
}

func (s *stream) fetch(b *types.Batch) error {
	if s.rows == nil {
		b.Reset()
		return s.end
	}
	began := time.Now()
	err := s.read(b)
	s.waited.Add(int64(time.Since(began)))
	if err != nil {
		s.rows, s.end = nil, err
		s.isOver.Store(true)
		s.isDrained.Store(types.IsEnd(err))
		return err
	}
	s.add(b)
	s.owner.noteProgress()
	return nil
}

// read fills a batch. If it fails, the rows are closed, or will be once their source answers.
func (s *stream) read(b *types.Batch) error {
	rows := s.rows
	if s.wanted == nil {
		return s.readOrClose(rows, b)
	}
	var err error
	lent := *b
	closeIfOpen := func() {
		if err == nil {
			s.closeRows(rows)
		}
	}
	if !callSource(s.wanted, func() { err = s.readOrClose(rows, &lent) }, closeIfOpen) {
		*b = *types.NewBatch(s.columns)
		return s.wanted.Err()
	}
	*b = lent
	return err
}

func (s *stream) readOrClose(rows types.Rows, b *types.Batch) error {
	err := s.owner.recovering(func() error { return rows.Next(b) })
	if err != nil {
		err = s.wrapError(err)
		s.closeRows(rows)
	}
	return err
}

func (s *stream) closeRows(rows types.Rows) {
	// The rows are read or unwanted, and the pool sees to a broken connection.
	_ = s.owner.recovering(rows.Close)
	s.cancel()
	s.release()
}

func (e *Executor) recovering(call func() error) (err error) {
	defer sqlerr.Recover(e.log, &err)
	return call()
}

func (s *stream) finish(end error) {
	rows := s.rows
	s.rows, s.end = nil, end
	s.isOver.Store(true)
	switch {
	case rows == nil:
	case s.wanted == nil:
		s.closeRows(rows)
	default:
		tidySource(func() { s.closeRows(rows) })
	}
}

func (s *stream) isUnreadFor(d time.Duration) bool {
	return time.Since(time.Unix(0, s.lastRead.Load())) > d
}

// readAhead spools batches while visit returns true, and reports whether that reached the end.
// visit sees all the rows only if nobody else has read or spooled any.
func (s *stream) readAhead(visit func(*types.Batch) bool) (complete bool, err error) {
	b := types.NewBatch(s.columns)
	for more := true; more; {
		if more, err = s.spoolBatch(b, visit); types.IsEnd(err) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

func (s *stream) spoolBatch(b *types.Batch, visit func(*types.Batch) bool) (more bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.fetch(b); err != nil {
		return false, err
	}
	more = visit(b)
	if err = s.spool.Push(b); err != nil {
		s.finish(err)
	}
	return more, err
}

// interrupt cancels the query only if a read is blocked in it. Otherwise closing the rows will do, which costs the source less.
func (s *stream) interrupt() {
	if s.isBeingRead() {
		s.cancel()
		s.unwant()
	}
}

func (s *stream) isBeingRead() bool {
	if !s.mu.TryLock() {
		return true
	}
	s.mu.Unlock()
	return false
}

func (s *stream) Close() error {
	s.interrupt()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finish(io.ErrClosedPipe)
	s.spool.Close()
	return nil
}
