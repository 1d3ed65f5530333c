package files

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/internal/ducksource"
	"github.com/pgweave/pgweave/engine"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// The engine cannot fetch the bytes that a copy lacks. So a query that needs much of a Parquet table in S3 reads it as a stream:
// one slice after another is fetched, read by a statement of its own, and passed on to the query's statement.

// mostFetchedFirst is the most that is fetched before a query starts. The engine then reads the copies directly, on all its threads.
const mostFetchedFirst = 4 << 20

// isStreamed reports whether the copies lack too much of what a scan needs. The table must be locked.
func (v *visit) isStreamed(ctx context.Context, t *table, files []file, needs plan.Needs) (bool, error) {
	if _, isRemote := v.source.store.(*bucket); !isRemote || t.found.format != parquetFormat || needs.MayRepeat {
		return false, nil
	}
	looking := &visit{conn: v.conn}
	defer looking.release()
	var lacking, rows int64
	for i := 0; i < len(files) && lacking <= mostFetchedFirst && (needs.Rows == 0 || rows < needs.Rows); i++ {
		f := &loadedFile{file: files[i], contents: t.inspected(files[i])}
		if f.contents == nil || f.contents.fault != nil || !v.locate(t, f) {
			lacking += f.size
			continue
		}
		looking.held = append(looking.held, f.copy)
		if f.isSparse() {
			x, err := v.selectFrom(ctx, f, t.tableSchema, needs)
			if err != nil {
				return false, err
			}
			_, bytes := x.pickAll(needs.Rows - rows)
			lacking += sizeOf(f.copy.sparse.lacks(bytes))
		}
		rows += f.allRows().end
	}
	return lacking > mostFetchedFirst, nil
}

// addStream makes a copy of the planned table stand for a new stream. That has only the needed columns, as they are served.
func (v *visit) addStream(t *table, pruned *connectors.Table, files []file, needs plan.Needs) {
	planned := pruned.Columns
	pruned.Columns = slices.Clone(planned)
	in := engine.Input{Rows: t.tableSchema.rows * float64(len(files)) / float64(len(t.found.files))}
	var reads, names []string
	for i, c := range planned {
		if !needs.Reads(i) {
			continue
		}
		value := sqlgen.Operand{SQL: "slice." + sqlgen.QuoteName(c.Remote)}
		if c.Read != "" {
			value.SQL = sqlgen.Fill(c.Read, value)
		}
		names = append(names, fmt.Sprintf("c%d AS %s", len(reads), sqlgen.QuoteName(c.Remote)))
		reads, in.Columns, pruned.Columns[i].Read = append(reads, value.SQL), append(in.Columns, c.Type), ""
	}
	if reads == nil {
		reads, names = []string{"true"}, []string{"c0"}
	}
	in.Open = func(ctx context.Context) (connectors.Rows, error) {
		c, err := v.source.attachSerial()
		if err != nil {
			return nil, err
		}
		r := &slicedRows{conn: c, items: strings.Join(reads, ", "), columns: in.Columns, slices: make(chan slice)}
		r.ctx, r.cancel = context.WithCancel(ctx)
		go r.fetch(&slicer{conn: v.conn, table: t, planned: planned, needs: needs, files: files})
		return r, nil
	}
	pruned.SQL = "SELECT " + strings.Join(names, ", ") + " FROM " + engine.InputSQL(len(v.streams))
	v.streams = append(v.streams, in)
}

// slicedRows reads one slice while the next is fetched.
type slicedRows struct {
	conn    ducksource.Conn
	items   string
	columns []connectors.Type

	ctx    context.Context
	cancel context.CancelFunc
	slices chan slice
	// err is set before slices is closed.
	err error
	// current is nil between two slices.
	current *heldRows
}

func (r *slicedRows) fetch(s *slicer) {
	defer close(r.slices)
	defer sqlerr.Recover(nil, &r.err)
	for !s.isDone() {
		next, err := s.next(r.ctx)
		if err != nil {
			next.release()
			r.err = err
			return
		}
		r.slices <- next
	}
	r.err = io.EOF
}

func (r *slicedRows) Next(b *connectors.Batch) error {
	for b.Reset(); ; {
		if r.current != nil {
			if err := r.current.Next(b); !types.IsEnd(err) {
				return err
			}
			r.closeSlice()
		}
		next, isOpen := <-r.slices
		if !isOpen {
			return r.err
		}
		if err := r.open(next); err != nil {
			return err
		}
	}
}

func (r *slicedRows) open(s slice) error {
	if s.sql == "" {
		s.release()
		return nil
	}
	rows, err := r.conn.Query(r.ctx, "SELECT "+r.items+" FROM ("+s.sql+") AS slice", r.columns)
	if err != nil {
		s.release()
		return s.explainReading(err)
	}
	r.current = &heldRows{Rows: rows, visit: s.visit}
	return nil
}

func (r *slicedRows) closeSlice() {
	if r.current != nil {
		_ = r.current.Close() // it reports nothing
		r.current = nil
	}
}

func (r *slicedRows) Close() error {
	r.cancel()
	r.closeSlice()
	for unread := range r.slices {
		unread.release()
	}
	return nil
}
