package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/timefn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

const (
	mostRows      = 400
	mostConstants = 40
	// mostProofRows is lower, because a statement waits, and servers are slow to plan a long UNION ALL of constants.
	mostProofRows = 60
	// mostColumns is how many calls share a statement.
	mostColumns = 20

	comparisons = "= <> < <= > >="
)

// A probe is one rule over arguments of certain types.
type probe struct {
	construct sqlgen.Construct
	args      []types.OID
	// texts has each argument's samples.
	texts []string
	build func(args []plan.Expr) plan.Expr
}

func callOf(f *builtin.Func, result types.Type) func([]plan.Expr) plan.Expr {
	return func(args []plan.Expr) plan.Expr { return &plan.Call{Func: f, Args: args, Typ: result} }
}

func newProbe(f *builtin.Func, result types.Type, args ...types.OID) probe {
	p := probe{args: args, build: callOf(f, result)}
	var declared []types.Type
	for _, oid := range args {
		p.texts, declared = append(p.texts, samples[oid]), append(declared, oid.Type())
	}
	p.construct = sqlgen.ConstructOf(f, declared, result)
	return p
}

func (e *examination) tryScalars() {
	for _, p := range e.probes() {
		e.try(p)
	}
}

// probes covers the comparisons and forms too, which a dialect gets without a rule of its own.
func (e *examination) probes() []probe {
	names := slices.Concat(strings.Fields(comparisons), slices.Sorted(maps.Keys(e.dialect.Rules)))
	var probes []probe
	for i, name := range names {
		if slices.Index(names, name) == i {
			probes = append(probes, functionProbes(name)...)
		}
	}
	return slices.Concat(probes, formProbes(), pairProbes(), elapsedProbes(), digestProbes())
}

func functionProbes(name string) (probes []probe) {
	for _, f := range builtin.Overloads(name) {
		args := slices.Clone(f.Args)
		for i, oid := range args {
			if oid == types.AnyNonArray {
				args[i] = types.Int4
			}
		}
		if len(args) == 1 && f.Variadic == types.Any {
			args = []types.OID{types.Text, types.Text}
			probes = append(probes, variadicProbes(f)...)
		}
		isUnsampled := func(oid types.OID) bool { return samples[oid] == "" }
		if f.Eval == nil || f.Volatility == builtin.Volatile || len(args) == 0 || !f.Result.Supported() || slices.ContainsFunc(args, isUnsampled) {
			continue
		}
		p := newProbe(f, f.Result.Type(), args...)
		for i, oid := range args {
			switch {
			case oid.IsInteger() && !slices.Contains(takesAnyInteger, name):
				p.texts[i] = smallIntegers
			case oid == types.Numeric && f.Kind != builtin.Operator || name == "^":
				// As an exponent or a count, the greatest would take long.
				p.texts[i] = strings.TrimSuffix(p.texts[i], "|99999.995")
			case oid == types.Text && keywords[name] != "" && (i > 0 || args[1] != types.Text):
				p.texts[i] = keywords[name]
			}
		}
		probes = append(probes, p)
	}
	return probes
}

// variadicProbes gives a function such as concat each type other than text as its first argument.
func variadicProbes(f *builtin.Func) (probes []probe) {
	for _, oid := range sampled {
		if oid != types.Text && f.Eval != nil && f.Result.Supported() {
			probes = append(probes, newProbe(f, f.Result.Type(), oid, types.Text))
		}
	}
	return probes
}

func digestProbes() (probes []probe) {
	for _, oid := range sampled {
		if f := builtin.Digest(oid); f != nil {
			probes = append(probes, newProbe(f, f.Result.Type(), oid))
		}
	}
	return probes
}

// elapsedProbes has the intervals between two moments, which a dialect may only write inside a test or an extract.
func elapsedProbes() (probes []probe) {
	day := &plan.Const{Value: parse(types.Interval, "1 day")[0], Typ: types.Interval.Type()}
	for _, oid := range []types.OID{types.Timestamp, types.Timestamptz} {
		add := func(use func(elapsed plan.Expr) plan.Expr, constructs ...sqlgen.Construct) {
			for _, c := range constructs {
				probes = append(probes, probe{c, []types.OID{oid, oid}, []string{samples[oid], samples[oid]}, func(args []plan.Expr) plan.Expr {
					return use(plan.Apply("-", args...))
				}})
			}
		}
		add(func(elapsed plan.Expr) plan.Expr { return plan.Apply("extract", plan.Text("epoch"), elapsed) },
			sqlgen.ConstructOver("-", oid, oid), sqlgen.ConstructOver("extract", types.Text, types.Interval))
		for op := range strings.FieldsSeq(comparisons) {
			add(func(elapsed plan.Expr) plan.Expr { return plan.Apply(op, elapsed, day) }, sqlgen.ConstructOver(op, types.Interval, types.Interval))
		}
	}
	return probes
}

func formProbes() (probes []probe) {
	truth := types.Bool.Type()
	targets := []types.Type{types.Decimal(9, 2), types.Decimal(6, 0), types.Varchar.WithLength(1), types.Bpchar.WithLength(2), types.Timestamp.WithMod(0)}
	for _, oid := range sampled {
		targets = append(targets, oid.Type())
	}
	for _, oid := range sampled {
		equals := builtin.Comparison("=", oid)
		probes = append(probes,
			newProbe(builtin.IsNull.Func(), truth, oid), newProbe(builtin.In.With(equals), truth, oid, oid, oid),
			newProbe(builtin.NotDistinct.With(equals), truth, oid, oid), newProbe(builtin.NullIf.With(equals), resultOf(oid), oid, oid),
			newProbe(builtin.Case.Func(), resultOf(oid), types.Bool, oid, oid))
		for _, form := range []builtin.Form{builtin.Coalesce, builtin.Greatest, builtin.Least} {
			probes = append(probes, newProbe(form.Func(), resultOf(oid), oid, oid))
		}
		for _, to := range targets {
			if cast := builtin.CastOf(typeOf(oid), to); cast.Implemented() && to != oid.Type() {
				probes = append(probes, newProbe(cast, to, oid))
			}
		}
	}
	return append(probes, newProbe(builtin.Not.Func(), truth, types.Bool),
		newProbe(builtin.And.Func(), truth, types.Bool, types.Bool), newProbe(builtin.Or.Func(), truth, types.Bool, types.Bool))
}

// pairProbes has the calls that a dialect may only write inside a test, and the reading of a column's format.
func pairProbes() (probes []probe) {
	for _, inner := range []string{"upper", "lower"} {
		for op, constants := range map[string]string{"=": "a|A|ab|AB|Ä|STRASSE|II", "~~": "a%|%B|%SS%|%i%"} {
			probes = append(probes, probe{sqlgen.ConstructOver(inner, types.Text), []types.OID{types.Text, types.Text}, []string{samples[types.Text], constants}, func(args []plan.Expr) plan.Expr {
				return plan.Apply(op, plan.Apply(inner, args[0]), args[1])
			}})
		}
	}
	for _, inner := range []string{"+", "-"} {
		probes = append(probes, probe{sqlgen.ConstructOver(inner, types.Date, types.Int4), []types.OID{types.Date, types.Date}, []string{samples[types.Date], samples[types.Date]}, func(args []plan.Expr) plan.Expr {
			return plan.Apply("<=", plan.Apply(inner, args[0], plan.Int(types.Int4, 89)), args[1])
		}})
	}
	for _, stored := range []struct {
		oid           types.OID
		format, texts string
	}{
		{types.Date, "YYYYMMDD", "20240229|00010101|99991231"}, {types.Date, "DD.MM.YYYY", "29.02.2024|02.04.1500"},
		{types.Time, "HH24MISS", "000000|235959"}, {types.Timestamp, "YYYYMMDDHH24MISS", "20240229235959|19000101000000"},
	} {
		layout, _ := timefn.ParseLayout(stored.format, stored.oid)
		reader := builtin.Reader(layout, stored.oid)
		construct := sqlgen.ConstructOf(reader, []types.Type{types.Text.Type()}, stored.oid.Type())
		probes = append(probes, probe{construct, []types.OID{types.Text}, []string{stored.texts}, func(args []plan.Expr) plan.Expr {
			return callOf(reader, stored.oid.Type())(append(args, plan.Text(stored.format)))
		}})
	}
	return probes
}

// try has all arguments be columns, and then each by itself among constants, since dialects write those differently.
func (e *examination) try(p probe) {
	if e.skips(p.construct) {
		return
	}
	all := make([]int, len(p.args))
	for i := range all {
		all[i] = i
	}
	e.tryShape(p, all)
	for _, place := range all {
		if len(all) > 1 && (place == 0 || place == len(all)-1) {
			e.tryShape(p, []int{place})
		}
	}
}

// A shape is a probe with some arguments as columns.
type shape struct {
	probe
	varying []int
	oids    []types.OID
}

// call puts the columns in their places, and constants in the others.
func (s shape) call(columns []plan.Expr, constants row) plan.Expr {
	args := make([]plan.Expr, len(s.args))
	for i, oid := range s.args {
		if at := slices.Index(s.varying, i); at >= 0 {
			args[i] = columns[at]
		} else {
			args[i], constants = &plan.Const{Value: constants[0], Typ: typeOf(oid)}, constants[1:]
		}
	}
	return s.build(args)
}

// on gives the call on one row, as constants alone.
func (s shape) on(r, constants row) plan.Expr {
	columns := make([]plan.Expr, len(r))
	for i, v := range r {
		columns[i] = &plan.Const{Value: v, Typ: typeOf(s.oids[i])}
	}
	return s.call(columns, constants)
}

func (e *examination) tryShape(p probe, varying []int) {
	s := shape{probe: p, varying: varying}
	var columns, constants [][]types.Value
	for i, oid := range p.args {
		if values := parse(oid, p.texts[i]); slices.Contains(varying, i) {
			s.oids, columns = append(s.oids, oid), append(columns, e.held(oid, append(values, types.Null)))
		} else {
			constants = append(constants, values)
		}
	}
	rows := product(columns, mostRows)
	if e.batch != nil && len(rows) > mostProofRows {
		rows = diagonals(columns, mostProofRows)
	}
	if len(rows) < 2 || e.skips(p.construct) {
		return
	}
	// A few rows are enough to learn what the dialect writes.
	small := e.storedSample(s.oids, rows[:2])
	// Calls that fail on the same rows can share a statement.
	sharing, triedFailure := map[string][]row{}, false
	for _, fixed := range product(constants, mostConstants) {
		item := e.columns.Define("y", s.call(small.columns, fixed))
		if e.skips(p.construct) || !e.writes(plan.Computing(small.node, item), item.Column) {
			continue
		}
		answered := make([]byte, len(rows))
		for i, r := range rows {
			if _, err := plan.Eval(e.env, s.on(r, fixed), nil); err == nil {
				answered[i] = 1
			} else if !triedFailure {
				triedFailure = true
				e.expectFailure(s, r, fixed, err)
			}
		}
		sharing[string(answered)] = append(sharing[string(answered)], fixed)
	}
	for _, answered := range slices.Sorted(maps.Keys(sharing)) {
		var kept []row
		for i, r := range rows {
			if answered[i] == 1 {
				kept = append(kept, r)
			}
		}
		for some := range slices.Chunk(sharing[answered], mostColumns) {
			if len(kept) > 1 {
				e.compare(s, kept, some)
			}
		}
	}
}

// question asks for each row's id, and the call's result with each choice of constants.
func (e *examination) question(s shape, rows, constants []row) question {
	from := e.storedSample(s.oids, rows)
	items, outputs := []plan.Item{}, []*plan.Column{from.id}
	for _, fixed := range constants {
		items = append(items, e.columns.Define("y", s.call(from.columns, fixed)))
		outputs = append(outputs, items[len(items)-1].Column)
	}
	return question{node: plan.Computing(from.node, items...), outputs: outputs, ids: len(rows)}
}

func (e *examination) expectFailure(s shape, r, constants row, ours error) {
	if !e.batch.takesFailure(s.construct) {
		return
	}
	q := e.question(s, []row{r, r}, []row{constants})
	q.isMeantToFail = true
	answers, sql, err := e.ask(s.construct, q)
	if call := s.on(r, constants); err == nil && len(answers) > 0 {
		e.find(s.construct, Finding{Case: plan.Describe(call), SQL: sql, Theirs: show(call.Type(), answers[0][1]), Ours: "an error: " + ours.Error()})
	}
}

func (e *examination) compare(s shape, rows, constants []row) {
	if e.skips(s.construct) {
		return
	}
	answers, sql, err := e.ask(s.construct, e.question(s, rows, constants))
	switch isSmallest := len(rows) == 2 && slices.Equal(rows[0], rows[1]) && len(constants) == 1; {
	case sql == "" && err != nil && len(constants) > 1:
		// The dialect may refuse some of the calls over these rows, though it wrote each over the first two.
		e.narrow(s, rows, constants)
		return
	case sql == "" || e.err != nil:
		return
	case err != nil && !isSmallest:
		e.narrow(s, rows, constants)
		fallthrough
	case err != nil:
		call := s.on(rows[0], constants[0])
		ours, _ := plan.Eval(e.env, call, nil)
		e.find(s.construct, Finding{Case: plan.Describe(call), SQL: sql, Theirs: e.showError(err), Ours: show(call.Type(), ours)})
	case len(answers) != len(rows):
		e.find(s.construct, Finding{Case: "a list of calls", SQL: sql, Theirs: fmt.Sprint(len(answers), " rows"), Ours: fmt.Sprint(len(rows), " rows")})
		return
	}
	for _, answer := range answers {
		for i, fixed := range constants {
			r := rows[answer[0].Int()]
			call := s.on(r, fixed)
			ours, _ := plan.Eval(e.env, call, nil)
			if e.values++; err == nil && !agree(call.Type(), answer[i+1], ours) {
				if len(rows) > 2 {
					e.compare(s, []row{r, r}, []row{fixed})
				}
				e.find(s.construct, Finding{Case: plan.Describe(call), SQL: sql, Theirs: show(call.Type(), answer[i+1]), Ours: show(call.Type(), ours)})
				return
			}
		}
	}
}

// narrow looks for the one call that made a statement fail, by halves.
func (e *examination) narrow(s shape, rows, constants []row) {
	if half := len(constants) / 2; half > 0 {
		e.compare(s, rows, constants[:half])
		e.compare(s, rows, constants[half:])
		return
	}
	for _, part := range [][]row{rows[:len(rows)/2], rows[len(rows)/2:]} {
		if len(part) == 1 {
			part = []row{part[0], part[0]}
		}
		e.compare(s, part, constants)
	}
}
