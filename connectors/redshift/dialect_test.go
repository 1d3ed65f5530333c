package redshift

import (
	"strings"
	"testing"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/planner/plantest"
)

func TestDialect(t *testing.T) {
	columns := []connectors.Column{
		newColumn("decimal", "numeric", 10, 2), newColumn("decimal38", "numeric", 38, 10), newColumn("varchar", "varchar", 20, 0),
		newColumn("char", "char", 5, 0), newColumn("timestamptz", "timestamp with time zone", 0, 0),
	}
	for native := range strings.FieldsSeq("boolean smallint integer bigint real double text date time timestamp interval varbyte super geometry") {
		columns = append(columns, newColumn(native, native, 0, 0))
	}
	var facts connectors.Facts
	plantest.Dialect(t, columns, plantest.Variant{Dialect: newDialect(facts, false)}, plantest.Variant{Name: "native text", Dialect: newDialect(facts, true)})
}
