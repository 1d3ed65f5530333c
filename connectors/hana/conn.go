package hana

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net"
	"slices"
	"time"

	hdb "github.com/SAP/go-hdb/driver"
	"github.com/SAP/go-hdb/driver/dial"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/driverconn"
)

// cancelTimeout bounds the login and the statement that stop another session's work.
const cancelTimeout = 5 * time.Second

type conn struct {
	driverconn.Conn
	sqlkit.Names
	sqlkit.Catalog
	sqlkit.DDL
	sqlkit.Savepoints
	source  *source
	session *session
	// writing is set during a Writer's transaction. hasTransactionalDDL is set once AUTOCOMMIT DDL has been turned off.
	writing, hasTransactionalDDL bool
	// shipped has the temporary tables that may exist.
	shipped map[string]bool
}

// passwordErrors are a wrong password, one that must be changed, a deactivated user and a locked one.
var passwordErrors = []int{10, 414, 415, 416}

// Connect takes the first host that lets it in. Under system replication, only the primary does.
func (s *source) Connect(ctx context.Context) (connectors.Conn, error) {
	var failures []error
	for _, login := range s.logins {
		c, err := s.connectTo(ctx, login)
		if err == nil {
			return c, nil
		} else if refusal, ok := errors.AsType[hdb.Error](err); ok && slices.Contains(passwordErrors, refusal.Code()) {
			return nil, connectors.RefusedLogin{Err: err}
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

// connectTo gives a connection whose fetches can be interrupted.
func (s *source) connectTo(ctx context.Context, login *hdb.ConnectorConfig) (*conn, error) {
	c, err := s.connect(ctx, login)
	if err != nil {
		return nil, err
	}
	id, err := c.Ask(ctx, "SELECT CURRENT_CONNECTION FROM SYS.DUMMY")
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.session.interrupt = func() {
		_ = c.session.socket.Close() // the fetch that this ends reports it
		s.disconnect(login, id[0][0])
	}
	return c, nil
}

// connect makes a new driver connector for each connection, since a shared one logs in only one at a time.
func (s *source) connect(ctx context.Context, to *hdb.ConnectorConfig) (*conn, error) {
	login, dialer := *to, &loginDialer{sqlkit.LoginSockets{Login: ctx}}
	login.Dialer = dialer
	connector, err := hdb.NewConfigConnector(&login)
	if err != nil {
		return nil, err
	}
	raw, err := connector.Connect(ctx)
	sockets := dialer.Finish()
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, errors.Join(err, raw.Close())
	}
	// If the driver asked the system database first, the last socket is the one to the tenant.
	socket := sockets[len(sockets)-1]
	own := &session{hdbConn: raw.(hdbConn), socket: socket, interrupt: func() { _ = socket.Close() }}
	c := &conn{source: s, session: own, shipped: map[string]bool{}}
	c.Conn = driverconn.Conn{Driver: own, Socket: socket, BatchRows: s.config.BatchRows, Raised: c.raised, Decoder: decoder, RowsAhead: c.rowsAhead}
	c.Names, c.Catalog = names, c.newCatalog()
	c.DDL = sqlkit.DDL{
		Conn: c, Run: c.Exec, SplitSchema: names.SplitSchema, Declare: declaredType, Rename: s.remoteName, Create: "CREATE COLUMN TABLE",
		DropOptions: " RESTRICT", // the server's default would leave views and foreign keys behind that no longer work
	}
	c.Savepoints = sqlkit.Savepoints{
		Run: c.Exec, SaveSQL: "SAVEPOINT PGWEAVE_%d", ReleaseSQL: "RELEASE SAVEPOINT PGWEAVE_%d", RollbackSQL: "ROLLBACK TO SAVEPOINT PGWEAVE_%d",
	}
	return c, nil
}

// rowsAhead has the next fetch run while the rows of the last are used. A LOB is read by requests of its own, and a query
// that is stopped during a fetch loses its session.
func (c *conn) rowsAhead(rows driver.Rows) int {
	if c.session.snapshot != nil || slices.ContainsFunc(rows.(*result).natives, isLOB) {
		return 0
	}
	return c.source.logins[0].FetchSize
}

// disconnect ends a session at the server, which may not notice a closed socket while it computes.
func (s *source) disconnect(login *hdb.ConnectorConfig, id string) {
	ctx, cancel := context.WithTimeout(context.Background(), cancelTimeout)
	defer cancel()
	c, err := s.connect(ctx, login)
	if err == nil {
		err = errors.Join(c.Exec(ctx, "ALTER SYSTEM DISCONNECT SESSION "+connectors.QuoteText(id)), c.Close())
	}
	if err != nil {
		s.log.Debug("cannot end a cancelled session at the server", "error", err)
	}
}

// A loginDialer lets the login's context close what the driver has dialled.
type loginDialer struct{ sqlkit.LoginSockets }

func (d *loginDialer) DialContext(ctx context.Context, address string, options dial.DialerOptions) (net.Conn, error) {
	return d.Add(dial.DefaultDialer.DialContext(ctx, address, options))
}

func (c *conn) BeginSnapshot(ctx context.Context) (err error) {
	c.session.snapshot, err = c.session.BeginTx(ctx, driver.TxOptions{Isolation: driver.IsolationLevel(sql.LevelRepeatableRead)})
	return c.Translate(ctx, err)
}

func (c *conn) EndSnapshot(ctx context.Context) error {
	snapshot := c.session.snapshot
	c.session.snapshot = nil
	if snapshot == nil {
		return nil
	}
	defer context.AfterFunc(ctx, func() { _ = c.session.socket.Close() })()
	err := snapshot.Rollback()
	if err != nil {
		c.MarkBroken()
	}
	return c.Translate(ctx, err)
}
