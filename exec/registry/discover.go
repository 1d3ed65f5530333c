package registry

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec/registry/internal/meta"
	"github.com/pgweave/pgweave/pg/sqlerr"
)

const (
	// hugeSchema is the number of tables above which a schema's columns are loaded on first use.
	hugeSchema = 1000
	// discoveryTimeout bounds a source that takes connections and then does not answer. That source may only be slow, so each
	// time-out doubles the time that it is given, up to longestDiscovery.
	discoveryTimeout, longestDiscovery = time.Minute, time.Hour
)

// withConnection runs some of the registry's own questions. Their time is bounded, also since the transaction that needs
// the answer may itself hold the last connection.
func (s *Source) withConnection(ctx context.Context, ask func(context.Context, connectors.Conn) error) error {
	waiting, stopWaiting := context.WithTimeout(ctx, discoveryTimeout)
	defer stopWaiting()
	limit := max(discoveryTimeout, time.Duration(s.discoveryLimit.Load()))
	bounded, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	lease, err := s.Pool.Acquire(waiting)
	if err != nil {
		return s.WrapError(orTimeOut(ctx, waiting, discoveryTimeout, err))
	}
	defer lease.Release()
	if err = ask(bounded, lease.Conn); err != nil && ctx.Err() == nil && bounded.Err() != nil {
		s.allowDiscovery(2 * limit)
	}
	return s.WrapError(orTimeOut(ctx, bounded, limit, err))
}

// orTimeOut replaces an error that the limit of bounded has caused.
func orTimeOut(ctx, bounded context.Context, limit time.Duration, err error) error {
	if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		return sqlerr.New(sqlerr.ConnectionFailure, "its tables could not be read within %.0f seconds", limit.Seconds())
	}
	return err
}

func (s *Source) allowDiscovery(limit time.Duration) {
	s.discoveryLimit.Store(int64(min(limit, longestDiscovery)))
}

// readMetadata asks the source for all that the catalog needs of it. The caller holds s.discovering.
func (s *Source) readMetadata(ctx context.Context) error {
	if s.driver == nil {
		return nil
	}
	d := &discovery{source: s, wanted: map[string][]string{}, Metadata: meta.New()}
	var began time.Time
	err := s.withConnection(ctx, func(ctx context.Context, conn connectors.Conn) error {
		began = time.Now()
		return d.run(ctx, conn)
	})
	if err != nil {
		if ctx.Err() == nil {
			s.NoteOutage(err)
		}
		return err
	}
	s.NoteUp()
	s.allowDiscovery(3 * time.Since(began))
	d.Types, d.Filtered = d.Definitions(), s.filteredIn(s.inherited, s.lastMetadata(), d.Metadata)
	d.Siblings = s.siblingsOfMissing(d.Metadata, cmp.Or(s.lastMetadata(), s.inherited))
	s.setState(&sourceState{Metadata: d.Metadata, isFresh: true, at: began, took: time.Since(began)})
	s.save()
	s.unsettled.Wake()
	return nil
}

// A discovery makes one source's metadata.
type discovery struct {
	*meta.Metadata
	source *Source
	conn   connectors.Conn
	// wanted has, for each of the source's schemas, the tables whose columns are to be loaded.
	wanted map[string][]string
}

func (d *discovery) run(ctx context.Context, conn connectors.Conn) (err error) {
	d.conn = conn
	if d.Facts, err = conn.Facts(ctx); err != nil {
		return err
	}
	for name, entry := range d.source.registry.catalog.Tables {
		if string(entry.Source) == d.source.Name {
			if err := d.override(ctx, name, entry); err != nil {
				return err
			}
		}
	}
	for name, entry := range d.source.registry.catalog.Functions {
		if string(entry.Source) == d.source.Name {
			if err := d.function(ctx, name, entry); err != nil {
				return err
			}
		}
	}
	for ours, theirs := range d.source.config.Schemas {
		if err := d.schema(ctx, string(ours), d.RemoteSchema(theirs)); err != nil {
			return err
		}
	}
	for schema, names := range d.wanted {
		slices.Sort(names)
		if err := d.LoadTables(ctx, conn, schema, slices.Compact(names)); err != nil {
			if err := d.refused("schemas", schema, err); err != nil {
				return err
			}
		}
	}
	if d.source.registry.catalog.HasRules() {
		return d.trace(ctx)
	}
	return nil
}

// trace comes last, so that it covers each table that was listed. If the source refuses, its tables stay in doubt.
func (d *discovery) trace(ctx context.Context) error {
	tracer, ok := d.conn.(connectors.Tracer)
	if !ok {
		d.Dependencies = &connectors.Dependencies{}
		return nil
	}
	found, err := tracer.Dependencies(ctx, slices.Sorted(maps.Keys(d.Schemas)))
	if err != nil {
		if err := d.refused("dependencies", "", err); err != nil {
			return err
		}
		d.Outdated = d.source.lastObjects()
		d.source.log.Warn("cannot learn which tables read others; roles with policies are denied them", "error", d.Refusal("dependencies", ""))
		return nil
	}
	d.source.noteRenames(found)
	d.Dependencies = found
	return nil
}

// refused notes what the source found wrong with a request. It gives back an error that is no fault of the catalog's.
func (d *discovery) refused(key, value string, err error) error {
	if _, isPassword := errors.AsType[connectors.RefusedLogin](err); isPassword || IsOutage(err) || d.conn.Broken() {
		return err
	}
	d.NoteRefusal(key, value, d.source.secrets.Replace(err.Error()))
	return nil
}

// list finds the names in one of the source's schemas. They are nil if the source refuses.
func (d *discovery) list(ctx context.Context, schema string) ([]string, error) {
	if d.Schemas[schema] == nil {
		names, err := d.conn.TableNames(ctx, schema)
		if err != nil {
			return nil, d.refused("schemas", schema, err)
		}
		d.Schemas[schema] = &meta.Schema{Names: names, Tables: map[string]*meta.Table{}}
	}
	return d.Schemas[schema].Names, nil
}

func (d *discovery) schema(ctx context.Context, ours, theirs string) error {
	names, err := d.list(ctx, theirs)
	if err != nil {
		return err
	}
	names = d.source.discovered(ours, names)
	renamed := map[string]bool{}
	for _, remote := range d.Remotes {
		renamed[remote.Table] = true
	}
	before := d.source.known.Load()
	for i, name := range names {
		// One table shows how the source spells the schema in the names of all.
		isSample := i == 0 && d.source.registry.catalog.HasRules()
		_, inCatalog := d.source.registry.catalog.Tables[catalog.Name{Schema: ours, Table: d.source.fold(name)}]
		if len(names) <= hugeSchema || isSample || inCatalog || renamed[name] || before != nil && before.Table(meta.Name{Schema: theirs, Table: name}) != nil {
			d.wanted[theirs] = append(d.wanted[theirs], name)
		}
	}
	return nil
}

func (d *discovery) override(ctx context.Context, name catalog.Name, entry *catalog.TableEntry) error {
	if sql := queryOf(entry); sql != "" {
		describe := d.conn.Describe
		if describer, ok := d.conn.(connectors.TableDescriber); ok {
			describe = describer.DescribeTable
		}
		columns, err := describe(ctx, sql)
		if errors.Is(err, connectors.ErrPending) {
			d.PendingQueries = append(d.PendingQueries, sql)
			return nil
		} else if err != nil {
			return d.refused("sql", sql, err)
		}
		d.Queries[sql] = meta.ColumnsOf(columns)
	}
	if entry.Remote == "" {
		return nil
	}
	schema, table, err := d.conn.Resolve(entry.Remote)
	if err != nil {
		return d.refused("remote", entry.Remote, err)
	}
	d.Remotes[entry.Remote] = meta.Name{Schema: schema, Table: table}
	remote, _ := d.source.resolve(d.Metadata, name, entry)
	if _, err = d.list(ctx, remote.Schema); d.Schemas[remote.Schema] != nil {
		d.wanted[remote.Schema] = append(d.wanted[remote.Schema], remote.Table)
	}
	return err
}

// queryOf is an entry's SQL without a last semicolon, since it is sent as a subquery.
func queryOf(entry *catalog.TableEntry) string { return strings.TrimRight(entry.SQL, "; \t\r\n") }

// resolve finds the table that an entry's `remote` names. Without a schema, it is in the one that the entry's stands for.
func (s *Source) resolve(m *meta.Metadata, name catalog.Name, entry *catalog.TableEntry) (meta.Name, bool) {
	remote, ok := m.Remotes[entry.Remote]
	remote.Schema = m.RemoteSchema(cmp.Or(remote.Schema, s.config.Schemas[catalog.Ident(name.Schema)]))
	return remote, ok
}

// loadTable gives a table of m, and asks the source for it if its columns are not loaded. It is nil if it is gone.
func (s *Source) loadTable(ctx context.Context, m *meta.Metadata, name meta.Name) (*meta.Table, error) {
	if t := m.Table(name); t != nil {
		return t, nil
	}
	err := s.await(ctx, func(ctx context.Context) error {
		return s.withConnection(ctx, func(ctx context.Context, conn connectors.Conn) error {
			return m.LoadTables(ctx, conn, name.Schema, []string{name.Table})
		})
	})
	if err != nil {
		return nil, err
	}
	s.unsaved.Wake()
	return m.Table(name), nil
}
