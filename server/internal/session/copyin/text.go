package copyin

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/server/internal/session/charset"
)

// endMarker, alone in its line, ends the data.
const endMarker = `\.`

type field struct {
	text   string
	isNull bool
}

func (r *Reader) readText() error {
	if r.Header && r.line == 0 {
		if err := r.readHeader(); err != nil {
			return err
		}
	}
	if err := r.readFields(); err != nil {
		return err
	}
	if len(r.fields) > len(r.Columns) {
		return malformed("extra data after last expected column")
	}
	for place, column := range r.Columns {
		if place >= len(r.fields) {
			return malformed(`missing data for column "%s"`, column.Name)
		}
		f := r.fields[place]
		if f.isNull && !r.forceNotNull[place] || !f.isNull && r.forceNull[place] && f.text == r.Null {
			r.row[place] = types.Null
			continue
		}
		v, err := types.Parse(column.Type, f.text, r.Settings)
		if err := r.store(place, v, err); err != nil {
			return cmp.Or(r.Settings.Stopped(), err)
		}
	}
	// A value that was read as the statement stopped may be cut short.
	return r.Settings.Stopped()
}

func (r *Reader) readHeader() error {
	err := r.readFields()
	if !r.MatchHeader || err != nil && !types.IsEnd(err) {
		return err
	}
	if len(r.fields) != len(r.Columns) {
		return malformed("wrong number of fields in header line: got %d, expected %d", len(r.fields), len(r.Columns))
	}
	for i, f := range r.fields {
		if f.isNull || f.text != r.Columns[i].Name {
			return malformed(`column name mismatch in header line field %d: got "%s", expected "%s"`, i+1, f.text, r.Columns[i].Name)
		}
	}
	return nil
}

// readLine gives the data up to and with the next newline, in UTF-8. No encoding has that byte inside a character.
// before counts the bytes of the row's earlier lines.
func (r *Reader) readLine(before int) (string, error) {
	line, err := r.in.ReadSlice('\n')
	for r.buffer = r.buffer[:0]; errors.Is(err, bufio.ErrBufferFull); line, err = r.in.ReadSlice('\n') {
		if err := r.checkSize(before + len(r.buffer) + len(line)); err != nil {
			return "", err
		}
		r.buffer = append(r.buffer, line...)
	}
	if len(r.buffer) > 0 {
		line = append(r.buffer, line...)
	}
	if err != nil && (!types.IsEnd(err) || len(line) == 0) {
		return "", err
	} else if err := r.checkSize(before + len(line)); err != nil {
		return "", err
	}
	return r.Charset.Decode(string(line))
}

func (r *Reader) readFields() error {
	r.line, r.fields = r.line+1, r.fields[:0]
	record, err := r.readRecord()
	if err != nil {
		return err
	}
	if r.Format == "csv" {
		return r.splitCSV(record)
	}
	return r.splitText(record)
}

// readRecord joins the lines of one row, and takes off its ending.
func (r *Reader) readRecord() (string, error) {
	var record strings.Builder
	for open := false; ; {
		line, err := r.readLine(record.Len())
		if types.IsEnd(err) && record.Len() > 0 {
			return record.String(), nil
		} else if err != nil {
			return "", err
		}
		if open = r.goesOn(line, open); open {
			record.WriteString(line)
			continue
		}
		if line, err = r.withoutEnding(line); record.Len() > 0 {
			return record.String() + line, err
		} else if line == endMarker && err == nil {
			return "", io.EOF
		}
		return line, err
	}
}

// goesOn reports whether a line's newline is data. In CSV, quoted says so of the line before.
func (r *Reader) goesOn(line string, quoted bool) bool {
	if r.Format != "csv" {
		body, hasNewline := strings.CutSuffix(line, "\n")
		return hasNewline && (len(body)-len(strings.TrimRight(body, `\`)))%2 == 1
	}
	for i := 0; i < len(line); i++ {
		if quoted && r.isEscape(line, i) {
			i++
		} else if line[i] == r.Quote {
			quoted = !quoted
		}
	}
	return quoted
}

func (r *Reader) isEscape(text string, at int) bool {
	return text[at] == r.Escape && at+1 < len(text) && (text[at+1] == r.Escape || text[at+1] == r.Quote)
}

// withoutEnding holds each line to the ending of the first.
func (r *Reader) withoutEnding(line string) (string, error) {
	body, hasNewline := strings.CutSuffix(line, "\n")
	if !hasNewline {
		return line, nil
	}
	if r.ending == "" {
		if r.ending = "\n"; strings.HasSuffix(body, "\r") {
			r.ending = "\r\n"
		}
	}
	body, ok := strings.CutSuffix(line, r.ending)
	if !ok {
		return "", malformed("literal newline found in data")
	}
	return body, nil
}

var errCarriageReturn = malformed("literal carriage return found in data")

func (r *Reader) splitText(record string) error {
	start, escaped := 0, false
	for i := 0; i <= len(record); i++ {
		switch {
		case i == len(record) || record[i] == r.Delimiter:
			f := field{text: record[start:i], isNull: record[start:i] == r.Null}
			if escaped && !f.isNull {
				var err error
				if f.text, err = unescape(f.text); err != nil {
					return err
				}
			}
			r.fields, start, escaped = append(r.fields, f), i+1, false
		case record[i] == '\r':
			return errCarriageReturn
		case record[i] == '\\':
			i, escaped = min(i+1, len(record)-1), true
		}
	}
	return nil
}

func unescape(text string) (string, error) {
	const letters, controls = "bfnrtv", "\b\f\n\r\t\v"
	var out strings.Builder
	for {
		plain, rest, _ := strings.Cut(text, `\`)
		if out.WriteString(plain); rest == "" {
			return charset.Charset{}.Decode(out.String())
		}
		b, width := rest[0], 1
		if octal := leading(rest, "01234567", 3); octal != "" {
			b, width = byteOf(octal, 8), len(octal)
		} else if hex := leading(rest[1:], "0123456789abcdefABCDEF", 2); b == 'x' && hex != "" {
			b, width = byteOf(hex, 16), 1+len(hex)
		} else if i := strings.IndexByte(letters, b); i >= 0 {
			b = controls[i]
		} else if b == '.' {
			return "", malformed("end-of-copy marker corrupt")
		}
		out.WriteByte(b)
		text = rest[width:]
	}
}

// leading gives the digits that a text starts with, up to so many.
func leading(text, digits string, most int) string {
	text = text[:min(len(text), most)]
	return text[:len(text)-len(strings.TrimLeft(text, digits))]
}

func byteOf(digits string, base int) byte {
	n, _ := strconv.ParseUint(digits, base, 16) // leading has checked them
	return byte(n)
}

func (r *Reader) splitCSV(record string) error {
	start, quoted, hasQuotes := 0, false, false
	unquoted := r.buffer[:0]
	for i := 0; i <= len(record); i++ {
		switch {
		case i == len(record) && quoted:
			return malformed("unterminated CSV quoted field")
		case i == len(record) || record[i] == r.Delimiter && !quoted:
			f := field{text: record[start:i], isNull: !hasQuotes && record[start:i] == r.Null}
			if hasQuotes {
				f.text = string(unquoted)
			}
			r.fields, start, hasQuotes, unquoted = append(r.fields, f), i+1, false, unquoted[:0]
		case quoted && r.isEscape(record, i):
			i++
			unquoted = append(unquoted, record[i])
		case record[i] == r.Quote:
			quoted, hasQuotes = !quoted, true
		case record[i] == '\r' && !quoted:
			return errCarriageReturn
		default:
			unquoted = append(unquoted, record[i])
		}
	}
	r.buffer = unquoted
	return nil
}
