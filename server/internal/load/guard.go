package load

import (
	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/pg/sqlerr"
)

// lockTarget is for a source that enforces no keys. The run's snapshot is as old as the run, so it would insert again a key that another
// client has added since. It therefore goes on in a new transaction that has locked the target. The first has only filled the staging table.
func (r *loadRun) lockTarget() error {
	if r.Key == nil || r.hasMadeTarget {
		return nil
	}
	stateTable, err := r.find(r.stateName())
	if err != nil {
		return err
	}
	isRestarted := false
	err = r.withWriter(func(w connectors.Writer) error {
		var guard connectors.UpsertGuard
		if guard, isRestarted = w.(connectors.UpsertGuard); !isRestarted {
			return nil
		}
		// Other runs hold the state first too, so none of them has to be waited for while the target is locked.
		return guard.RestartLocked(r.ctx, []*connectors.Table{stateTable, r.target})
	})
	if err != nil || !isRestarted {
		return err
	}
	latest, _, err := r.readState()
	if err == nil && !latest.success.Equal(r.last.success) {
		return sqlerr.New(sqlerr.SerializationFailure, "another run of load %s has finished meanwhile", r.name)
	}
	return err
}
