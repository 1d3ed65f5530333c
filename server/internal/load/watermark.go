package load

import (
	"fmt"
	"slices"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// A watermark only says where to look first. A run reads the rows past the mark, which is the greatest watermark loaded so far.
// But a row may commit after one with a greater watermark, or be backdated by any amount, so the run also checks all the rows
// up to the mark (verify.go).

// A startMode says from where a run reads, and why.
type startMode uint8

const (
	// fromMark goes on from the last success.
	fromMark startMode = iota
	// firstRun reads all the rows, since the load has never succeeded.
	firstRun
	// lostRows reads all the rows, since the target has lost some or the mark cannot be used.
	lostRows
	// redefined reads all the rows, for a target that another query, key or watermark has filled.
	redefined
)

// An incrementalRun is a run of a load that has a watermark.
type incrementalRun struct {
	*loadRun
	marks
	// stored is what marksTable has.
	stored marks
	start  startMode
	// column is the watermark's, quoted, and columnType its type in the target.
	column     string
	columnType types.Type
	// isShared is set where another load has the same target.
	isShared bool
	// stable names the columns that do not change from run to run by themselves.
	stable []string
	// identity names the columns by which a row is found in the target, the watermark among them.
	// Without hasKey those are all the stable ones, and an updated row looks like a new one.
	identity []string
	hasKey   bool
	// lowestAdded is the lowest watermark of the rows that the run adds, or NULL.
	lowestAdded types.Value
	// suspects are the spans up to the mark that the run reads.
	suspects []comparison
}

func (r *loadRun) appendIncrement() error {
	inc := &incrementalRun{loadRun: r, column: sqlgen.QuoteName(string(r.Watermark)), columnType: r.columns[indexOf(r.columns, string(r.Watermark))].Type}
	for _, other := range r.loads.jobs {
		inc.isShared = inc.isShared || other.name != r.name && other.Into == r.Into
	}
	return inOrder(
		inc.resume, inc.chooseIdentity, inc.refusePurge,
		inc.read, r.checkKeys, inc.recheckSentinel, inc.add,
		inc.noteSurpluses, inc.noteOldest, inc.advance,
	)
}

func textOf(a typedValue) types.Value {
	if a.IsNull() {
		return types.Null
	}
	return types.NewStr(types.Format(a.Type, a.Value, &types.Settings{}))
}

// watermarkIs gives a SQL condition that compares the watermark column with a value that is held as text.
func (inc *incrementalRun) watermarkIs(op string, mark types.Value) string {
	return inc.column + " " + op + " " + sqlgen.QuoteText(mark.Str())
}

// extreme gives the SQL for min or max of watermarks. PostgreSQL 17 has neither for bytea, which a rowversion is.
func (inc *incrementalRun) extreme(aggregate, watermark string) string {
	if inc.columnType.OID == types.Bytea {
		return fmt.Sprintf("decode(%s(encode(%s, 'hex')), 'hex')", aggregate, watermark)
	}
	return aggregate + "(" + watermark + ")"
}

// extremeWhere is extreme over the rows that pass a test.
func (inc *incrementalRun) extremeWhere(aggregate, test string) string {
	return inc.extreme(aggregate, "CASE WHEN "+test+" THEN "+inc.column+" END")
}

func (inc *incrementalRun) parse(mark types.Value) (types.Value, error) {
	return types.Parse(inc.columnType, mark.Str(), &types.Settings{})
}

// less orders two watermarks. It is false for one that cannot be read, and for a type that is not Ordered.
func (inc *incrementalRun) less(a, b types.Value) bool {
	x, errX := inc.parse(a)
	y, errY := inc.parse(b)
	return errX == nil && errY == nil && inc.columnType.OID.Ordered() && types.Compare(inc.columnType, x, y) < 0
}

// present is the greatest watermark that is not in the future, for a date or a timestamp.
func (inc *incrementalRun) present() types.Value {
	return types.NewStr(inc.time.UTC().Format("2006-01-02 15:04:05.999999-07"))
}

// notFuture gives a SQL condition that the watermark is not in the future.
func (inc *incrementalRun) notFuture() string {
	if !inc.columnType.OID.IsCalendar() {
		return "true"
	}
	return inc.watermarkIs("<=", inc.present())
}

// resume decides whether the mark still counts, and forgets it if not.
func (inc *incrementalRun) resume() (err error) {
	if inc.stored, err = inc.readMarks(); err != nil {
		return err
	}
	definition := inc.definitionOf(inc.bound, inc.target, inc.tables)
	markOf := types.NewStr(inc.Into.String() + "." + string(inc.Watermark))
	inc.marks = inc.stored
	if inc.last.format == 1 && inc.last.markOf == markOf {
		inc.marks = marksOfFormat1(inc.last.mark, definition)
	}
	inc.markOf, inc.mark = markOf, inc.last.mark
	_, unreadable := inc.parse(inc.mark)
	switch {
	case inc.last.success.IsZero():
		inc.start = firstRun
	case inc.definition != definition:
		inc.start = redefined
	// Format 1 let a time in the future become the mark.
	case inc.mark.IsNull() || unreadable != nil || inc.columnType.OID.IsCalendar() && inc.less(inc.present(), inc.mark):
		inc.start = lostRows
	default:
		if holds, err := inc.holdsSentinel(); holds || err != nil {
			return err
		}
		inc.start = lostRows
	}
	if inc.start != firstRun && !inc.mark.IsNull() {
		inc.loads.Log.Info("a load starts over, since its query or its target has changed", "load", inc.name)
	}
	inc.mark, inc.marks = types.Null, marks{definition: definition}
	return nil
}

// chooseIdentity chooses the columns by which rows are found in the target.
func (inc *incrementalRun) chooseIdentity() error {
	changing := changingColumns(inc.bound)
	for _, o := range inc.bound.Outputs {
		if !changing[o.Column] || o.Name == string(inc.Watermark) {
			inc.stable = append(inc.stable, o.Name)
		}
	}
	var key []string
	for _, name := range inc.Key {
		key = append(key, string(name))
	}
	// A source's key says nothing of the rows that others have put into the target.
	if key == nil && !inc.isShared && inc.start != firstRun {
		key = impliedKey(inc.bound)
	}
	inc.hasKey = key != nil && !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(inc.stable, name) })
	inc.identity = inc.stable
	if inc.hasKey {
		inc.identity = slices.Concat(key, []string{string(inc.Watermark)})
	}
	if inc.start != redefined {
		return nil
	}
	// The rows of the former query have NULL in a column that it lacked, and would all be added again.
	if inc.Key == nil {
		key = append(key, string(inc.Watermark))
	}
	row, err := inc.row("SELECT 1 FROM " + quoted(inc.Into) + " WHERE " + inc.forColumns(among(key), "{c} IS NULL", " OR ") + " LIMIT 1")
	if row == nil || err != nil {
		return err
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "load %s has changed, and cannot tell which rows %s lacks, since some there have a NULL in (%s)",
		inc.name, inc.Into, inc.forColumns(among(key), "{c}", ", ")).WithHint("Fill in those values, or empty the target to load it anew.")
}

func among(names []string) func(column string) bool {
	return func(column string) bool { return slices.Contains(names, column) }
}

// read stages the rows that the target may lack.
func (inc *incrementalRun) read() error {
	if inc.start != fromMark {
		return inc.stage("true")
	}
	test := inc.watermarkIs(">", inc.mark) + " OR " + inc.column + " IS NULL"
	switch {
	case inc.Lookback > 0:
		if err := inc.findSuspects(); err != nil {
			return err
		} else if inc.suspects != nil {
			test += " OR " + inc.within(spansOf(inc.suspects))
		}
	case inc.Key != nil:
		test += " OR " + inc.watermarkIs("=", inc.mark)
	}
	return inc.stage(test)
}

func (inc *incrementalRun) add() error {
	if inc.Key == nil || !inc.hasKey {
		return inc.addWithoutKey()
	}
	if inc.counts.Read > 0 {
		if err := inc.lockTarget(); err != nil {
			return err
		}
	}
	return inc.addWhere(inc.lacksKey(wholeTarget))
}

// addWhere adds the rows s of the input that pass a test.
func (inc *incrementalRun) addWhere(test string) error {
	row, err := inc.row("SELECT " + inc.extreme("min", inc.column) + ", count(*) FROM pgweave.input s WHERE " + test)
	if err != nil || row[1].Int() == 0 {
		return err
	}
	inc.noteAdded(textOf(row[0]))
	return inc.insert(wholeTarget, "pgweave.input s", test)
}

func (inc *incrementalRun) noteAdded(mark types.Value) {
	if inc.columnType.OID.Ordered() && !mark.IsNull() && (inc.lowestAdded.IsNull() || inc.less(mark, inc.lowestAdded)) {
		inc.lowestAdded = mark
	}
}

// advance raises the mark, and stores what the next run needs.
func (inc *incrementalRun) advance() error {
	raises := inc.notFuture()
	if !inc.mark.IsNull() {
		raises += " AND " + inc.watermarkIs(">", inc.mark)
	}
	row, err := inc.row("SELECT " + inc.extremeWhere("max", raises) + ", " + inc.extremeWhere("min", "NOT "+inc.notFuture()) + " FROM pgweave.input")
	if err != nil {
		return err
	}
	inc.future = textOf(row[1])
	if !row[0].IsNull() {
		inc.mark = textOf(row[0])
	}
	if err := inc.chooseSentinel(); err != nil || slices.Equal(inc.rowsToStore(), inc.stored.rowsToStore()) {
		return err
	}
	return inc.writeMarks(inc.rowsToStore())
}
