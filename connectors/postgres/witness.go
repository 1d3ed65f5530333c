package postgres

import (
	"context"
	"fmt"

	"github.com/pgweave/pgweave/connectors"
)

var _ connectors.Witness = (*conn)(nil)

// lostSQL is given the asker's process ID and the other's. It is false behind a proxy, which makes up the IDs, and on a server
// that does not list its sessions.
const lostSQL = `SELECT count(*) FILTER (WHERE pid = %d AND pid = pg_catalog.pg_backend_pid()) = 1 AND count(*) FILTER (WHERE pid = %d AND
	(state LIKE 'idle%%' AND state_change < pg_catalog.clock_timestamp() - interval '500 ms') IS NOT TRUE) = 0 FROM pg_catalog.pg_stat_activity`

func (c *conn) HasLost(ctx context.Context, other connectors.Witness) (isLost bool) {
	silent := other.(*conn).pg
	if c.isPooled || c.pg.Conn().RemoteAddr().String() != silent.Conn().RemoteAddr().String() {
		return false
	}
	err := c.exchange(ctx, func(ctx context.Context) error {
		result := c.pg.ExecParams(ctx, fmt.Sprintf(lostSQL, c.pg.PID(), silent.PID()), nil, nil, nil, nil).Read()
		isLost = len(result.Rows) == 1 && string(result.Rows[0][0]) == "t"
		return result.Err
	})
	return isLost && err == nil
}

func (c *conn) Cut() {
	_ = c.pg.Conn().Close() // the call that waits on it reports the loss
}
