package doctor

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// uncanceled is the context in which trials are written. They are small, and a cancel must not pass for a dialect's refusal,
// which would leave a construct untried.
var uncanceled = context.Background()

type row = []types.Value

// A sample is rows for a probe to read, numbered from 0 by id.
type sample struct {
	node    plan.Node
	id      *plan.Column
	columns []plan.Expr
}

// literalSample makes VALUES.
func (e *examination) literalSample(oids []types.OID, rows []row) sample {
	values := &plan.Values{Columns: []*plan.Column{e.columns.New("id", types.Int4.Type())}}
	for _, oid := range oids {
		values.Columns = append(values.Columns, e.columns.New("x", typeOf(oid)))
	}
	for id, r := range rows {
		exprs := []plan.Expr{plan.Int(types.Int4, int64(id))}
		for i, v := range r {
			exprs = append(exprs, &plan.Const{Value: v, Typ: typeOf(oids[i])})
		}
		values.Rows = append(values.Rows, exprs)
	}
	return sample{node: values, id: values.Columns[0], columns: plan.Exprs(values.Columns[1:])}
}

// storedSample has the server describe the rows as it would a table's, so that rules see native types and collations.
// It takes at least two rows, and falls back on VALUES.
func (e *examination) storedSample(oids []types.OID, rows []row) sample {
	literal := e.literalSample(oids, rows)
	columns := plan.Outputs(literal.node)
	written, err := sqlgen.WriteTable(uncanceled, e.dialect, &e.env.Settings, literal.node, columns)
	if err != nil || e.err != nil {
		return literal
	}
	described, isKnown := e.described[written.SQL]
	if reader, ok := e.sampleReader(); ok {
		for i, c := range columns {
			described = append(described, reader.SampleColumn("c"+strconv.Itoa(i), c.Typ))
		}
	} else if !isKnown && e.batch.defersSample(written.SQL, literal) {
		return literal
	} else if !isKnown {
		described, err = e.conn.Describe(e.ctx, written.SQL)
		e.stops(err)
		e.described[written.SQL] = described
	}
	if !slices.EqualFunc(described, columns, func(theirs catalog.Column, ours *plan.Column) bool {
		_, scale, _ := theirs.Type.Digits()
		_, ourScale, _ := ours.Typ.Digits()
		return theirs.Type.OID == ours.Typ.OID && scale == ourScale || theirs.Type.OID == types.Varchar && ours.Typ.OID.IsText()
	}) {
		return literal
	}
	for i, c := range columns {
		if length, _ := described[i].Type.Length(); c.Typ.OID == types.Bpchar {
			described[i].Type = c.Typ // its values are padded already
		} else if length > longestSample {
			// A dialect may write a rule only for text that is known to be short.
			described[i].Type = types.Varchar.WithLength(longestSample)
		}
	}
	scan := e.scan(&catalog.Table{SQL: written.SQL, Columns: described})
	stored := sample{node: scan, id: scan.Columns[0], columns: plan.Exprs(scan.Columns[1:])}
	for i, c := range stored.columns {
		if c.Type().OID == types.Varchar {
			stored.columns[i] = plan.Cast(c, types.Text.Type())
		}
	}
	return stored
}

// sampleReader gives false outside a proof.
func (e *examination) sampleReader() (connectors.SampleReader, bool) {
	reader, ok := e.conn.(connectors.SampleReader)
	return reader, ok && e.batch != nil
}

// held keeps the values that the dialect can write.
func (e *examination) held(oid types.OID, values []types.Value) []types.Value {
	return slices.DeleteFunc(values, func(v types.Value) bool {
		s := e.literalSample([]types.OID{oid}, []row{{v}})
		return !e.writes(s.node, plan.Outputs(s.node)...)
	})
}

func (e *examination) writes(n plan.Node, columns ...*plan.Column) bool {
	_, err := sqlgen.Write(uncanceled, e.dialect, &e.env.Settings, n, columns)
	return err == nil
}

func (e *examination) remote(n plan.Node, columns []*plan.Column) (rows []row, sql string, err error) {
	written, err := sqlgen.Write(uncanceled, e.dialect, &e.env.Settings, n, columns)
	if err != nil || e.err != nil {
		return nil, "", errors.Join(err, e.err)
	}
	query := e.conn.Query
	if reader, ok := e.sampleReader(); ok {
		query = reader.QuerySample
	}
	stream, err := query(e.ctx, written.SQL, written.Types)
	if err == nil {
		rows, err = types.Collect(stream, written.Types)
	}
	e.stops(err)
	return rows, written.SQL, err
}

// A question is a plan over a sample. Unless it is ordered, its first output numbers its rows, from 0 to less than ids.
type question struct {
	node                     plan.Node
	outputs                  []*plan.Column
	ids                      int
	isOrdered, isMeantToFail bool
	// mayBeRefused is set where an error is no fault, since a query that meets it is planned again.
	mayBeRefused bool
}

// inOrder sorts the rows that answer a question by their numbers.
func (q question) inOrder(rows []row) []row {
	if !q.isOrdered {
		slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a[0].Int(), b[0].Int()) })
	}
	return rows
}

// ask gives the server's answer. It gives no SQL if the dialect refuses, or if the question is put off for a batch.
func (e *examination) ask(about sqlgen.Construct, q question) (answers []row, sql string, err error) {
	written, err := sqlgen.Write(uncanceled, e.dialect, &e.env.Settings, q.node, q.outputs)
	if err != nil {
		return nil, "", err
	}
	e.sampled[about] = true
	if e.batch.defersQuestion(written.SQL, q) {
		return nil, "", nil
	}
	e.tried[about.Name] = true
	answers, isAnswered := e.batch.answerTo(written.SQL)
	if !isAnswered && !e.batch.hasFailed(written.SQL) {
		answers, _, err = e.remote(q.node, q.outputs)
	}
	return q.inOrder(answers), written.SQL, err
}

func (e *examination) local(n plan.Node, columns []*plan.Column) ([]row, error) {
	query := plan.QueryOf(plan.Branch{Node: n, Columns: columns}, e.columns)
	result, err := e.executor.Run(e.ctx, exec.Request{Query: query, Snapshot: e.snapshot, Env: e.env, Transaction: exec.NewTransaction(false)})
	if err != nil {
		return nil, err
	}
	return types.Collect(result, result.Types)
}

// agree lets floats differ by rounding, which depends on a server's mathematics library and its order of adding.
func agree(t types.Type, a, b types.Value) bool {
	if a == b || !t.OID.IsFloat() || a.IsNull() || b.IsNull() {
		return a == b
	}
	x, y := a.Float(), b.Float()
	tolerance := map[types.OID]float64{types.Float4: 1e-6, types.Float8: 1e-12}[t.OID]
	return math.IsNaN(x) && math.IsNaN(y) || x != y && math.Abs(x-y) <= tolerance*max(1, math.Abs(y))
}

func show(t types.Type, v types.Value) string {
	return plan.Describe(&plan.Const{Value: v, Typ: t})
}

func showRow(columns []*plan.Column, r row) string {
	cells := make([]string, len(r))
	for i, v := range r {
		cells[i] = show(columns[i].Typ, v)
	}
	return "(" + strings.Join(cells, ", ") + ")"
}

func (e *examination) showError(err error) string {
	return "an error: " + e.source.WrapError(err).Error()
}
