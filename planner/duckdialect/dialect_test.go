package duckdialect_test

import (
	"testing"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/duckdialect"
	"github.com/pgweave/pgweave/planner/plantest"
)

func engineSQL(t *testing.T) plantest.Printer {
	return func(p *planner.Plan) ([]string, error) {
		statement, _, err := duckdialect.Compile(&fn.Env{Context: t.Context()}, p.Node, p.Columns)
		if err != nil {
			return nil, err
		}
		return []string{statement.SQL}, nil
	}
}

func TestEngineDialect(t *testing.T) {
	plantest.DialectIn(t, "testdata/engine", plantest.ColumnOfEachType(), plantest.Variant{Engine: engineSQL(t)})
}

func TestSourceDialect(t *testing.T) {
	plantest.DialectIn(t, "testdata/source", plantest.ColumnOfEachType(), plantest.Variant{Dialect: duckdialect.Source()})
}

func TestWhichPlansMayRunInParallel(t *testing.T) {
	plantest.Run(t, "testdata/parallel.txt", func(p *planner.Plan) ([]string, error) {
		statement, _, err := duckdialect.Compile(&fn.Env{Context: t.Context()}, p.Node, p.Columns)
		if err != nil || !statement.Parallel {
			return []string{"one thread"}, err
		}
		return []string{"parallel"}, nil
	})
}
