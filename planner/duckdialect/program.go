package duckdialect

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pgweave/pgweave/engine"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// A program collects the Go functions and the inputs that an engine statement uses, while its SQL is written.
type program struct {
	env       *fn.Env
	statement engine.Statement
	leaves    []plan.Node
	// mostParts is what admits allows.
	mostParts int
	// distinctCalls counts the aggregates with DISTINCT that have been written.
	distinctCalls int
	// once has an entry for each leaf, and is set for those that are read once, as a stream.
	once []bool
	// stored has the CTEs that hold the inputs which may be scanned more than once.
	stored []string
	// columns counts those that newColumn has made.
	columns plan.ColumnID
	// formulas has the calls that computeShort has written.
	formulas map[*call]*formula
}

// newColumn makes a column whose ID is above that of any column of a plan, and below those that sqlgen makes.
func (p *program) newColumn(t types.Type) *plan.Column {
	const first = 1 << 23
	p.columns++
	return &plan.Column{ID: first + p.columns, Typ: t}
}

// Compile writes the engine's statement for a placed plan. leaves has the Remote or constant node for each of the statement's
// Inputs. Only the Columns of those Inputs are filled in; the caller supplies their rows.
func Compile(env *fn.Env, root plan.Node, columns []*plan.Column) (statement *engine.Statement, leaves []plan.Node, err error) {
	whole, unguarded := plan.Branch{Node: root, Columns: columns}, duck{&program{}}.loadOf(root)
	if unguarded.longestRun > shortRun {
		whole.Node = inStages(env.Context, whole)
	}
	p, written, err := writeSmall(env, whole, unguarded, false)
	// Whether DuckDB can take a RANGE frame depends on whether a numeric has a fixed scale, which is known only once the SQL
	// is written. So try DuckDB's frames first, and Go's if that fails.
	if err != nil && hasRangeOffset(root) {
		p, written, err = writeSmall(env, whole, unguarded, true)
	}
	if errors.Is(err, sqlgen.ErrTooLong) {
		return nil, nil, tooComplex("more than %d columns and operators", mostEngineParts)
	}
	if refusal, ok := errors.AsType[*sqlgen.Refusal](err); ok {
		return nil, nil, sqlerr.Unsupported("%s", refusal.Construct)
	} else if err != nil {
		return nil, nil, err
	}
	p.statement.SQL, p.statement.Columns = written.WithCTEs(p.stored), written.Types
	p.statement.Parallel = mayRunInParallel(root)
	return &p.statement, p.leaves, nil
}

// writeSmall computes ever smaller expressions in Go, until DuckDB can plan what is left.
func writeSmall(env *fn.Env, root plan.Branch, unguarded load, framesInGo bool) (*program, sqlgen.Select, error) {
	// Where guards multiply an expression, Go computes it about as fast.
	most := min(mostParts, mostParts/10+4*unguarded.parts)
	p := &program{env: env, mostParts: most}
	written, err := p.write(root.Node, root.Columns, framesInGo)
	for _, try := range []struct{ ofExpression, ofStatement int }{{1000, most}, {50, most}, {2, mostEngineParts}} {
		if !errors.Is(err, sqlgen.ErrTooLong) {
			break
		}
		p = &program{env: env, mostParts: try.ofStatement}
		written, err = p.write(plan.Rewrite(root.Node, condenser{p, try.ofExpression}.node), root.Columns, framesInGo)
	}
	return p, written, err
}

func (p *program) write(root plan.Node, columns []*plan.Column, framesInGo bool) (sqlgen.Select, error) {
	p.statement.Memory = p.env.Memory
	d := duck{p}.dialect()
	d.Admits = p.admits
	d.Input, d.Fallback, d.Lists = p.input, p.fallback, &sqlgen.Lists{Collect: p.collect, Field: p.field}
	d.Literal = p.literal
	d.Has |= sqlgen.VariableFrames
	d.DefersConstantErrors = true // see alwaysFails
	if framesInGo {
		root = plan.Rewrite(root, p.rangesAsGroups)
	}
	for _, rule := range p.rewrites() {
		root = plan.Rewrite(root, rule)
	}
	return sqlgen.Write(p.env.Context, d, &p.env.Settings, root, columns)
}

func (p *program) input(n plan.Node, columns []types.Type, repeated bool) string {
	place := slices.Index(p.leaves, n)
	if place < 0 || !repeated || p.once[place] {
		place = len(p.leaves)
		p.leaves, p.statement.Inputs = append(p.leaves, n), append(p.statement.Inputs, engine.Input{Columns: columns})
		p.once = append(p.once, !repeated)
		if !repeated {
			return engine.InputSQL(place)
		}
		p.stored = append(p.stored, fmt.Sprintf("i%d AS MATERIALIZED (SELECT * FROM %s)", place, engine.InputSQL(place)))
	}
	return fmt.Sprintf("i%d", place)
}

// varying gives a Scalar that takes the operands that are not constants, and has the others in its Template. It also gives the SQL of
// the former.
func varying(operands []operand) (s engine.Scalar, sql []string) {
	s.Template = make([]types.Value, len(operands))
	for i, o := range operands {
		if o.Const != nil {
			s.Template[i] = *o.Const
		} else {
			sql, s.Args, s.Places = append(sql, o.SQL), append(s.Args, o.Type), append(s.Places, i)
		}
	}
	return s, sql
}

// scalar returns an operand that calls eval in Go. eval is also called for NULL arguments.
func (p *program) scalar(operands []operand, result types.Type, volatile bool, eval func([]types.Value) (types.Value, error)) operand {
	s, sql := varying(operands)
	s.Result, s.Volatile, s.Eval = result, volatile, eval
	return p.callOf(s, sql...)
}

func (p *program) callOf(s engine.Scalar, args ...string) operand {
	p.statement.Scalars = append(p.statement.Scalars, s)
	return operand{SQL: engine.ScalarSQL(len(p.statement.Scalars)-1, s, args), Type: s.Result}
}

// literal keeps a long constant in Go. As SQL it would be copied many times, by a parser that cannot be interrupted.
func (p *program) literal(o operand) (string, bool) {
	const longestWritten = 256 << 10
	if len(o.Const.Str()) <= longestWritten {
		return literal(o)
	}
	return p.scalar(nil, o.Type, false, func([]types.Value) (types.Value, error) { return *o.Const, nil }).SQL, true
}

func (p *program) site(c *call) *fn.Call {
	return &fn.Call{Env: p.env, Args: c.Declared, Result: c.Target}
}

func (p *program) fallback(c *call) (operand, bool) {
	f, site := c.Func, p.site(c)
	switch {
	case f.Aggregate != nil:
		return p.aggregate(c, site), true
	case f.Eval != nil:
		if o, ok := p.computeShort(c, site); ok {
			return o, true
		}
		eval := func(values []types.Value) (types.Value, error) { return f.Apply(site, values) }
		return p.scalar(c.Args, c.Result, f.Volatility == builtin.Volatile || alwaysFails(c.Args, eval), eval), true
	}
	return operand{}, false
}

// alwaysFails reports whether a call has only constant arguments and fails on them. It must then be declared volatile, or
// DuckDB would evaluate it, and raise its error, even if no row reaches it.
func alwaysFails(operands []operand, eval func([]types.Value) (types.Value, error)) bool {
	s, sql := varying(operands)
	if len(sql) > 0 {
		return false
	}
	_, err := eval(s.Template)
	return err != nil
}

// key gives bytes that sort and compare as the operand's values do.
func (p *program) key(o operand) operand {
	if o.Const != nil && !o.IsNull() {
		return operand{SQL: blob(types.AppendKey(nil, o.Type, *o.Const)), Type: types.Bytea.Type()}
	}
	until := &types.Settings{Until: p.env.Context}
	return p.scalar([]operand{o}, types.Bytea.Type(), false, func(values []types.Value) (types.Value, error) {
		if values[0].IsNull() {
			return types.Null, nil
		}
		if err := p.makeRoomForKey(o.Type, values[0]); err != nil {
			return types.Null, err
		}
		b := types.NewBuffer()
		b.Bytes = until.AppendKey(b.Bytes, o.Type, values[0])
		return types.NewStr(b.Finish()), until.Stopped()
	})
}

// makeRoomForKey allows for a value that is made of short numbers, each of which takes several times its bytes in a key.
func (p *program) makeRoomForKey(t types.Type, v types.Value) error {
	const growth = 6
	bytes := fn.Copies * len(v.Str())
	if bytes > fn.Uncounted/growth && !t.OID.IsText() && t.OID != types.Bytea {
		bytes *= growth
	}
	return p.env.Borrow(bytes)
}

func checkNthPosition(values []types.Value) (types.Value, error) {
	if !values[0].IsNull() && values[0].Int() <= 0 {
		return types.Null, sqlerr.New(sqlerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
	}
	return values[0], nil
}

// maxListRows bounds what a set-returning function yields for one row of its input, since that is held at once.
const maxListRows = 10_000_000

func (p *program) collect(c *call) string {
	f, site := c.Func, p.site(c)
	return p.scalar(c.Args, engine.List, f.Volatility == builtin.Volatile, func(values []types.Value) (types.Value, error) {
		var rows types.ArrayBuilder
		err := f.EachRow(site, values, func(row ...types.Value) error {
			if rows.AppendRow(row); rows.Len() > maxListRows {
				return sqlerr.New(sqlerr.ProgramLimitExceeded, "%s returns more than %d rows for one row of its input", f.Name, maxListRows)
			}
			return site.MakeRoom(rows.Size())
		})
		if err != nil {
			return types.Null, err
		}
		return rows.List(), nil
	}).SQL
}

func (p *program) field(element string, place int, t types.Type) operand {
	return p.scalar([]operand{{SQL: element, Type: types.Bytea.Type()}}, t, false, func(values []types.Value) (types.Value, error) {
		if values[0].IsNull() {
			return types.Null, nil
		}
		return types.UnpackAt(values[0].Str(), place), nil
	})
}

func pack(row []types.Value) types.Value {
	return types.NewStr(string(types.AppendPacked(make([]byte, 0, 64), row...)))
}
