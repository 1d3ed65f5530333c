package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec"
	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// sampleFor gives the construct whose samples stand for another. A type that has none, such as an opaque one, travels as text.
func sampleFor(c sqlgen.Construct) sqlgen.Construct {
	for i, oid := range c.Types {
		if oid != 0 && samples[oid] == "" {
			c.Types[i] = types.Text
		}
	}
	return c
}

// Prover tries only the constructs that a waiting statement needs, in as few round trips as it can.
func Prover(executor *exec.Executor) exec.Prover {
	return func(ctx context.Context, snapshot *registry.Snapshot, source string, conn connectors.Conn, constructs []sqlgen.Construct) (map[sqlgen.Construct]string, error) {
		e, err := newExamination(ctx, snapshot, snapshot.Source(source), executor)
		if err != nil {
			return nil, err
		}
		e.conn, e.only, e.batch = conn, map[sqlgen.Construct]bool{}, newBatch()
		for _, c := range constructs {
			c = sampleFor(c)
			// The catalog has asked for the server's own answers on text.
			e.only[c] = !e.source.HasNativeText() || !slices.ContainsFunc(c.Types[:], types.OID.IsText)
		}
		e.inBatches(e.trySamples)
		faults := map[sqlgen.Construct]string{}
		for _, c := range constructs {
			if f, isFound := e.findings[sampleFor(c)]; isFound {
				faults[c] = fmt.Sprintf("for %s the source gives %s, and PostgreSQL %s", f.Case, f.Theirs, f.Ours)
			}
		}
		return faults, e.source.WrapError(e.err)
	}
}
