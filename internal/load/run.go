package load

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/internal/plan"
	"github.com/pgweave/pgweave/internal/sqlerr"
	"github.com/pgweave/pgweave/internal/sqlgen"
	"github.com/pgweave/pgweave/internal/types"
)

// inputStage numbers the staging table of the query's rows, clear of those that single statements make.
const inputStage = 1000

var inputName = catalog.Name{Schema: "pgweave", Table: "input"}

// A run is a load that has its lock. It reads its query once, into a staging table beside the target, and compares the two there.
type run struct {
	*transaction
	state
	// columns are the target's that the query gives, in the query's order, and given has the query's types for them.
	columns []catalog.Column
	given   []types.Type
	// staysInTarget is set where the query reads no other source.
	staysInTarget bool
	// shared is the staging table where there are several writers, and else nil.
	shared *catalog.Table
}

func (t *transaction) report(format string, args ...any) {
	t.note(func(h *history) { h.progress = fmt.Sprintf(format, args...) })
}

// An outcome is what the target holds of a load.
type outcome struct {
	state
	runs []record
}

func (t *transaction) load(due time.Time) (o outcome, err error) {
	t.report("waiting for its lock")
	if err := t.lock(t.name); err != nil {
		return o, err
	}
	last, _, err := t.readState()
	if err != nil {
		return o, err
	} else if !due.IsZero() && last.success.After(due) {
		runs, err := t.readRuns()
		return outcome{last, runs}, err
	}
	// Versions must follow each other, also where two servers' clocks differ.
	if t.time = now(); !t.time.After(last.success) {
		t.time = last.success.Add(time.Microsecond)
	}
	r := &run{transaction: t, state: state{markOf: last.markOf, mark: last.mark, success: t.time}}
	for _, step := range []func() error{r.openTarget, r.stage, r.checkKeys, r.apply, r.raiseMark, r.dropInput} {
		if err := step(); err != nil {
			return o, err
		}
	}
	if err := t.writeState(r.state); err != nil {
		return o, err
	}
	runs, err := t.keep(record{began: t.now().began, ended: now(), counts: r.counts})
	return outcome{r.state, runs}, err
}

func (r *run) dropInput() error {
	r.report("committing: %s", r.counts)
	if err := r.dropShared(r.name); r.shared != nil || err != nil {
		return err
	}
	input, _, _ := r.tables.Lookup(r.ctx, inputName) // stage has put it there
	return r.change(func(w connectors.Writer) error { return w.Drop(r.ctx, input) })
}

// ownColumns are those that a mode keeps beside the query's. The first tells the rows of one key apart.
func (r *run) ownColumns(moment types.OID) []catalog.Column {
	return map[string][]catalog.Column{
		"scd2":     {{Name: "valid_from", Type: moment.Type(), NotNull: true}, {Name: "valid_to", Type: moment.Type()}},
		"snapshot": {{Name: "snapshot_date", Type: types.Date.Type(), NotNull: true}},
	}[r.Mode]
}

func placeOf(columns []catalog.Column, name string) int {
	return slices.IndexFunc(columns, func(c catalog.Column) bool { return c.Name == name })
}

func (r *run) isKey(column string) bool { return slices.Contains(r.Key, catalog.Ident(column)) }

func (r *run) queryColumns() (columns []catalog.Column, err error) {
	query, _, err := r.bind(r.query)
	if err != nil {
		return nil, err
	}
	r.staysInTarget = slices.Equal(plan.HomeOf(query.Root).Sources, []string{r.source.Name})
	for _, o := range query.Outputs {
		if placeOf(slices.Concat(columns, r.ownColumns(0)), o.Name) >= 0 {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "load %s would write column %q twice", r.name, o.Name)
		}
		columns, r.given = append(columns, catalog.Column{Name: o.Name, Type: o.Column.Typ, NotNull: r.isKey(o.Name)}), append(r.given, o.Column.Typ)
	}
	for _, name := range append(slices.Clip(r.Key), r.Watermark) {
		if name != "" && placeOf(columns, string(name)) < 0 {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the query of load %s has no column %q", r.name, name)
		}
	}
	return columns, nil
}

func (r *run) openTarget() error {
	wanted, err := r.queryColumns()
	if err != nil {
		return err
	}
	target, err := r.find(r.Into)
	if target == nil && err == nil {
		target, err = r.createTarget(wanted)
	}
	if err != nil {
		return err
	}
	var key []int
	for i, c := range slices.Concat(wanted, r.ownColumns(0)) {
		place := placeOf(target.Columns, c.Name)
		if place < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, "%s has no column %q, which load %s writes", r.Into, c.Name, r.name)
		} else if i < len(wanted) {
			r.columns = append(r.columns, target.Columns[place])
		}
		if r.isKey(c.Name) || i == len(wanted) {
			key = append(key, place)
		}
	}
	// The load keeps its key unique, by which a source without a key of its own can then be told what to change.
	if target.PrimaryKey == nil && target.Stored == nil && r.Key != nil {
		keyed := *target
		keyed.PrimaryKey = key
		r.tables = r.tables.With(&keyed)
	}
	if r.shared != nil {
		return nil
	}
	return r.share(r.columns)
}

func (r *run) createTarget(wanted []catalog.Column) (*catalog.Table, error) {
	if err := r.share(wanted); err != nil {
		return nil, err
	}
	r.mark = types.Null
	target, err := r.create(r.Into, slices.Concat(wanted, r.ownColumns(types.Timestamptz)))
	// A server without that type has its moments in UTC.
	if r.Mode == "scd2" && sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		return r.create(r.Into, slices.Concat(wanted, r.ownColumns(types.Timestamp)))
	}
	return target, err
}

type noRows struct{}

func (noRows) Next(*types.Batch) error { return io.EOF }
func (noRows) Close() error            { return nil }

// stage gives the query's rows the target's types, so that a value which the target rounds is no change in the next run.
func (r *run) stage() error {
	r.report("reading")
	input, err := r.input()
	if err != nil {
		return err
	}
	input.Name, input.Source = inputName, r.source.Name
	newRows, args, err := r.pastMark()
	if err != nil {
		return err
	}
	passed := 0
	r.onRows = func(rows int) {
		passed += rows
		r.report("reading: %d rows", passed)
	}
	r.tables = r.tables.With(input)
	if query := "SELECT * FROM (" + r.query + "\n) AS q" + newRows; r.shared != nil {
		err = r.fillShared(query, args)
	} else {
		err = r.write(&r.counts.Read, "INSERT INTO pgweave.input "+query, args...)
	}
	r.onRows, input.Rows = nil, float64(r.counts.Read)
	r.report("comparing %d rows with %s", r.counts.Read, r.Into)
	return err
}

// input gives the empty staging table: the shared one, or else a temporary one that it makes.
func (r *run) input() (*catalog.Table, error) {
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
	return input, r.change(func(w connectors.Writer) error { return w.Ship(r.ctx, input, noRows{}) })
}

func (r *run) markName() types.Value {
	return types.NewStr(r.Into.String() + "." + string(r.Watermark))
}

// pastMark gives the WHERE that leaves out what is loaded. With a key, the rows that tie with the mark are read again.
func (r *run) pastMark() (where string, args []argument, err error) {
	if r.Watermark == "" {
		return "", nil, nil
	}
	place := placeOf(r.columns, string(r.Watermark))
	given, stored := r.given[place], r.columns[place].Type
	if isAlike := given.OID == stored.OID && stored.Mod() < 0 || given.OID.IsInteger() && stored.OID.IsInteger(); given != stored && !isAlike {
		return "", nil, sqlerr.New(sqlerr.DatatypeMismatch, "the watermark of load %s must have the same type in its query as in %s", r.name, r.Into).
			WithHint("Cast it in the query.")
	}
	if r.mark.IsNull() || r.markOf != r.markName() {
		r.mark = types.Null
		return "", nil, nil
	}
	mark, err := types.Parse(stored, r.mark.Str(), &types.Settings{})
	op := map[bool]string{true: ">=", false: ">"}[r.Key != nil]
	return fmt.Sprintf(" WHERE %[1]s %[2]s $1 OR %[1]s IS NULL", sqlgen.QuoteName(string(r.Watermark)), op), []argument{{stored.OID.Type(), mark}}, err
}

func (r *run) raiseMark() error {
	if r.Watermark == "" {
		return nil
	}
	row, err := r.row(fmt.Sprintf("SELECT max(%[1]s), count(*) - count(%[1]s) FROM pgweave.input", sqlgen.QuoteName(string(r.Watermark))))
	switch {
	case err != nil:
		return err
	case row[1].Int() > 0 && r.Key == nil:
		return sqlerr.New(sqlerr.NullValueNotAllowed, "the query of load %s has a row whose watermark is NULL", r.name).
			WithHint(`Leave such rows out, or give the load a "key".`)
	case !row[0].IsNull():
		r.markOf, r.mark = r.markName(), types.NewStr(types.Format(row[0].Type, row[0].Value, &types.Settings{}))
	}
	return nil
}

func (r *run) checkKeys() error {
	if r.Key == nil {
		return nil
	}
	key := r.list(r.isKey, "{c}", ", ")
	row, err := r.row("SELECT " + key + " FROM pgweave.input GROUP BY " + key + " HAVING count(*) > 1 OR " + r.list(r.isKey, "{c} IS NULL", " OR ") + " LIMIT 1")
	if err != nil {
		return err
	} else if row == nil {
		// From here on a source may rely on the key.
		input, _, _ := r.tables.Lookup(r.ctx, inputName)
		for _, name := range r.Key {
			input.PrimaryKey = append(input.PrimaryKey, placeOf(r.columns, string(name)))
		}
		return nil
	}
	failure, shown := sqlerr.New(sqlerr.CardinalityViolation, "the query of load %s gives a key twice", r.name), make([]string, len(row))
	for i, v := range row {
		if shown[i] = "null"; v.IsNull() {
			failure = sqlerr.New(sqlerr.NotNullViolation, "the query of load %s gives a key with a NULL in it", r.name)
		} else {
			shown[i] = types.Format(v.Type, v.Value, &types.Settings{})
		}
	}
	failure.Message += fmt.Sprintf(": (%s)=(%s)", strings.ReplaceAll(key, `"`, ""), strings.Join(shown, ", "))
	return failure
}
