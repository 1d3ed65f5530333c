package session

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/stmt"
	"github.com/pgweave/pgweave/wire"
)

// advance lets move work on a portal's cursor, which it opens if need be. If ctx ends meanwhile, or move fails,
// the portal is spent.
func (s *Session) advance(ctx context.Context, p *portal, move func(*cursor) error) (err error) {
	detach := p.cancelWith(ctx)
	defer func() {
		if !detach() && err == nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			p.stop()
		}
	}()
	if p.cursor == nil {
		if p.cursor, err = s.open(ctx, p); err != nil {
			return err
		}
	}
	if err := s.warm(p); err != nil {
		return err
	}
	return move(p.cursor)
}

// open starts a portal's statement. A query is bound once more if its source, which had been idle, turns out to have changed.
func (s *Session) open(ctx context.Context, p *portal) (*cursor, error) {
	c, err := kindOf(p.statement).open(s, p, p.statement)
	if _, isQuery := p.statement.(*stmt.Select); !isQuery || !errors.Is(err, registry.ErrOutdated) {
		return c, err
	}
	again := p.prepared
	again.columns = nil
	if failure := s.analyze(ctx, &again); failure != nil || !sameTypes(again.columns, p.columns) {
		return nil, cmp.Or(failure, err)
	}
	p.bound = again.bound
	return s.openQuery(p)
}

// readAll passes all of a portal's rows to visit, which must not keep them.
func (s *Session) readAll(ctx context.Context, p *portal, visit visitor) error {
	return s.advance(ctx, p, func(c *cursor) error {
		_, err := c.forward(ctx, stmt.AllRows, visit)
		return err
	})
}

// spoolRest frees a portal from its sources. A failure is kept for the fetch that comes to it.
func (s *Session) spoolRest(ctx context.Context, p *portal) {
	_ = s.advance(ctx, p, func(c *cursor) error {
		c.drain(s.shared.Spill)
		return nil
	})
}

// fetch sends a portal's next rows, all of them where maxRows is 0.
func (s *Session) fetch(ctx context.Context, p *portal, maxRows int64, out wire.Output) (err error) {
	var sent int64
	f, isNewFetch := p.statement.(*stmt.Fetch)
	isNewFetch = isNewFetch && p.cursor == nil
	if isNewFetch {
		if err := s.checkFetch(p, f); err != nil {
			return err
		}
	}
	if isNewFetch && maxRows == 0 {
		sent, err = s.streamFetched(ctx, p, f, out)
	} else {
		if maxRows == 0 {
			p.sendsAllAs = p.columns
		}
		err = s.advance(ctx, p, func(c *cursor) (err error) {
			if p.simple {
				out.Columns(p.columns)
			}
			sent, err = c.forward(ctx, cmp.Or(maxRows, stmt.AllRows), s.sender(ctx, p.columns, types.ColumnsOf(c.batch), out))
			return err
		})
	}
	p.rows += sent
	if err != nil {
		return err
	}
	s.tx.noteStatement()
	if maxRows > 0 && sent == maxRows {
		p.isSuspended = true
		out.Suspend()
		return nil
	}
	return s.complete(ctx, kindOf(p.statement).rowsTag(p, sent), out)
}

// streamFetched sends the rows of a FETCH as they come. One that fails before its first row describes no columns.
func (s *Session) streamFetched(ctx context.Context, p *portal, f *stmt.Fetch, out wire.Output) (sent int64, err error) {
	describe := sync.OnceFunc(func() {
		if p.simple {
			out.Columns(p.columns)
		}
	})
	p.cursor = textCursor(types.Text, len(p.columns), nil)
	sent, err = s.fetchFrom(ctx, f, func(held []types.Type) visitor {
		send := s.sender(ctx, p.columns, held, out)
		return func(b *types.Batch, first, end int) error {
			describe()
			return send(b, first, end)
		}
	})
	if err == nil {
		describe()
	}
	return sent, err
}

// checkFetch sees that the cursor is still the one that the FETCH was bound for.
func (s *Session) checkFetch(p *portal, f *stmt.Fetch) error {
	from, err := s.namedCursor(f.Name)
	if err == nil && !sameTypes(from.columns, p.columns) {
		return errChangedResult
	}
	return err
}
