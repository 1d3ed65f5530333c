package doctor

import (
	"slices"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/hana"
	"github.com/pgweave/pgweave/connectors/mssql"
	"github.com/pgweave/pgweave/connectors/redshift"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plantest"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

func TestEveryConstructOfAVendorHasASample(t *testing.T) {
	// These traits give each dialect all of its rules.
	facts := connectors.Facts{Traits: map[string]string{"collation": "Latin1_General_CI_AS", "doubtful_upper": "ß", "doubtful_lower": "İ"}}
	for trait := range strings.FieldsSeq("joins_surrogates translate datediff_big sorts_utf8 sorts_utf16 utf8_keys long_values md5_digests") {
		facts.Traits[trait] = "yes"
	}
	for dsn, kind := range map[string]connectors.Connector{
		"sqlserver://ana@127.0.0.1": mssql.Connector(), "hdb://ana:x@127.0.0.1:1": hana.Connector(), "redshift://ana@127.0.0.1": redshift.Connector(),
	} {
		t.Run(kind.Type, func(t *testing.T) {
			t.Parallel()
			source, err := kind.Open(connectors.Config{DSN: dsn})
			if err != nil {
				t.Fatal(err)
			}
			// The first pass of a proof writes every question, and sends none.
			e := &examination{dialect: source.Dialect(facts), env: &fn.Env{Context: t.Context()}, batch: newBatch(), sampled: map[sqlgen.Construct]bool{}}
			e.trySamples()
			// A vendor has columns of the types of which it has constants, and opaque ones.
			columns := slices.DeleteFunc(plantest.ColumnOfEachType(), func(c catalog.Column) bool {
				return (!c.Type.OID.IsText() || c.Type.OID == types.Bpchar) && len(e.held(c.Type.OID, []types.Value{types.Null})) == 0
			})
			columns = append(columns, catalog.Column{Remote: "opaque", Type: connectors.OpaqueType("vendor", "geometry")})
			for _, c := range sqlgen.SortedConstructs(plantest.Constructs(t, columns, e.dialect)) {
				if !e.sampled[sampleFor(c)] {
					t.Errorf("%s is pushed down untried", c)
				}
			}
			rules := map[string]bool{}
			for c := range e.sampled {
				rules[c.Name] = true
			}
			for name := range e.dialect.Rules {
				if !rules[name] {
					t.Errorf("the rule %s has no sample", name)
				}
			}
		})
	}
}
