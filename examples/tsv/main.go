// Command tsv is a pgweave with a source of its own: a folder of files in the text format of PostgreSQL's COPY.
// A file's first line has its columns, each written name:type.
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/pgweave/pgweave"
	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/postgres"
)

func main() {
	os.Exit(pgweave.Main(context.Background(), os.Args[1:], postgres.Connector(), connectors.Connector{Type: "tsv", Open: open}))
}

type folder struct {
	files     fs.FS
	typeNamed func(string) (connectors.Type, error)
}

func open(c connectors.Config) (connectors.Source, error) {
	if c.Path == "" {
		return nil, errors.New(`a tsv source needs "path"`)
	}
	return connectors.Scanning(folder{os.DirFS(c.Path), c.TypeNamed}), nil
}

func (f folder) Discover(ctx context.Context) (tables []connectors.Table, _ error) {
	names, _ := fs.Glob(f.files, "*.tsv") // the pattern is right
	for _, name := range names {
		table := connectors.Table{Remote: []string{strings.TrimSuffix(name, ".tsv")}, Rows: -1}
		r, err := f.read(ctx, name)
		if err != nil {
			return nil, err
		}
		table.Columns, _ = r.columns, r.Close()
		tables = append(tables, table)
	}
	return tables, nil
}

// Scan gives every row. It could leave out those that fail request.Filters or request.Bounds.
func (f folder) Scan(ctx context.Context, table *connectors.Table, request connectors.Request) (connectors.Rows, error) {
	r, err := f.read(ctx, table.Remote[0]+".tsv")
	if err != nil {
		return nil, err
	}
	for _, place := range request.Columns {
		if c := table.Columns[place]; place >= len(r.columns) || r.columns[place].Remote != c.Remote || r.columns[place].Type != c.Type {
			// This code has the source discovered again.
			return nil, errors.Join(connectors.Errorf(connectors.DatatypeMismatch, "the columns of %s have changed", table.Name), r.Close())
		}
	}
	r.wanted = request.Columns
	return r, nil
}

type rows struct {
	io.Closer
	ctx     context.Context
	lines   *bufio.Scanner
	columns []connectors.Column
	wanted  []int
}

func (f folder) read(ctx context.Context, name string) (*rows, error) {
	file, err := f.files.Open(name)
	if err != nil {
		return nil, err
	}
	r := &rows{Closer: file, ctx: ctx, lines: bufio.NewScanner(file)}
	r.lines.Scan()
	for field := range strings.SplitSeq(r.lines.Text(), "\t") {
		column, typeName, _ := strings.Cut(field, ":")
		t, err := f.typeNamed(typeName)
		if err != nil {
			return nil, errors.Join(connectors.Errorf(connectors.SourceError, "%s, column %q: %v", name, column, err), file.Close())
		}
		r.columns = append(r.columns, connectors.Column{Remote: column, Type: t})
	}
	return r, nil
}

var escapes = strings.NewReplacer(`\\`, `\`, `\t`, "\t", `\n`, "\n", `\r`, "\r", `\b`, "\b", `\f`, "\f", `\v`, "\v")

// Next gives io.EOF only after the last row, so that a failure never passes for a short table.
func (r *rows) Next(b *connectors.Batch) (err error) {
	b.Reset()
	row := make([]connectors.Value, len(r.wanted))
	for !b.Full() && r.lines.Scan() {
		fields := strings.Split(r.lines.Text(), "\t")
		if len(fields) != len(r.columns) {
			return connectors.Errorf("22P04", "a line has %d fields, not %d", len(fields), len(r.columns))
		}
		clear(row) // the zero Value is NULL
		for i, place := range r.wanted {
			if fields[place] == `\N` {
				continue
			}
			if row[i], err = connectors.ParseText(r.columns[place].Type, escapes.Replace(fields[place])); err != nil {
				return err
			}
		}
		b.AppendRow(row)
	}
	if b.Len == 0 {
		err = io.EOF
	}
	return cmp.Or(r.ctx.Err(), r.lines.Err(), err)
}
