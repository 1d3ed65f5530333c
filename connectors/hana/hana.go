// Package hana reaches SAP HANA, on premises and in the cloud, through SAP's driver go-hdb.
package hana

import (
	"context"
	"log/slog"
	"maps"
	"strings"

	hdb "github.com/SAP/go-hdb/driver"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
)

// Connector is the source of type hana.
func Connector() connectors.Connector { return connectors.Connector{Type: "hana", Open: open} }

type source struct {
	sqlkit.Replicas
	// logins has one for each host.
	logins []*hdb.ConnectorConfig
	config connectors.Config
	log    *sqlkit.Log
}

func open(config connectors.Config) (connectors.Source, error) {
	logins, err := parseDSN(config.DSN)
	if err != nil {
		return nil, err
	}
	log := sqlkit.NewLog(config.Log)
	for _, login := range logins {
		if config.BatchRows > 0 {
			login.FetchSize, login.BulkSize = config.BatchRows, config.BatchRows
		}
		maps.Copy(login.SessionVariables, config.Entry.Variables)
		defaultClient(login.SessionVariables, config.Entry)
		login.ApplicationName, login.Logger = "pgweave", slog.New(warningsOnly{log.Handler()})
		if _, err := hdb.NewConfigConnector(login); err != nil {
			return nil, err
		}
	}
	s := &source{logins: logins, config: config, log: log}
	s.Replicas = sqlkit.Replicas{Schema: strings.ToUpper(connectors.ReplicaSchema), Source: s, Declare: declaredType}
	return s, nil
}

func (s *source) Dialect(facts connectors.Facts) *connectors.Dialect {
	return newDialect(facts, s.config.NativeText)
}

func (s *source) Close() error { return nil }

// warningsOnly logs only the driver's warnings, such as that for a refused cancel. Its errors need no log, since it
// also returns them.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level == slog.LevelWarn && h.Handler.Enabled(ctx, level)
}

func (h warningsOnly) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warningsOnly{h.Handler.WithAttrs(attrs)}
}
