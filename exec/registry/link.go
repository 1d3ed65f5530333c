package registry

import (
	"errors"
	"log/slog"
	"reflect"
	"strings"
	"sync/atomic"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec/pool"
	"github.com/pgweave/pgweave/exec/verdict"
	"github.com/pgweave/pgweave/pg/sqlerr/nearname"
	"github.com/pgweave/pgweave/planner/plan"
)

// A Link is a source's driver and its pool. A reload hands it on to the next catalog if the source's entry has not changed.
type Link struct {
	*pool.Pool
	// madeFrom has the source's whole entry, and no function, since none is Alike another.
	madeFrom connectors.Config
	// driver is nil for a source whose entry is mistaken, which only Open ever sees.
	driver connectors.Source
	// verdicts is nil unless the source's constructs are proved before their use.
	verdicts atomic.Pointer[verdict.Book]
	// discoveryLimit is how long the source may take to tell of its tables, where that is more than discoveryTimeout.
	discoveryLimit atomic.Int64
	// users counts the registries that have the link.
	users atomic.Int32
}

// Alike reports whether two parts of catalogs say the same, wherever that is written.
func Alike[T any](a, b T) bool {
	return cmp.Equal(a, b, cmpopts.IgnoreTypes(catalog.Place{}, &slog.Logger{}), cmp.Exporter(func(reflect.Type) bool { return true }))
}

// linkUp takes the link of the source that had this one's name, which may be nil, or else makes one.
func (s *Source) linkUp(before *Source, o Options, mistakes *catalog.Mistakes) {
	wanted := s.connectorConfig(o)
	if before != nil && Alike(before.madeFrom, wanted) {
		s.Link = before.Link
		s.ForgetRefusal()
	} else {
		s.Link = &Link{madeFrom: wanted}
		s.open(o, mistakes)
		s.Pool = pool.New(s.driver, wanted)
	}
	s.users.Add(1)
}

func (s *Source) connectorConfig(o Options) connectors.Config {
	return connectors.Config{
		Name: s.Name, DSN: string(s.config.DSN), Path: s.config.Path, BatchRows: s.config.BatchRows,
		NativeText: s.config.Text == "native", KeepsNames: s.config.Names == "keep", IsEngine: s.Name == plan.Cluster,
		TempDir: o.TempDir, DataDir: o.DataDir, Log: s.log, Staging: s.config.Staging, Entry: *s.config, Tables: s.registry.catalog.TablesOf(s.Name),
	}
}

func (s *Source) open(o Options, mistakes *catalog.Mistakes) {
	var kinds []string
	for _, connector := range o.Connectors {
		if kinds = append(kinds, connector.Type); connector.Type != s.config.Type {
			continue
		}
		config := s.madeFrom
		config.TypeNamed, config.Budget = typeNamed, o.Budget
		driver, err := connector.Open(config)
		if placed, ok := errors.AsType[catalog.Mistakes](err); ok {
			*mistakes = append(*mistakes, placed...)
			return
		} else if err != nil {
			at := s.config.Place.Of("dsn")
			if s.config.Path != "" {
				at = s.config.Place.Of("path")
			}
			mistakes.Add(at, "source %q: %s", s.Name, s.secrets.Replace(err.Error()))
			return
		}
		s.driver = driver
		return
	}
	mistakes.Add(s.config.Place.Of("type"), "source %q: this build has no source of type %q, only %s%s",
		s.Name, s.config.Type, strings.Join(kinds, ", "), nearname.Hint(s.config.Type, kinds))
}

// unlink closes the connections and the driver, unless another catalog has them too.
func (s *Source) unlink() error {
	if s.users.Add(-1) > 0 || s.driver == nil {
		return nil
	}
	s.Drain()
	return s.WrapError(s.driver.Close())
}
