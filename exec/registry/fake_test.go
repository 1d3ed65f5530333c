package registry

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec/pool"
	"github.com/pgweave/pgweave/exec/schedule"
	"github.com/pgweave/pgweave/pg/sqlerr"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A server is a source in memory with one schema, main. Its columns are numeric(10,2), and a table's first is its key.
type server struct {
	mu     sync.Mutex
	tables map[string]string // each table's columns, with blanks between
	down   bool
	// refuses is set while the password is wrong.
	refuses bool
	// delay is how long connecting takes.
	delay time.Duration
	// slowness is how long a discovery takes.
	slowness time.Duration
	// added is how many rows each table has gained.
	added float64
	// life counts restarts, which break every connection.
	life                    int
	open, dialed, described int
}

func (s *server) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *server) setDown(down bool) { s.with(func() { s.down, s.life = down, s.life+1 }) }

func (s *server) Connect(ctx context.Context) (conn connectors.Conn, err error) {
	var delay time.Duration
	s.with(func() { delay = s.delay })
	select {
	case <-time.After(delay):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	s.with(func() {
		if s.dialed++; s.down {
			err = errors.New("no route for u:hunter2")
			return
		} else if s.refuses {
			err = connectors.RefusedLogin{Err: errors.New("wrong password")}
			return
		}
		s.open++
		conn = &fakeConn{server: s, life: s.life}
	})
	return conn, err
}

func (s *server) Dialect(f connectors.Facts) *connectors.Dialect {
	return &connectors.Dialect{Name: f.Version}
}

func (s *server) Close() error { return nil }

type fakeConn struct {
	connectors.Conn
	server *server
	life   int
	// silent is set for a link that is cut without a word.
	silent bool
}

func (c *fakeConn) Facts(ctx context.Context) (connectors.Facts, error) {
	var slowness time.Duration
	c.server.with(func() { slowness = c.server.slowness })
	if schedule.Sleep(ctx, slowness); ctx.Err() != nil {
		return connectors.Facts{}, ctx.Err()
	}
	return connectors.Facts{Version: "v1", DefaultSchema: "main"}, nil
}

func (c *fakeConn) TableNames(_ context.Context, schema string) (names []string, err error) {
	if schema != "main" {
		return nil, sqlerr.New(sqlerr.InvalidSchemaName, "no schema %s", schema)
	}
	c.server.with(func() { names = slices.Sorted(maps.Keys(c.server.tables)) })
	return names, nil
}

func columnsOf(list string) (columns []connectors.Column) {
	for name := range strings.FieldsSeq(list) {
		columns = append(columns, connectors.Column{Remote: name, Type: connectors.Decimal(10, 2), Distinct: 5})
	}
	return columns
}

func (c *fakeConn) Tables(_ context.Context, schema string, names []string) (tables []connectors.Table, err error) {
	c.server.with(func() {
		for _, name := range names {
			if list, ok := c.server.tables[name]; ok {
				c.server.described++
				tables = append(tables, connectors.Table{Remote: []string{schema, name}, Columns: columnsOf(list), PrimaryKey: []int{0}, Rows: 9 + c.server.added})
			}
		}
	})
	return tables, nil
}

func (c *fakeConn) Resolve(remote string) (schema, table string, err error) {
	if schema, table, ok := strings.Cut(remote, "."); ok {
		return schema, table, nil
	}
	return "", remote, nil
}

func (c *fakeConn) Describe(_ context.Context, sql string) ([]connectors.Column, error) {
	if list, ok := strings.CutPrefix(sql, "GIVE "); ok {
		return columnsOf(list), nil
	}
	return nil, sqlerr.New(sqlerr.SyntaxError, "syntax error")
}

func (c *fakeConn) Ping(context.Context) error {
	if c.silent {
		return errors.New("no answer")
	}
	return nil
}

func (c *fakeConn) Broken() (broken bool) {
	c.server.with(func() { broken = c.life != c.server.life })
	return broken
}

func (c *fakeConn) Close() error {
	c.server.with(func() { c.server.open-- })
	return nil
}

// A world is two servers, a and b, and a data folder.
type world struct {
	*testing.T
	a, b *server
	dir  string
}

func newWorld(t *testing.T) *world {
	return &world{
		T: t, dir: t.TempDir(),
		a: &server{tables: map[string]string{"Customers": "CustomerID Name"}},
		b: &server{tables: map[string]string{"orders": "id total"}},
	}
}

// twoSources ends inside b's entry, on line 8.
const twoSources = `version: 1
sources:
  a:
    type: fake
    dsn: fake://u:hunter2@a
  b:
    type: fake
    dsn: fake://u:hunter2@b
`

func (w *world) tryOpen(text string) (*Registry, error) {
	w.Helper()
	path := filepath.Join(w.dir, "c.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		w.Fatal(err)
	}
	c, err := catalog.Load(path)
	if err != nil {
		w.Fatal(err)
	}
	r, err := Open(w.Context(), c, Options{DataDir: w.dir, Connectors: []connectors.Connector{{
		Type: "fake",
		Open: func(c connectors.Config) (connectors.Source, error) {
			if s := map[string]*server{"a": w.a, "b": w.b}[c.Name]; s != nil {
				return s, nil
			}
			return nil, errors.New("cannot parse " + c.DSN)
		},
	}}})
	if err == nil {
		r.Start(w.Context())
		w.Cleanup(r.Close)
	}
	return r, err
}

func (w *world) open(text string) *Registry {
	w.Helper()
	r, err := w.tryOpen(text)
	if err != nil {
		w.Fatal(err)
	}
	return r
}

func (w *world) lookup(s *Snapshot, name string) (*catalog.Table, error) {
	schema, table, _ := strings.Cut(name, ".")
	found, _, err := s.Lookup(w.Context(), catalog.Name{Schema: schema, Table: table})
	return found, err
}

func (w *world) table(r *Registry, name string) *catalog.Table {
	w.Helper()
	table, err := w.lookup(r.Snapshot(), name)
	if table == nil {
		w.Fatalf("no table %s: %v", name, err)
	}
	return table
}

func (w *world) acquire(s *Source) *pool.Lease {
	w.Helper()
	lease, err := s.Acquire(w.Context())
	if err != nil {
		w.Fatal(err)
	}
	return lease
}

func (w *world) expectDown(err error) {
	w.Helper()
	if !sqlerr.Is(err, sqlerr.UnableToConnect) || err.Error() != `could not connect to source "b": no route for u:[hidden]` {
		w.Errorf("got %v, want b to be down", err)
	}
}
