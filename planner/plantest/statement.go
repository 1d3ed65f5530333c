package plantest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/catalog/access"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/datetime"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/stmt"
)

// A Printer turns a planned query into the lines that are compared.
type Printer func(*planner.Plan) ([]string, error)

// explain is the default Printer: EXPLAIN, less its first line.
func explain(p *planner.Plan) ([]string, error) {
	lines := p.Explain(nil)[1:]
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(line, "  ")
	}
	return lines, nil
}

// A request is all that one statement is planned with.
type request struct {
	scope   planner.Scope
	options planner.Options
	print   Printer
	// showsLookups is set for a case about lookup joins. Others show the plan that the engine would run.
	showsLookups bool
	// cached has the views that may answer a query.
	cached []*planner.Substitute
	// fired, unless it is nil, gets each rule that runs, and whether it changed the plan.
	fired map[string]bool
}

// set applies one option of a case. users may be nil where no case names one.
func (r *request) set(t testing.TB, option string, users *catalog.Catalog) {
	t.Helper()
	switch key, value, _ := strings.Cut(option, "="); key {
	case "":
	case "off":
		r.options.Pushdown = false
	case "failing":
		r.options.Evaluate = func(*plan.Placed) (types.Value, error) {
			return types.Null, sqlerr.New(sqlerr.DivisionByZero, "division by zero")
		}
	case "join":
		r.options.Join, r.showsLookups = value, value == "lookup" || value == "auto"
	case "user":
		if r.scope.User = access.Named(users, value); r.scope.User == nil {
			t.Fatalf("there is no user %s", value)
		}
	case "zone":
		zone, err := datetime.LoadZone(value)
		if err != nil {
			t.Fatal(err)
		}
		r.options.Env = &fn.Env{Context: t.Context(), Settings: types.Settings{Zone: zone}}
		r.scope.Settings = &r.options.Env.Settings
	default:
		t.Fatalf("there is no option %q", option)
	}
}

func parseOne(t testing.TB, sql string) stmt.Statement {
	t.Helper()
	statements, err := planner.Parse(sql)
	if err != nil || len(statements) != 1 {
		t.Fatalf("%d statements: %v\nin: %s", len(statements), err, sql)
	}
	return statements[0]
}

// text plans a query or a write, and prints the plan without estimates or double quotes, or else the error.
func (r request) text(t testing.TB, sql string) string {
	t.Helper()
	var lines []string
	var err error
	r.options.Observer = Watch(t, sql, r.fired)
	switch s := parseOne(t, sql).(type) {
	case *stmt.Select:
		lines, err = r.query(t, s)
	case *stmt.Write:
		lines, err = r.write(t, s)
	default:
		t.Fatalf("%s is a %T", sql, s)
	}
	if err != nil {
		e := sqlerr.From(err)
		return fmt.Sprintf("error %s: %s", e.Code, e.Message)
	}
	lines = slices.DeleteFunc(lines, func(line string) bool {
		return strings.Contains(line, "-- estimated rows") || strings.Contains(line, "-- distributed join") ||
			strings.Contains(line, "-- local: it reads") || strings.Contains(line, "-- lookup join")
	})
	return strings.ReplaceAll(strings.Join(lines, "\n"), `"`, "")
}

func (r request) query(t testing.TB, s *stmt.Select) ([]string, error) {
	query, err := planner.Bind(t.Context(), s, r.scope)
	if err != nil {
		return nil, err
	}
	CheckQuery(t, s.SQL, query)
	if r.cached != nil {
		done := r.options.Observer("substitute", query.Branch())
		query = planner.Answer(query, r.options.Env, nil, r.cached)
		done(query.Branch())
	}
	p, err := planner.Optimize(query, r.options)
	if err != nil {
		return nil, err
	}
	for _, fault := range slices.Concat(Faults(p.Branch, nil, true), Faults(plan.Branch{Node: p.Preferred(), Columns: p.Columns}, nil, true)) {
		t.Errorf("%s\nonce it is placed, %s", s.SQL, fault)
	}
	if !r.showsLookups {
		p.Lookups = nil
	}
	return r.print(p)
}

func (r request) write(t testing.TB, s *stmt.Write) ([]string, error) {
	write, err := planner.BindWrite(t.Context(), s, r.scope)
	if err != nil {
		return nil, err
	}
	placed, err := planner.OptimizeWrite(write, r.options)
	if err != nil {
		return nil, err
	}
	return writeLines(placed), nil
}

func writeLines(w *plan.PlacedWrite) []string {
	lines := w.Explain()
	for _, step := range [][2]string{{"before", w.Before}, {"after", w.After}} {
		if step[1] != "" {
			lines = append(lines, "  "+step[0]+": "+step[1])
		}
	}
	return lines
}
