package exec

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/big"
	"sync"
	"sync/atomic"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec/pool"
	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A read of less than this share of a table is left to one connection and the table's indexes.
const parallelShare = 0.01

// divisible gives the scan of a fragment that only filters and projects one table with `parallel_reads`, and else nil.
func (f *fragment) divisible(n plan.Node) *plan.Scan {
	if f.Transaction.Holds(f.site.source) || f.remote.Prepared != nil || len(f.remote.Shipments) > 0 {
		return nil
	}
	for {
		switch step := n.(type) {
		case *plan.Filter:
			n = step.Input
		case *plan.Project:
			n = step.Input
		case *plan.Scan:
			if step.Table.ParallelReads > 1 && f.remote.Rows >= parallelShare*step.Table.Rows {
				return step
			}
			return nil
		default:
			return nil
		}
	}
}

// A parallelRead merges the rows of several queries, in no order.
type parallelRead struct {
	executor *Executor
	ctx      context.Context
	cancel   context.CancelCauseFunc
	batches  chan *types.Batch
	readers  sync.WaitGroup
	// sharers are in one snapshot, and leases are the connections beyond the fragment's own.
	sharers []connectors.SnapshotSharer
	leases  []*pool.Lease
	// restores take the client's settings off the leases.
	restores []func()
	// unloaded is nil where the rows come over the connections.
	unloaded *connectors.Unloaded
}

func (e *Executor) newParallelRead(ctx context.Context) *parallelRead {
	p := &parallelRead{executor: e, batches: make(chan *types.Batch)}
	p.ctx, p.cancel = context.WithCancelCause(ctx)
	return p
}

func (f *fragment) readInParts(ctx context.Context, first connectors.Conn, n plan.Node, sql string, scan *plan.Scan) (types.Rows, error) {
	if plan.MayCopy(n) {
		if rows, err := f.readUnloaded(ctx, first, sql, scan.Table.ParallelReads); rows != nil || err != nil {
			return rows, err
		}
	}
	p := f.newParallelRead(ctx)
	conns, err := p.connect(first, f.site.source, scan.Table.ParallelReads, f.configure)
	var queries []string
	if err == nil {
		queries, err = f.parts(p.ctx, first, n, scan)
	}
	if err != nil {
		return nil, cmp.Or(err, p.Close())
	}
	f.notes = append(f.notes, fmt.Sprintf("read in %d parts on %d connections", len(queries), min(len(conns), len(queries))))
	p.start(conns, queries, f.remote.Types)
	return p, nil
}

// readUnloaded gives nil where the source cannot unload the query.
func (f *fragment) readUnloaded(ctx context.Context, conn connectors.Conn, sql string, readers int) (types.Rows, error) {
	unloaded, err := unload(ctx, conn, sql, f.remote.Types)
	if unloaded == nil || err != nil {
		return nil, err
	}
	f.notes = append(f.notes, fmt.Sprintf("unloaded in %d parts for %d readers", len(unloaded.Parts), min(readers, len(unloaded.Parts))))
	p := f.newParallelRead(ctx)
	p.unloaded = unloaded
	p.share(readers, len(unloaded.Parts), f.remote.Types, func(_, part int) (types.Rows, error) { return unloaded.Parts[part](p.ctx) })
	return p, nil
}

func (p *parallelRead) start(conns []connectors.Conn, queries []string, columns []types.Type) {
	p.share(len(conns), len(queries), columns, func(reader, part int) (types.Rows, error) { return conns[reader].Query(p.ctx, queries[part], columns) })
}

// share has each reader take the next of the parts until none is left.
func (p *parallelRead) share(readers, parts int, columns []types.Type, open func(reader, part int) (types.Rows, error)) {
	var taken atomic.Int64
	var working sync.WaitGroup
	for reader := range readers {
		working.Go(func() {
			for part := int(taken.Add(1)); part <= parts; part = int(taken.Add(1)) {
				if err := p.read(func() (types.Rows, error) { return open(reader, part-1) }, columns); err != nil {
					p.cancel(err)
					return
				}
			}
		})
	}
	p.readers.Go(func() {
		working.Wait()
		close(p.batches)
	})
}

// connect takes the connections that are free, and never waits for one.
func (p *parallelRead) connect(first connectors.Conn, source *registry.Source, most int, configure configuration) ([]connectors.Conn, error) {
	var id string
	sharer, shares := first.(connectors.SnapshotSharer)
	if shares {
		err := sharer.BeginSnapshot(p.ctx)
		if err != nil {
			return nil, err
		}
		p.sharers = append(p.sharers, sharer)
		if id, err = sharer.ExportSnapshot(p.ctx); err != nil {
			return nil, err
		}
	}
	conns := []connectors.Conn{first}
	for len(conns) < most {
		lease, err := source.TryAcquire(p.ctx)
		if lease == nil || err != nil {
			break
		}
		p.leases = append(p.leases, lease)
		conn, restore, err := configure(p.ctx, lease.Conn)
		if err != nil {
			return nil, err
		}
		p.restores = append(p.restores, restore)
		if shares {
			joiner := lease.Conn.(connectors.SnapshotSharer)
			p.sharers = append(p.sharers, joiner)
			// Behind an endpoint that spreads connections, this one may have reached another server. Fewer readers will do.
			if joiner.JoinSnapshot(p.ctx, id) != nil {
				break
			}
		}
		conns = append(conns, conn)
	}
	return conns, nil
}

func (p *parallelRead) read(open func() (types.Rows, error), columns []types.Type) (err error) {
	defer sqlerr.Recover(p.executor.log, &err)
	rows, err := open()
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, rows.Close()) }()
	for err == nil {
		b := types.NewBatch(columns)
		if err = rows.Next(b); err == nil {
			select {
			case p.batches <- b:
			case <-p.ctx.Done():
				err = p.ctx.Err()
			}
		}
	}
	if types.IsEnd(err) {
		return nil
	}
	return err
}

func (p *parallelRead) Next(b *types.Batch) error {
	if next, ok := <-p.batches; ok {
		*b = *next
		return nil
	}
	return cmp.Or(context.Cause(p.ctx), io.EOF)
}

func (p *parallelRead) Close() error {
	p.cancel(nil)
	p.readers.Wait()
	if p.unloaded != nil {
		p.unloaded.Remove()
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(p.ctx), dropTimeout)
	defer cancel()
	for _, sharer := range p.sharers {
		_ = sharer.EndSnapshot(ctx) // nothing was written, and the pool drops a connection that failed
	}
	for _, restore := range p.restores {
		restore()
	}
	for _, lease := range p.leases {
		lease.Release()
	}
	return nil
}

// parts writes a query for each partition, or else for each range of the key, or else one for the whole table.
func (f *fragment) parts(ctx context.Context, conn connectors.Conn, n plan.Node, scan *plan.Scan) ([]string, error) {
	partitions, err := partitionsOf(ctx, conn, scan.Table)
	if err != nil {
		return nil, err
	}
	var scans []plan.Node
	for _, partition := range partitions {
		scans = append(scans, &plan.Scan{Table: partition, Columns: scan.Columns})
	}
	if scans == nil {
		if scans, err = f.keyRanges(ctx, conn, scan); err != nil {
			return nil, err
		}
	}
	queries := make([]string, len(scans))
	for i, part := range scans {
		written, err := f.write(plan.Replace(n, scan, part), f.remote.Columns)
		if err != nil {
			return []string{f.remote.SQL}, nil //nolint:nilerr // reading the table in one query gives the same rows
		}
		queries[i] = written.SQL
	}
	return queries, nil
}

// keyRanges splits a table by its integer key. The first and the last range are open-ended, so that rows which are added
// beyond the least and greatest key are not missed.
func (f *fragment) keyRanges(ctx context.Context, conn connectors.Conn, scan *plan.Scan) ([]plan.Node, error) {
	whole := []plan.Node{scan}
	if len(scan.Table.PrimaryKey) == 0 || !scan.Columns[scan.Table.PrimaryKey[0]].Typ.OID.IsInteger() {
		return whole, nil
	}
	key := scan.Columns[scan.Table.PrimaryKey[0]]
	bounds := &plan.Aggregate{Input: scan}
	for i, name := range []string{"min", "max"} {
		column := &plan.Column{ID: plan.ColumnID(-1 - i), Typ: key.Typ}
		bounds.Calls = append(bounds.Calls, plan.AggregateCall{Column: column, Func: plan.Overload(name, key), Args: []plan.Expr{key}})
	}
	written, err := f.write(bounds, plan.Defined(bounds))
	if err != nil {
		return whole, nil //nolint:nilerr // never_push may name min or max
	}
	rows, err := conn.Query(ctx, written.SQL, written.Types)
	if err != nil {
		return nil, err
	}
	least, span := new(big.Int), new(big.Int)
	err = types.EachRow(rows, written.Types, func(row []types.Value) {
		span.Sub(big.NewInt(row[1].Int()), least.SetInt64(row[0].Int()))
	})
	if err != nil {
		return nil, err
	}
	var ranges []plan.Node
	var after []plan.Expr
	count := int64(scan.Table.ParallelReads)
	for i := range count - 1 {
		end := new(big.Int).Mul(span, big.NewInt(i+1))
		bound := plan.Int(key.Typ.OID, end.Add(least, end.Div(end, big.NewInt(count))).Int64())
		ranges = append(ranges, plan.Where(scan, append(after, plan.Compare("<", key, bound))...))
		after = []plan.Expr{plan.Compare(">=", key, bound)}
	}
	return append(ranges, plan.Where(scan, after...)), nil
}
