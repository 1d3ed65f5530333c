package session

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/stmt"
	"github.com/pgweave/pgweave/server/internal/session/charset"
	"github.com/pgweave/pgweave/wire"
)

// binaryHeader is the format's signature, then no flags and no extension.
const binaryHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

// A copier writes COPY's rows, each as one message. As in PostgreSQL, the binary header goes with the first.
type copier struct {
	*stmt.CopyOut
	*encoder
	out     wire.Output
	charset charset.Charset
	forced  []bool
	// special has the bytes that make a field need escapes or quotes.
	special                string
	isSpecial              [256]bool
	line, field, converted []byte
}

func (s *Session) describeCopyOut(ctx context.Context, st *prepared, c *stmt.CopyOut) error {
	return s.bindSelect(ctx, st, c.Select)
}

func (s *Session) copyOut(ctx context.Context, p *portal, options *stmt.CopyOut, out wire.Output) (tag string, err error) {
	c := &copier{CopyOut: options, out: out, charset: s.settings.Charset()}
	columns, _ := withFormats(columnsOf(p.bound.query), []bool{c.Format == "binary"})
	if err := c.prepare(columns); err != nil {
		return "", err
	}
	p.sendsAllAs = columns
	var count int64
	err = s.advance(ctx, p, func(rows *cursor) (err error) {
		c.encoder = s.newEncoder(columns, types.ColumnsOf(rows.batch))
		if err := c.begin(); err != nil {
			return err
		}
		count, err = rows.forward(ctx, stmt.AllRows, s.withSourceBinary(ctx, columns, types.ColumnsOf(rows.batch), c.write))
		return err
	})
	if err == nil && c.Format == "binary" {
		err = out.CopyData(binary.BigEndian.AppendUint16(c.line, math.MaxUint16))
	}
	if err == nil {
		out.CopyDone()
	}
	return p.counted("COPY", count, err)
}

func (c *copier) prepare(columns []wire.Column) (err error) {
	c.forced = slices.Repeat([]bool{c.ForceQuoteAll}, len(columns))
	for _, name := range c.ForceQuote {
		place := slices.IndexFunc(columns, func(column wire.Column) bool { return column.Name == name })
		if place < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, name)
		}
		c.forced[place] = true
	}
	c.special = "\b\f\n\r\t\v\\" + string(c.Delimiter)
	if c.Format == "csv" {
		c.special = string([]byte{'\n', '\r', c.Delimiter, c.Quote})
	}
	for _, b := range []byte(c.special) {
		c.isSpecial[b] = true
	}
	if c.Encoding != "" {
		c.charset, err = charset.Find(c.Encoding)
	}
	return err
}

func (c *copier) begin() error {
	c.out.CopyStart(c.Format == "binary", len(c.columns))
	if c.Format == "binary" {
		c.line = []byte(binaryHeader)
	}
	if !c.Header {
		return nil
	}
	for i, column := range c.columns {
		c.addField(i, []byte(column.Name), false, false)
	}
	return c.endLine()
}

func (c *copier) write(b *types.Batch, first, end int) error {
	c.batch = b
	writeRow := c.writeText
	if c.Format == "binary" {
		writeRow = c.writeBinary
	}
	for row := first; row < end; row++ {
		if err := writeRow(row); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) writeText(row int) error {
	for i := range c.columns {
		var null bool
		c.field, null = c.AppendField(c.field[:0], row, i)
		c.addField(i, c.field, null, c.forced[i])
	}
	return c.endLine()
}

func (c *copier) addField(place int, field []byte, null, forced bool) {
	if place > 0 {
		c.line = append(c.line, c.Delimiter)
	}
	switch isSpecial := slices.ContainsFunc(field, func(b byte) bool { return c.isSpecial[b] }); {
	case null:
		c.line = append(c.line, c.Null...)
	// A line of \. alone would end the data.
	case c.Format == "csv" && (isSpecial || forced || string(field) == c.Null || len(c.columns) == 1 && string(field) == `\.`):
		c.addQuoted(field)
	case isSpecial:
		c.addEscaped(field)
	default:
		c.line = append(c.line, field...)
	}
}

func (c *copier) addQuoted(field []byte) {
	c.line = append(c.line, c.Quote)
	for _, b := range field {
		if b == c.Quote || b == c.Escape {
			c.line = append(c.line, c.Escape)
		}
		c.line = append(c.line, b)
	}
	c.line = append(c.line, c.Quote)
}

func (c *copier) addEscaped(field []byte) {
	for _, b := range field {
		if i := strings.IndexByte(c.special, b); i >= 0 {
			c.line, b = append(c.line, '\\'), []byte{'b', 'f', 'n', 'r', 't', 'v', '\\', c.Delimiter}[i]
		}
		c.line = append(c.line, b)
	}
}

func (c *copier) endLine() (err error) {
	c.converted, err = c.charset.Append(c.converted[:0], append(c.line, '\n'))
	c.line = c.line[:0]
	if err != nil {
		return err
	}
	return c.out.CopyData(c.converted)
}

func (c *copier) writeBinary(row int) (err error) {
	var fields wire.Rows = c.encoder
	if c.charset.Converts() {
		if fields, err = c.convert(row, c.charset); err != nil {
			return err
		}
	}
	c.line = binary.BigEndian.AppendUint16(c.line, uint16(len(c.columns)))
	for i := range c.columns {
		var null bool
		if c.field, null = fields.AppendField(c.field[:0], row, i); null {
			c.line = binary.BigEndian.AppendUint32(c.line, math.MaxUint32)
		} else {
			c.line = append(binary.BigEndian.AppendUint32(c.line, uint32(len(c.field))), c.field...)
		}
	}
	err = c.out.CopyData(c.line)
	c.line = c.line[:0]
	return err
}
