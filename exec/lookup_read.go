package exec

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/pgweave/pgweave/engine"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

const (
	// mostLookupBytes bounds each of a lookup join's two allowances.
	mostLookupBytes = 32 << 20
	// mostWholeRows bounds a probe that is read whole, and mostKeyedRows one that is asked for keys.
	mostWholeRows, mostKeyedRows = 20_000, 100_000
	// valueBytes is the size of a types.Value, less its string.
	valueBytes = 32
)

// An allowance counts a lookup join's memory, and charges the statement for it in steps, of which the first is free.
type allowance struct {
	account *engine.Account

	mu             sync.Mutex // guards the rest
	spent, charged int
}

// spend returns errTooLarge where there is no room. The engine may then manage, since it can spill.
func (a *allowance) spend(bytes int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.spent += bytes; a.spent-a.charged < fn.Uncounted {
		return nil
	}
	if a.spent > mostLookupBytes || a.account.Keep(a.spent-a.charged) != nil {
		return errTooLarge
	}
	a.charged = a.spent
	return nil
}

func (a *allowance) isCharged() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.charged > 0
}

func (a *allowance) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.charged > 0 {
		_ = a.account.Keep(-a.charged) // giving back cannot fail
	}
	a.spent, a.charged = 0, 0
}

// A reading is the rows that a lookup join has last read of a Remote.
type reading struct {
	remote   *plan.Remote
	fragment *fragment
	batches  []*types.Batch
	count    int
	// isWhole is set where the Remote's own SQL was sent, so that the batches and the rest of the stream are all its rows.
	isWhole bool
}

// A readError came from a source.
type readError struct{ error }

func (e *readError) Unwrap() error { return e.error }

// read replaces a reading's rows. narrow may change what the fragment sends.
func (j *lookupJoin) read(into *reading, paidBy *allowance, mostRows int, narrow func(*fragment)) error {
	earlier, f := into.fragment, j.register(into.remote)[0]
	if earlier != nil {
		earlier.close()
		f.notes = slices.Clone(earlier.notes)
	}
	narrow(f)
	into.fragment, into.batches, into.count = f, nil, 0
	if f.start(); f.err != nil {
		return &readError{f.err}
	}
	if earlier != nil && earlier.stream != nil {
		f.stream.include(earlier.stream.flow())
	}
	for into.count <= mostRows {
		b := types.NewBatch(f.stream.columns)
		if err := f.stream.Next(b); types.IsEnd(err) {
			return nil
		} else if err != nil {
			return &readError{err}
		}
		into.batches, into.count = append(into.batches, b), into.count+b.Len
		// The bytes are held twice: in the batch, and as values.
		if err := paidBy.spend(2 * b.Size()); err != nil {
			return err
		}
	}
	return errTooLarge
}

func (j *lookupJoin) readWhole(into *reading, mostRows int) error {
	into.isWhole = true
	return j.read(into, &j.lasting, mostRows, func(*fragment) {})
}

// readDriver reads the first rows of a driver that may stop early.
func (j *lookupJoin) readDriver(rows int) error {
	remote := *j.driver.remote
	if planned := remote.Input.(*plan.Limit); int64(rows) != planned.End() {
		remote.Input = &plan.Limit{Input: planned.Input, Count: plan.Int(types.Int8, int64(rows))}
		written, err := j.driver.fragment.write(remote.Input, remote.Columns)
		if err != nil {
			return errTooLarge
		}
		remote.SQL, remote.Prepared = written.SQL, nil
	}
	return j.read(j.driver, &j.lasting, rows, func(f *fragment) {
		if f.remote = &remote; j.driver.fragment != nil {
			f.notes = append(f.notes, fmt.Sprintf("read again, for %d rows", rows))
		}
	})
}

// A probe holds the rows of a Remote by their keys.
type probe struct {
	*plan.Probe
	reading
	join *lookupJoin
	// key is computed from a row of the join, and value from one of the Remote. Both are nil where there is no key.
	key, value expression
	keyType    types.Type

	// answered is nil unless the Remote is being read in the background. The fields below it are set before it is closed.
	answered chan struct{}
	err      error
	matches  map[types.Value][]row
}

func (j *lookupJoin) newProbe(remote *plan.Remote) *probe {
	p := &probe{Probe: remote.Probe, reading: reading{remote: remote}, join: j}
	if p.Key != nil {
		p.keyType, _ = plan.KeyType(p.Value.Type(), p.Key.Type())
		p.key, p.value = j.expression(p.Key), j.compile(p.Value, func(c *plan.Column) int { return slices.Index(remote.Columns, c) })
	}
	return p
}

// hashed returns a value that is == for all equal keys, such as 1.0 and 1.00.
func (p *probe) hashed(key types.Value) types.Value {
	if key.IsNull() || types.EqualIsSame(p.keyType) {
		return key
	}
	return types.NewStr(string(types.AppendKey(nil, p.keyType, key)))
}

// find returns the Remote's rows that have a row's key.
func (p *probe) find(r row) ([]row, error) {
	if p.key == nil {
		return p.matches[types.Null], nil
	}
	key, err := p.key(r)
	if err != nil || key.IsNull() {
		return nil, err
	}
	return p.matches[p.hashed(key)], nil
}

// ask sends the keys that are due at a step, all at once, and waits for the rows that the step itself needs.
func (j *lookupJoin) ask(step int, rows []row) error {
	var own *probe
	var ownKeys []types.Value
	for _, p := range j.probes {
		if p.Worth == 0 || p.AskAt != step || p.isWhole {
			continue
		}
		keys, err := p.keysOf(rows)
		switch {
		case err != nil:
			return err
		case len(keys) == 0:
		case own == nil && p.Step == step:
			own, ownKeys = p, keys
		default:
			j.inBackground(p, func() error { return p.readKeys(keys) })
		}
	}
	if own != nil {
		own.err = own.readKeys(ownKeys)
	}
	for _, p := range j.probes {
		if p.Step == step {
			if err := p.await(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *lookupJoin) inBackground(p *probe, read func() error) {
	answered := make(chan struct{})
	p.answered = answered
	j.asking.Add(1)
	j.workers.Go(func() {
		defer j.asking.Done()
		defer close(answered)
		defer sqlerr.Recover(j.log, &p.err)
		p.err = read()
	})
}

func (p *probe) await() error {
	if p.answered != nil {
		<-p.answered
		p.answered = nil
	}
	return p.err
}

func (p *probe) forgetKeys() {
	if !p.isWhole {
		p.err, p.matches = nil, nil
	}
}

// keysOf lists the distinct keys of some rows, without NULL.
func (p *probe) keysOf(rows []row) (keys []types.Value, err error) {
	seen := map[types.Value]bool{types.Null: true}
	for _, r := range rows {
		key, err := p.key(r)
		if err != nil {
			return nil, err
		}
		if hashed := p.hashed(key); !seen[hashed] {
			keys, seen[hashed] = append(keys, key), true
		}
	}
	return keys, nil
}

func (p *probe) readWhole() error {
	if err := p.join.readWhole(&p.reading, mostWholeRows); err != nil {
		return err
	}
	return p.index(&p.join.lasting)
}

// readKeys may get more rows than it asks for, from a source that turns out not to take these keys. No row of the join finds those.
func (p *probe) readKeys(keys []types.Value) error {
	if len(keys) > p.Worth {
		return p.readWhole()
	}
	if err := p.join.read(&p.reading, &p.join.passing, mostKeyedRows, func(f *fragment) { p.narrow(f, keys) }); err != nil {
		return err
	}
	return p.index(&p.join.passing)
}

// narrow gives a fragment its keys: as a parameter if its SQL is written for that, and else as a bind join does.
func (p *probe) narrow(f *fragment, keys []types.Value) {
	switch t := p.Key.Type().OID.Type(); {
	case len(keys) == 1 && p.One != nil:
		f.remote = withKey(p.One, t, keys[0])
	case len(keys) <= p.MostInArray && p.Many != nil:
		var array types.ArrayBuilder
		for _, key := range keys {
			array.Append(key)
		}
		f.remote = withKey(p.Many, t.Array(), array.List())
	default:
		filter := plan.KeyFilter{Key: p.Key, Op: p.Op, Value: p.Value, Worth: p.Worth}
		set := &keySet{KeyFilter: filter, values: make(map[types.Value]bool, len(keys))}
		for _, key := range keys {
			set.add(key)
		}
		f.keyInputs = []*keySet{set}
		return
	}
	f.notes = append(f.notes, fmt.Sprintf("sent keys=%d", len(keys)))
}

// withKey copies a Remote, with a value for its last parameter.
func withKey(remote *plan.Remote, t types.Type, key types.Value) *plan.Remote {
	var arguments []types.Vector
	if remote.Prepared != nil {
		arguments = slices.Clip(remote.Prepared.Arguments.Columns)
	}
	last, keyed := types.NewVector(t), *remote
	last.Append(key)
	keyed.Prepared = &plan.Prepared{SQL: remote.SQL, Arguments: &types.Batch{Columns: append(arguments, last), Len: 1}}
	return &keyed
}

// index puts the rows that were read under their keys.
func (p *probe) index(paidBy *allowance) (err error) {
	const perRow = 96
	width := len(p.remote.Columns)
	if err := paidBy.spend(p.count * (perRow + width*valueBytes)); err != nil {
		return err
	}
	p.matches = make(map[types.Value][]row, p.count)
	values := make([]types.Value, p.count*width)
	for _, b := range p.batches {
		for i := range b.Len {
			r, key := values[:width:width], types.Null
			for c := range r {
				r[c] = b.Columns[c].Value(i)
			}
			if values = values[width:]; p.value != nil {
				if key, err = p.value(r); err != nil {
					return err
				}
			}
			key = p.hashed(key)
			p.matches[key] = append(p.matches[key], r)
		}
	}
	return nil
}

// A replay is batches that were read from a stream, and then the rest of it.
type replay struct {
	batches []*types.Batch
	rest    *stream
}

// site is where the replay stands in for a fragment's source.
func (r *replay) site() site {
	return site{open: func(f *fragment, _ plan.Node, _ string) (*stream, error) {
		return f.openInProcess(func(ctx context.Context) (types.Rows, error) {
			context.AfterFunc(ctx, func() {
				r.rest.cancel()
				r.rest.unwant()
			})
			return r, nil
		})
	}}
}

func (r *replay) Next(b *types.Batch) error {
	if len(r.batches) == 0 {
		return r.rest.Next(b)
	}
	types.CopyBatch(b, r.batches[0])
	r.batches[0], r.batches = nil, r.batches[1:]
	return nil
}

func (r *replay) Close() error { return r.rest.Close() }
