package postgres

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/connectors"
)

func (s server) temporary(n int, columns []connectors.Type) (*connectors.Table, bool) {
	table, ok := s.tableOf(n, columns)
	return table, ok && !slices.ContainsFunc(columns, func(t connectors.Type) bool { return !s.holdsAll(t) })
}

func (s server) tableOf(n int, columns []connectors.Type) (*connectors.Table, bool) {
	table := &connectors.Table{Remote: []string{"pg_temp", fmt.Sprintf("pgweave_%d", n)}}
	for i, t := range columns {
		name, ok := s.typeName(t)
		column := connectors.Column{Remote: fmt.Sprintf("c%d", i), Type: t, Native: name}
		if (connectors.Operand{Type: t}).HasText() {
			column.Collation, ok = defaultCollation, ok && s.utf8
		}
		if !ok {
			return nil, false
		}
		table.Columns = append(table.Columns, column)
	}
	return table, true
}

func temporaryName(table *connectors.Table) string {
	return "pg_temp." + connectors.QuoteName(table.Remote[1])
}

func (c *conn) Ship(ctx context.Context, table *connectors.Table, rows connectors.Rows) error {
	name := temporaryName(table)
	var definitions []string
	var columns []connectors.Type
	for _, column := range table.Columns {
		definitions, columns = append(definitions, column.Remote+" "+column.Native), append(columns, column.Type)
	}
	// One message saves two round trips. The server's planner needs the statistics, and a small sample will do.
	sql := fmt.Sprintf("CREATE TABLE %[1]s (%[2]s); COPY %[1]s FROM STDIN (FORMAT binary); SET LOCAL default_statistics_target = 10; ANALYZE %[1]s",
		name, strings.Join(definitions, ", "))
	data := c.newCopyData(rows, columns)
	err := c.do(ctx, func(ctx context.Context) error {
		_, err := c.pg.CopyFrom(ctx, data, c.unguard()+sql)
		return err
	})
	if data.err != nil && data.err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return data.err
	}
	return err
}

func (c *conn) Drop(ctx context.Context, table *connectors.Table) error {
	err := c.change(ctx, "DROP TABLE IF EXISTS "+temporaryName(table))
	c.spoilt = c.spoilt || err != nil && !c.writing
	return err
}

// copyData reads as rows in COPY's binary format.
type copyData struct {
	rows     connectors.Rows
	batch    *connectors.Batch
	encoders []func([]byte, *connectors.Vector, int) []byte
	// isFinite is set for each column of intervals, where the server would take an infinite one for a number.
	isFinite []bool
	buffer   []byte
	unread   []byte
	err      error
}

func (c *conn) newCopyData(rows connectors.Rows, columns []connectors.Type) *copyData {
	d := &copyData{rows: rows, batch: connectors.NewBatch(columns), unread: []byte("PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00")}
	for _, t := range columns {
		d.encoders = append(d.encoders, connectors.NewBinaryEncoder(t))
		d.isFinite = append(d.isFinite, element(t) == connectors.Interval && c.major() < 17)
	}
	return d
}

func (d *copyData) Read(p []byte) (int, error) {
	for len(d.unread) == 0 {
		if d.err != nil {
			return 0, d.err
		}
		if d.err = d.rows.Next(d.batch); d.err == nil {
			d.err = d.encode()
		}
	}
	n := copy(p, d.unread)
	d.unread = d.unread[n:]
	return n, nil
}

func (d *copyData) encode() error {
	b := d.buffer[:0]
	for row := range d.batch.Len {
		b = binary.BigEndian.AppendUint16(b, uint16(len(d.encoders)))
		for i, encode := range d.encoders {
			// A length of -1 is NULL.
			b = append(b, 0xff, 0xff, 0xff, 0xff)
			if start, v := len(b), &d.batch.Columns[i]; !v.Nulls[row] {
				b = encode(b, v, row)
				binary.BigEndian.PutUint32(b[start-4:], uint32(len(b)-start))
				if d.isFinite[i] && hasInfiniteInterval(b[start:]) {
					return connectors.Errorf(connectors.FeatureNotSupported, "a PostgreSQL before 17 cannot hold an infinite interval")
				}
			}
		}
	}
	d.buffer, d.unread = b, b
	return nil
}
