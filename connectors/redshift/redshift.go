// Package redshift is the connector for Amazon Redshift, provisioned and serverless.
package redshift

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/pgbase"
)

const (
	// connectTimeout applies where the DSN has none. A serverless workgroup may have to wake first.
	connectTimeout = 30 * time.Second
	// cancelGrace is how long a server has to stop before its connection is given up.
	cancelGrace = 5 * time.Second
)

// settings undoes the defaults of a user or a parameter group that would change what our SQL means.
const settings = `SET timezone TO 'UTC'; SET datestyle TO 'ISO, MDY'; SET extra_float_digits TO 2`

// Connector serves sources of type redshift.
func Connector() connectors.Connector {
	return connectors.Connector{Type: "redshift", Open: open}
}

type source struct {
	sqlkit.Replicas
	config *pgconn.Config
	// iam is nil where the DSN has the password.
	iam        *iamLogin
	batchRows  int
	nativeText bool
	staging    *staging
	log        *sqlkit.Log
}

func open(c connectors.Config) (connectors.Source, error) {
	config, iam, err := parseDSN(c.DSN)
	if err != nil {
		return nil, err
	}
	pgbase.SetDefaults(config, connectTimeout)
	config.BuildContextWatcherHandler = func(pg *pgconn.PgConn) ctxwatch.Handler {
		return newCanceller(pg, config.DialFunc)
	}
	s := &source{config: config, iam: iam, batchRows: c.BatchRows, nativeText: c.NativeText, log: sqlkit.NewLog(c.Log)}
	s.staging = newStaging(c, regionOf(config.Host, iam))
	s.Replicas = sqlkit.Replicas{Schema: connectors.ReplicaSchema, Source: s, Declare: declaredType}
	return s, nil
}

func (s *source) logIn(ctx context.Context) (_ *pgconn.PgConn, err error) {
	config := s.config
	if s.iam != nil {
		if config, err = s.iam.complete(ctx, config); err != nil {
			return nil, err
		}
	}
	return pgbase.Connect(ctx, config)
}

// CheckLogin leaves out the session's settings, since a serverless workgroup bills for the time in which it runs statements.
func (s *source) CheckLogin(ctx context.Context) error {
	login, cancel := context.WithTimeout(ctx, s.config.ConnectTimeout)
	defer cancel()
	pg, err := s.logIn(login)
	if err != nil {
		return s.connectError(ctx, err)
	}
	_ = pg.Close(login) // the server has answered
	return nil
}

func (s *source) Connect(ctx context.Context) (connectors.Conn, error) {
	login, cancel := context.WithTimeout(ctx, s.config.ConnectTimeout)
	defer cancel()
	pg, err := s.logIn(login)
	if err != nil {
		return nil, s.connectError(ctx, err)
	}
	c := &conn{pg: pg, batchRows: s.batchRows, shipped: map[string]bool{}, staging: s.staging}
	c.Names, c.Catalog = names, c.newCatalog(s.log)
	c.DDL = sqlkit.DDL{Conn: c, Run: c.change, SplitSchema: names.SplitSchema, Declare: declaredType}
	if err := c.Exec(login, settings); err != nil {
		return nil, errors.Join(s.connectError(ctx, err), c.Close())
	}
	return c, nil
}

func (s *source) connectError(ctx context.Context, err error) error {
	err = pgbase.LoginError(ctx, err)
	// A temporary password is replaced by itself, so it is worth trying again.
	if refused, ok := errors.AsType[connectors.RefusedLogin](err); ok && s.iam != nil {
		return refused.Err
	}
	if failure, ok := errors.AsType[*connectors.Error](err); ok && strings.Contains(failure.Message, "unknown authentication type") {
		return failure.WithHint("A password stored as SHA-256 and an identity provider's login are not supported. Use IAM, or an MD5 password.")
	}
	return err
}

func (s *source) Dialect(facts connectors.Facts) *connectors.Dialect {
	return newDialect(facts, s.nativeText)
}

func (s *source) Close() error { return nil }
