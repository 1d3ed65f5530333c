package exec

import (
	"context"
	"slices"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/duckdialect"
	"github.com/pgweave/pgweave/planner/plan"
)

// compile gives the engine's statements for a plan. There is only one, unless an earlier try has run out of memory.
func (r *execution) compile(p plan.Branch) ([]*duckdialect.Piece, error) {
	r.asUser.late.Add(lateBytes(p.Node))
	t := r.tries
	if t != nil && t.inPieces {
		return duckdialect.CompileInPieces(r.Env, p)
	}
	statement, leaves, err := duckdialect.Compile(r.Env, p.Node, p.Columns)
	if t != nil && err == nil {
		mayUseThreads := statement.Parallel
		t.mu.Lock()
		defer t.mu.Unlock()
		t.piecesMayHelp = append(t.piecesMayHelp, func(ctx context.Context) bool {
			return mayUseThreads && r.engine.HasThreads() || duckdialect.HasPieces(ctx, p)
		})
	}
	return []*duckdialect.Piece{{Statement: statement, Leaves: leaves}}, err
}

// runPieces runs each piece but the last into a spool, from which a later one reads it. It gives the rows of the last.
func (r *execution) runPieces(pieces []*duckdialect.Piece) (*Result, error) {
	last := pieces[len(pieces)-1].Statement
	for _, piece := range pieces[:len(pieces)-1] {
		rows, err := r.spoolPiece(piece)
		if sqlerr.Is(err, sqlerr.OutOfMemory) {
			return nil, err
		}
		// Any other error counts only if the piece is read.
		piece.Into.Open = func(context.Context) (types.Rows, error) { return rows, err }
	}
	rows, err := r.engine.Query(r.ctx, last)
	if err != nil {
		return nil, err
	}
	return &Result{Types: last.Columns, Rows: rows}, nil
}

func (r *execution) spoolPiece(piece *duckdialect.Piece) (types.Rows, error) {
	ctx, cancel := context.WithCancel(r.ctx)
	rows, err := r.engine.Query(ctx, piece.Statement)
	if err != nil {
		cancel()
		return nil, err
	}
	s := r.newStream(&Result{Types: piece.Statement.Columns, Rows: rows}, cancel)
	r.mu.Lock()
	r.pieces = append(r.pieces, s)
	r.mu.Unlock()
	defer r.asUser.spooled.Store(0)
	if err := r.asUser.spoolAhead(s); sqlerr.Is(err, sqlerr.OutOfMemory) {
		return nil, err
	}
	if piece.Expansion != nil {
		return r.expand(s, piece.Expansion), nil
	}
	return s, nil
}

// expand calls a set-returning function for each row of a stream, and holds only a batch of what that gives.
func (r *execution) expand(s *stream, e *duckdialect.Expansion) types.Rows {
	site := e.Call.Site(r.Env)
	return r.generatedRows(e.Places, func(emit func(row ...types.Value) error) error {
		args := make([]types.Value, len(e.Call.Args))
		var row []types.Value
		for b, err := range types.Batches(s, s.columns) {
			if err != nil {
				return err
			}
			for i := range b.Len {
				row = row[:0]
				for c := range b.Columns {
					row = append(row, b.Columns[c].Value(i))
				}
				for a, arg := range e.Call.Args {
					if constant, ok := arg.(*plan.Const); ok {
						args[a] = constant.Value
					} else {
						args[a] = row[slices.Index(e.Inputs, arg.(*plan.Column))]
					}
				}
				var ordinality int64
				err := e.Call.Func.EachRow(site, args, func(given ...types.Value) error {
					ordinality++
					row = append(append(row[:len(b.Columns)], given...), types.NewInt(ordinality))
					return emit(row...)
				})
				if err != nil {
					return err
				}
			}
			if err := r.ctx.Err(); err != nil {
				return err
			}
		}
		return nil
	})
}
