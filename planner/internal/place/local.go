package place

import (
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// sql writes a plan as SQL for its source. For a source without SQL it returns a description of the scan, for EXPLAIN.
func (p *Placer) sql(source string, n plan.Node, columns []*plan.Column) (sqlgen.Select, error) {
	if !p.Dialects[source].Scans {
		return sqlgen.Write(p.Context, p.Dialects[source], p.Settings, n, columns)
	}
	switch n := n.(type) {
	case *plan.Scan:
		return sqlgen.Select{SQL: "scan " + n.Table.Name.String(), Types: plan.Types(columns)}, nil
	case *plan.Filter:
		if lists.Every(n.Conditions, plan.SuitsScan) {
			written, err := p.sql(source, n.Input, columns)
			written.SQL += " where " + plan.Describe(plan.And(n.Conditions...))
			return written, err
		}
	}
	return sqlgen.Select{}, &sqlgen.Refusal{Construct: "more than a plain filter"}
}

// SQLOf writes a Remote again, after its constants have changed. It needs only Context, Settings and the Remote's dialect.
func (p *Placer) SQLOf(r *plan.Remote) (sqlgen.Select, error) {
	return p.sql(r.Source, r.Input, r.Columns)
}
