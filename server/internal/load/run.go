package load

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// inputStage is the number of the run's staging table. It is high so as not to clash with those that single writes make.
const inputStage = 1000

var inputName = catalog.Name{Schema: "pgweave", Table: "input"}

// A loadRun is one run of a load, from when it has the load's lock. It reads its query once, into a staging table beside
// the target, and compares the two there.
type loadRun struct {
	*transaction
	// state is what the run will leave, and last what the last success left.
	state
	last   state
	bound  *plan.Query
	target *catalog.Table
	// columns are the target's that the query gives, in the query's order, and given has the query's types for them.
	columns []catalog.Column
	given   []types.Type
	// staysInTarget is set where the query reads no other source.
	staysInTarget bool
	// hasMadeTarget is set if this run has created the target, which nobody else can see yet.
	hasMadeTarget bool
	// shared is the staging table where there are several writers, and else nil.
	shared *catalog.Table
}

func (t *transaction) setProgress(format string, args ...any) {
	t.updateHistory(func(h *history) { h.progress = fmt.Sprintf(format, args...) })
}

// A storedState is what the target's schema has stored about a load: its last success and its recent runs.
type storedState struct {
	state
	runs []runRecord
}

func (t *transaction) load(due time.Time) (o storedState, err error) {
	t.setProgress("waiting for its lock")
	if err := t.lock(t.name); err != nil {
		return o, err
	}
	last, _, err := t.readState()
	if err != nil {
		return o, err
	} else if !due.IsZero() && last.success.After(due) {
		runs, err := t.readRuns()
		return storedState{last, runs}, err
	}
	// A run's time must be later than the last one's even if two servers' clocks differ, since scd2 uses it as valid_from.
	if t.time = now(); !t.time.After(last.success) {
		t.time = last.success.Add(time.Microsecond)
	}
	r := &loadRun{transaction: t, last: last, state: state{success: t.time}}
	if err := inOrder(r.openTarget, r.fill, r.dropInput); err != nil {
		return o, err
	}
	if err := t.writeState(r.state); err != nil {
		return o, err
	}
	runs, err := t.storeRun(runRecord{began: t.currentHistory().began, ended: now(), counts: r.counts})
	return storedState{r.state, runs}, err
}

// inOrder stops at the first step that fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (r *loadRun) fill() error {
	if r.Watermark != "" {
		return r.appendIncrement()
	}
	return inOrder(func() error { return r.stage("true") }, r.checkKeys, r.lockTarget, r.apply)
}

func (r *loadRun) dropInput() error {
	r.setProgress("committing: %s", r.counts)
	if r.Writers > 1 {
		if err := r.dropShared(r.name); r.shared != nil || err != nil {
			return err
		}
	}
	input, _, _ := r.tables.Lookup(r.ctx, inputName) // stage has put it there
	return r.withWriter(func(w connectors.Writer) error { return w.Drop(r.ctx, input) })
}

func (r *loadRun) queryColumns() (columns []catalog.Column, err error) {
	if r.bound, _, err = r.bind(r.query); err != nil {
		return nil, err
	}
	r.staysInTarget = slices.Equal(plan.HomeOf(r.bound.Root).Sources, []string{r.source.Name})
	for _, o := range r.bound.Outputs {
		r.given = append(r.given, o.Column.Typ)
	}
	return r.columnsOf(r.bound)
}

func (r *loadRun) openTarget() error {
	wanted, err := r.queryColumns()
	if err != nil {
		return err
	}
	target, err := r.find(r.Into)
	if target == nil && err == nil {
		target, err = r.createTarget(wanted)
		r.hasMadeTarget = true
	}
	if err == nil {
		err = r.checkTarget(target, wanted)
	}
	if err != nil {
		return err
	}
	r.target = target
	var key []int
	for i, c := range slices.Concat(wanted, r.modeColumns(0)) {
		place := indexOf(target.Columns, c.Name)
		if i < len(wanted) {
			r.columns = append(r.columns, target.Columns[place])
		}
		if r.isKey(c.Name) || i == len(wanted) {
			key = append(key, place)
		}
	}
	// The load keeps its key unique. Declaring that lets an UPDATE or DELETE find rows in a target without a primary key.
	if target.PrimaryKey == nil && target.Stored == nil && r.Key != nil {
		keyed := *target
		keyed.PrimaryKey = key
		r.tables = r.tables.With(&keyed)
	}
	if r.shared != nil {
		return nil
	}
	return r.createShared(r.columns)
}

func (r *loadRun) createTarget(wanted []catalog.Column) (*catalog.Table, error) {
	if err := r.createShared(wanted); err != nil {
		return nil, err
	}
	target, err := r.create(r.Into, slices.Concat(wanted, r.modeColumns(types.Timestamptz)))
	// A source without timestamptz gets timestamp columns, which hold UTC.
	if r.Mode == "scd2" && sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		return r.create(r.Into, slices.Concat(wanted, r.modeColumns(types.Timestamp)))
	}
	return target, err
}

type noRows struct{}

func (noRows) Next(*types.Batch) error { return io.EOF }
func (noRows) Close() error            { return nil }

// subquery is the load's query as an item of FROM.
func (j *job) subquery() string { return "(" + j.query + "\n) AS q" }

// stage reads the query's rows that pass a test. It gives them the target's types, so that a value which the target rounds
// is no change in the next run.
func (r *loadRun) stage(test string) error {
	r.setProgress("reading")
	input, err := r.input()
	if err != nil {
		return err
	}
	input.Name, input.Source = inputName, r.source.Name
	passed := 0
	r.onRows = func(rows int) {
		passed += rows
		r.setProgress("reading: %d rows", passed)
	}
	r.tables = r.tables.With(input)
	if query := "SELECT * FROM " + r.subquery() + " WHERE " + test; r.shared != nil {
		err = r.fillShared(query)
	} else {
		err = r.write(&r.counts.Read, "INSERT INTO pgweave.input "+query)
	}
	r.onRows, input.Rows = nil, float64(r.counts.Read)
	r.setProgress("comparing %d rows with %s", r.counts.Read, r.Into)
	return err
}

// input gives the empty staging table: the shared one, or else a temporary one that it makes.
func (r *loadRun) input() (*catalog.Table, error) {
	if r.shared != nil {
		return new(*r.shared), nil
	}
	dialect, err := r.source.Dialect(r.ctx)
	if err != nil {
		return nil, err
	}
	columnTypes := make([]types.Type, len(r.columns))
	for i, c := range r.columns {
		columnTypes[i] = c.Type
	}
	input, ok := dialect.Writes.Stage(inputStage, columnTypes)
	if !ok {
		return nil, sqlerr.Unsupported("a load of columns for which source %q has no staging table", r.source.Name)
	}
	for i, c := range r.columns {
		input.Columns[i].Name = c.Name
	}
	return input, r.withWriter(func(w connectors.Writer) error { return w.Ship(r.ctx, input, noRows{}) })
}

func (r *loadRun) checkKeys() error {
	if r.Key == nil {
		return nil
	}
	key := r.forColumns(r.isKey, "{c}", ", ")
	row, err := r.row("SELECT " + key + " FROM pgweave.input GROUP BY " + key + " HAVING count(*) > 1 OR " + r.forColumns(r.isKey, "{c} IS NULL", " OR ") + " LIMIT 1")
	if err != nil {
		return err
	} else if row == nil {
		// From here on a source may rely on the key.
		input, _, _ := r.tables.Lookup(r.ctx, inputName)
		for _, name := range r.Key {
			input.PrimaryKey = append(input.PrimaryKey, indexOf(r.columns, string(name)))
		}
		return nil
	}
	failure := sqlerr.New(sqlerr.CardinalityViolation, "the query of load %s gives a key twice", r.name)
	shown := make([]string, len(row))
	for i, v := range row {
		shown[i] = "null"
		if v.IsNull() {
			failure = sqlerr.New(sqlerr.NotNullViolation, "the query of load %s gives a key with a NULL in it", r.name)
		} else {
			shown[i] = types.Format(v.Type, v.Value, &types.Settings{})
		}
	}
	failure.Message += fmt.Sprintf(": (%s)=(%s)", strings.ReplaceAll(key, `"`, ""), strings.Join(shown, ", "))
	return failure
}
