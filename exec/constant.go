package exec

import (
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

func constantRowCount(n plan.Node) float64 {
	const setFunctionRows = 1000
	if values, ok := n.(*plan.Values); ok {
		return float64(len(values.Rows))
	}
	return setFunctionRows
}

// constantRows streams some columns of a node for which plan.IsConstant holds.
func (r *execution) constantRows(b plan.Branch) *Result {
	outputs, outputTypes := plan.Outputs(b.Node), sqlgen.InputTypes(b.Node)
	result := &Result{}
	var places []int
	for _, c := range b.Columns {
		place := slices.Index(outputs, c)
		places, result.Types = append(places, place), append(result.Types, outputTypes[place])
	}
	result.Rows = r.generatedRows(places, func(emit func(row ...types.Value) error) error { return r.generate(b.Node, emit) })
	return result
}

// generatedRows streams some places of the rows that a function emits.
func (r *execution) generatedRows(places []int, generate func(emit func(row ...types.Value) error) error) types.Rows {
	rows := &generated{places: places}
	// The generator runs until a batch is full, and goes on from there at the next call.
	rows.resume, rows.stop = iter.Pull(func(yield func(error) bool) {
		err := generate(func(row ...types.Value) error {
			for i, place := range rows.places {
				rows.batch.Columns[i].Append(row[place])
			}
			rows.batch.Len++
			if rows.batch.Full() && !yield(r.ctx.Err()) {
				return io.ErrClosedPipe
			}
			return nil
		})
		if !errors.Is(err, io.ErrClosedPipe) {
			yield(err)
		}
	})
	return rows
}

func (r *execution) generate(n plan.Node, emit func(row ...types.Value) error) error {
	constants := func(exprs []plan.Expr) []types.Value {
		return lists.Map(exprs, func(e plan.Expr) types.Value { return e.(*plan.Const).Value })
	}
	if values, ok := n.(*plan.Values); ok {
		for _, row := range values.Rows {
			if err := emit(constants(row)...); err != nil {
				return err
			}
		}
		return nil
	}
	call := n.(*plan.Expand).Calls[0].Call
	var numbered []types.Value
	var ordinality int64
	return call.Func.EachRow(call.Site(r.Env), constants(call.Args), func(row ...types.Value) error {
		ordinality++
		numbered = append(append(numbered[:0], row...), types.NewInt(ordinality))
		return emit(numbered...)
	})
}

type generated struct {
	places []int
	batch  *types.Batch
	resume func() (error, bool)
	stop   func()
}

func (g *generated) Next(b *types.Batch) error {
	b.Reset()
	g.batch = b
	if err, _ := g.resume(); err != nil || b.Len > 0 {
		return err
	}
	return io.EOF
}

func (g *generated) Close() error {
	g.stop()
	return nil
}
