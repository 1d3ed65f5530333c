// Package pgbase has what the connectors share whose servers speak PostgreSQL's protocol, through the driver pgconn.
package pgbase

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/connectors"
)

// SetDefaults gives a login a time-out and pgweave's name, unless its DSN has others.
func SetDefaults(config *pgconn.Config, connectTimeout time.Duration) {
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	if _, ok := config.RuntimeParams["application_name"]; !ok {
		config.RuntimeParams["application_name"] = "pgweave"
	}
}

// LoginError gives the error for a failed login. It leaves out the driver's description of the DSN.
func LoginError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		err = connectors.Errorf(connectors.UnableToConnect, "%s", refusal.Message)
		// Redshift, PgBouncer and LDAP logins have other codes for it, which they also use for other things.
		if refusal.Code == "28P01" || strings.Contains(refusal.Message, "authentication failed") {
			return connectors.RefusedLogin{Err: err}
		}
		return err
	}
	if failure, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = failure.Unwrap()
	}
	// The driver gives a line for each address and each kind of encryption that it tried.
	lines := slices.Compact(strings.Split(err.Error(), "\n"))
	return connectors.Errorf(connectors.UnableToConnect, "%s", strings.Join(lines, "; "))
}

// Close ends a connection, and waits no longer than grace.
func Close(pg *pgconn.PgConn, grace time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if !pg.IsClosed() {
		return pg.Close(ctx)
	}
	// The driver is winding up a link that failed. Closing the socket cuts that short.
	_ = pg.Conn().Close()
	select {
	case <-pg.CleanupDone():
	case <-ctx.Done():
	}
	return nil
}

// Describe gives the columns of a table's query. It parses that as a subquery, which is how it will be sent, and runs nothing.
// Its errors pass through run, which makes one exchange with the server.
func Describe(pg *pgconn.PgConn, sql string, run func(func(context.Context) error) error) ([]pgconn.FieldDescription, error) {
	var statement *pgconn.StatementDescription
	err := run(func(ctx context.Context) (err error) {
		statement, err = pg.Prepare(ctx, "", "SELECT * FROM ("+sql+"\n) AS q", nil)
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(statement.ParamOIDs) > 0 {
		return nil, connectors.Errorf(connectors.FeatureNotSupported, "a parameter in a table's query is not supported")
	}
	return statement.Fields, nil
}

// Distinct reads pg_stats.n_distinct, which is a share of the rows where it is negative.
func Distinct(estimate, rows float64) float64 {
	if estimate < 0 {
		return math.Round(-estimate * max(rows, 0))
	}
	return estimate
}
