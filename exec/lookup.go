package exec

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A lookup join runs in Go. This file has its tries, lookup_read.go what it asks of the sources, and lookup_steps.go what it does
// with the rows.
//
// Under a LIMIT, a try joins the driver's first rows. If they give too few, the next try starts again with several times as many.
// Going on from where the last one ended would save little, and would mix rows that a source had at different moments.

// Each try has at least leastGrowth times the rows of the one before.
const leastGrowth = 4

// errTooLarge makes a lookup join give way to the engine.
var errTooLarge = errors.New("it has too many rows")

// A row has a value for each of a plan.Lookup's Slots.
type row = []types.Value

// A lookupJoin is one run of a plan.Lookup.
type lookupJoin struct {
	*execution
	lookup *plan.Lookup
	// steps is the chain, and stages has the function of each step.
	steps  []plan.Node
	stages []stage
	driver *reading
	probes []*probe
	// lasting is charged for the driver and for Remotes that are read whole, and passing for the rest of one try.
	lasting, passing allowance
	asking           sync.WaitGroup
}

// lookUp runs a plan's lookup joins. It returns the plan for the engine, in which a Remote stands for the rows of each that has not
// given up. If one is the whole plan, it returns that one's rows instead.
func (r *execution) lookUp(p *plan.Placed) (rest plan.Node, result *Result, err error) {
	// The rows of COPY FROM cannot be read twice.
	if len(p.Lookups) == 0 || r.ReadsClient {
		return p.Node, nil, nil
	}
	leaves := map[plan.Node]plan.Node{}
	for _, l := range p.Lookups {
		s, count, err := r.runLookup(l)
		switch {
		case err != nil:
			return nil, nil, err
		case s == nil:
		case l.Replaces == p.Node:
			return nil, &Result{Types: l.Types, Rows: s}, nil
		default:
			leaves[l.Replaces] = r.leafFor(l, s, count)
		}
	}
	return plan.ReplaceAll(p.Node, leaves), nil, nil
}

// leafFor makes the Remote through which the engine, and any bind join, reads the result of a lookup join.
func (r *execution) leafFor(l *plan.Lookup, s *stream, count int) *plan.Remote {
	leaf := &plan.Remote{Source: plan.Here, Input: l.Replaces, Columns: l.Columns, Types: l.Types, Rows: float64(count)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lookups.supply(leaf, &replay{rest: s})
	for _, inside := range plan.Remotes(l.Replaces) {
		r.lookups.leaves[inside] = leaf
	}
	return leaf
}

// runLookup returns a lookup join's rows and their number, or nil if it gives up.
func (r *execution) runLookup(l *plan.Lookup) (*stream, int, error) {
	leaf, steps := plan.Chain(l.Node)
	j := &lookupJoin{execution: r, lookup: l, steps: steps, driver: &reading{remote: leaf.(*plan.Remote)}}
	j.lasting.account, j.passing.account = r.account, r.account
	j.probes = lists.Map(l.Probed, j.newProbe)
	j.stages = lists.Map(steps, j.stage)
	rows, err := j.run()
	if err != nil && !j.mayGiveUp(err) {
		return nil, 0, err
	}
	j.asking.Wait()
	defer j.lasting.release()
	defer j.passing.release()
	j.finish(err)
	if err != nil {
		return nil, 0, r.ctx.Err()
	}
	places := lists.Map(l.Columns, func(c *plan.Column) int { return l.Slots[c] })
	s := r.newStream(&Result{Types: l.Types, Rows: types.RowsOf(rows, places)}, func() {})
	// A cursor may leave the rows unread for long. In a spool they can go to disk.
	if j.passing.isCharged() || j.lasting.isCharged() {
		if _, err := s.readAhead(func(*types.Batch) bool { return true }); err != nil {
			return nil, 0, cmp.Or(err, s.Close())
		}
	}
	return s, len(rows), nil
}

// mayGiveUp reports whether the engine should run the part instead. It does after an error in the data, which may come from
// a row that the query as written never reaches. But an error at a source ends a transaction that is open there.
func (j *lookupJoin) mayGiveUp(err error) bool {
	if _, isAtSource := errors.AsType[*readError](err); isAtSource && j.Transaction.HoldsAny() {
		return false
	}
	return errors.Is(err, errTooLarge) || sqlerr.From(err).Code.IsOverData()
}

// finish closes what is still open. If the join has given up, the engine gets the Remotes that it has begun to read whole.
func (j *lookupJoin) finish(failure error) {
	readings := []*reading{j.driver}
	for _, p := range j.probes {
		readings = append(readings, &p.reading)
	}
	for _, read := range readings {
		switch original := j.lookup.Originals[read.remote]; {
		case read.fragment == nil || read.fragment.stream == nil:
		case failure != nil && read.isWhole && original != nil && len(original.Keys)+len(original.Choices) == 0:
			j.mu.Lock()
			j.lookups.supply(original, &replay{batches: read.batches, rest: read.fragment.stream})
			j.mu.Unlock()
		default:
			read.fragment.close()
		}
	}
	if failure != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.lookups.givenUp = append(j.lookups.givenUp, givenUp{j.lookup, failure})
	}
}

func (j *lookupJoin) run() ([]row, error) {
	for _, p := range j.probes {
		if p.Worth == 0 {
			j.inBackground(p, p.readWhole)
		}
	}
	if stop := j.lookup.Stop; stop != nil {
		rows, err := j.untilEnough(stop)
		if err != nil {
			return nil, err
		}
		return j.apply(rows, stop.Step, len(j.steps))
	}
	if err := j.readWhole(j.driver, j.lookup.MostRows); err != nil {
		return nil, err
	}
	rows, err := j.driverRows(j.driver.count)
	if err != nil {
		return nil, err
	}
	return j.apply(rows, 0, len(j.steps))
}

// untilEnough returns the input of the Limit, with at least the rows that it keeps.
func (j *lookupJoin) untilEnough(stop *plan.Stop) ([]row, error) {
	wanted, most := int(j.steps[stop.Step].(*plan.Limit).End()), j.lookup.MostRows
	asked := int(j.driver.remote.Input.(*plan.Limit).End())
	if err := j.readDriver(asked); err != nil {
		return nil, err
	}
	for batch := stop.Batch; ; {
		batch = min(batch, j.driver.count)
		rows, err := j.driverRows(batch)
		if err != nil || batch == 0 {
			return nil, err
		}
		last := rows[batch-1]
		if rows, err = j.apply(rows, 0, stop.Step); err != nil || batch == j.driver.count && batch < asked {
			return rows, err
		}
		if len(rows) >= wanted {
			if ties, err := j.areTied(stop.Ties, rows[wanted-1], last); err != nil || !ties {
				return rows, err
			}
		}
		// The rate so far says how many rows would be enough.
		enough := float64(batch) * float64(wanted) / math.Max(float64(len(rows)), 1)
		if enough > float64(most) || batch >= most {
			return nil, errTooLarge
		}
		batch = min(max(2*int(enough), leastGrowth*batch), most)
		j.endTry()
		if j.driver.count == asked && batch > asked {
			// The source may sort its whole table for each reading, so this one also serves the try after.
			asked = min(leastGrowth*batch, most)
			if err := j.readDriver(asked); err != nil {
				return nil, err
			}
		}
	}
}

// areTied reports whether there are keys, and two rows are equal in them.
func (j *lookupJoin) areTied(keys []plan.SortKey, a, b row) (bool, error) {
	if len(keys) == 0 {
		return false, nil
	}
	keyed, err := j.keyRows(keys)([]row{a, b})
	return err == nil && compareKeys(keys, keyed[0], keyed[1]) == 0, err
}

// endTry forgets the rows that were asked for by key.
func (j *lookupJoin) endTry() {
	for _, p := range j.probes {
		if p.Worth > 0 {
			_ = p.await() // a failure counts only in a try that needs the rows
			p.forgetKeys()
		}
	}
	j.passing.release()
}

// apply takes rows through some steps of the chain.
func (j *lookupJoin) apply(rows []row, from, to int) (_ []row, err error) {
	for step := from; step < to && len(rows) > 0; step++ {
		if err = j.ask(step, rows); err != nil {
			return nil, err
		}
		if rows, err = j.compute(j.stages[step], rows); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// compute holds the statement's turn while a step works on more than a few rows.
func (j *lookupJoin) compute(s stage, rows []row) ([]row, error) {
	const fewRows = 100
	if len(rows) > fewRows {
		j.asUser.Worker.BeginWork(j.ctx)
		defer j.asUser.Worker.EndWork()
	}
	return s(rows)
}

// driverRows makes rows of the driver's first ones.
func (j *lookupJoin) driverRows(count int) ([]row, error) {
	width := len(j.lookup.Slots)
	if err := j.passing.spend(count * width * valueBytes); err != nil {
		return nil, err
	}
	rows, values, slots := make([]row, 0, count), make([]types.Value, count*width), j.slotsOf(j.driver.remote.Columns)
	for _, b := range j.driver.batches {
		for i := range min(b.Len, count-len(rows)) {
			rows, values = append(rows, values[:width:width]), values[width:]
			for c, slot := range slots {
				rows[len(rows)-1][slot] = b.Columns[c].Value(i)
			}
		}
	}
	return rows, nil
}

func (j *lookupJoin) slotsOf(columns []*plan.Column) []int {
	return lists.Map(columns, func(c *plan.Column) int { return j.lookup.Slots[c] })
}

// lookupOutcomes is what an execution's lookup joins leave for the rest of it.
type lookupOutcomes struct {
	// supplied has the Remotes whose rows are at hand.
	supplied map[*plan.Remote]*replay
	// leaves maps each Remote that a lookup join has replaced to the one that has the join's result.
	leaves  map[*plan.Remote]*plan.Remote
	givenUp []givenUp
}

type givenUp struct {
	lookup *plan.Lookup
	reason error
}

func (o *lookupOutcomes) supply(remote *plan.Remote, rows *replay) {
	if o.supplied == nil {
		o.supplied, o.leaves = map[*plan.Remote]*replay{}, map[*plan.Remote]*plan.Remote{}
	}
	o.supplied[remote] = rows
}

// redirect has a bind join take its keys from the result of a lookup join, if that has replaced their Remote. It reports whether
// the keys can be had.
func (o *lookupOutcomes) redirect(filter *plan.KeyFilter) bool {
	leaf := o.leaves[filter.From]
	if leaf == nil {
		return true
	}
	filter.From = leaf
	return plan.Reads(filter.Key).AllFrom(leaf)
}

// asRun returns the query's plan without the lookup joins that have given up, and EXPLAIN's lines about those.
// It may be called from any goroutine.
func (r *execution) asRun() (_ *plan.Placed, notes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	placed := *r.plan.Placed
	placed.Lookups = slices.Clone(placed.Lookups)
	for _, g := range r.lookups.givenUp {
		placed.Lookups = slices.DeleteFunc(placed.Lookups, func(l *plan.Lookup) bool { return l == g.lookup })
		notes = append(notes, "  -- a lookup join gave way to the engine: "+g.reason.Error())
	}
	for i, l := range placed.Lookups {
		placed.Lookups[i] = new(*l)
		placed.Lookups[i].IsTentative = false
	}
	return &placed, notes
}
