// Package postgres is the connector for PostgreSQL.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/pgbase"
)

// connectTimeout applies where the DSN has no connect_timeout.
const connectTimeout = 5 * time.Second

// Connector serves sources of type postgres.
func Connector() connectors.Connector {
	return connectors.Connector{Type: "postgres", Open: open}
}

type source struct {
	name       string
	numbers    typeNumbers
	config     *pgconn.Config
	batchRows  int
	nativeText bool
	log        *sqlkit.Log
	// publication is the one that feeds follow, and feeds counts those that are open.
	publication string
	feeds       atomic.Int32
}

func open(c connectors.Config) (connectors.Source, error) {
	config, err := parseDSN(c.DSN)
	if err != nil {
		return nil, err
	}
	pgbase.SetDefaults(config, connectTimeout)
	return &source{
		name: c.Name, config: config, batchRows: c.BatchRows, nativeText: c.NativeText,
		publication: cmp.Or(c.Entry.Publication, "pgweave"), log: sqlkit.NewLog(c.Log),
	}, nil
}

// parseDSN never passes on the driver's message, which may quote a password that it did not recognize as one.
func parseDSN(dsn string) (*pgconn.Config, error) {
	if dsn == "" {
		return nil, errors.New(`a postgres source needs "dsn"`)
	}
	invalid := errors.New("invalid dsn: write postgres://user:password@host:port/database, " +
		"with signs such as @ / ? # % in the password percent-encoded, or key=value pairs as libpq takes them")
	config, err := pgconn.ParseConfig(dsn)
	if err != nil {
		// The driver's own phrase follows the quoted DSN.
		if phrase := err.Error()[strings.LastIndex(err.Error(), "`")+1:]; strings.Contains(phrase, "failed to configure TLS") {
			return nil, errors.New("invalid dsn: check its sslmode, and that the certificate and key files can be read")
		}
		return nil, invalid
	}
	// If a special character in the password was not encoded, part of the password ends up in the host, the path or a
	// parameter, where an error from the server or the resolver would show it.
	stray := func(s string) bool { return strings.Contains(s, "@") }
	_, address, isURL := strings.Cut(dsn, "://")
	address, _, _ = strings.Cut(address, "?")
	_, path, _ := strings.Cut(address, "/")
	if isURL && (stray(config.Host) || stray(path)) || slices.ContainsFunc(slices.Collect(maps.Keys(config.RuntimeParams)), stray) {
		return nil, invalid
	}
	return config, nil
}

func (s *source) Connect(ctx context.Context) (connectors.Conn, error) {
	c, err := s.connect(ctx, s.config)
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (s *source) connect(ctx context.Context, config *pgconn.Config) (*conn, error) {
	pg, err := pgbase.Connect(ctx, config)
	if err != nil {
		return nil, connectError(ctx, err)
	}
	c := &conn{Names: names, pg: pg, source: s, batchRows: s.batchRows}
	setup, cancel := context.WithTimeout(ctx, s.config.ConnectTimeout)
	defer cancel()
	if err := c.setUp(setup, config); err != nil {
		return nil, errors.Join(connectError(ctx, err), c.Close())
	}
	return c, nil
}

func (s *source) Dialect(facts connectors.Facts) *connectors.Dialect {
	if facts.Library != nil {
		s.numbers.learn(facts.Library.Types)
	}
	return s.server(facts).dialect()
}

func (s *source) Close() error { return nil }

// connectError gives the error for a failed login. It passes on pgweave's own refusal of a server unchanged.
func connectError(ctx context.Context, err error) error {
	if ctx.Err() == nil && sqlkit.HasCode(err, connectors.FeatureNotSupported) {
		return err
	}
	return pgbase.LoginError(ctx, err)
}
