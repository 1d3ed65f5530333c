package pgbase

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
)

var oneText = []Decoder{sqlkit.AppendBytes}

func textBatch() *connectors.Batch {
	return connectors.NewBatch([]connectors.Type{connectors.Text.Type()})
}

func TestDriverAndInputShareTheRows(t *testing.T) {
	var sent []byte
	var want []string
	for length := range 200 {
		want = append(want, strings.Repeat("x", length))
		sent, _ = (&pgproto3.DataRow{Values: [][]byte{[]byte(want[length])}}).Encode(sent)
		if length%7 == 0 {
			sent, _ = (&pgproto3.NoticeResponse{Message: "between two rows"}).Encode(sent)
		}
	}
	in := &input{buffer: bufio.NewReaderSize(bytes.NewReader(sent), 150)}
	driver, b, taken := pgproto3.NewFrontend(in, nil), textBatch(), 0
	for message, err := driver.Receive(); err == nil; message, err = driver.Receive() {
		if row, ok := message.(*pgproto3.DataRow); ok {
			b.Columns[0].AppendBytes(row.Values[0])
		}
		for body := in.takeRow(); body != nil; body = in.takeRow() {
			if taken++; decodeMessage(b, oneText, body) != nil {
				t.Fatalf("%q was refused", body)
			}
		}
	}
	var got []string
	for row := range b.Columns[0].Nulls {
		got = append(got, string(b.Columns[0].Bytes(row)))
	}
	if !slices.Equal(got, want) || taken == 0 {
		t.Errorf("%d rows differ from those sent; %d came from the buffer", len(got), taken)
	}
}

func TestMalformedRowsAreRefused(t *testing.T) {
	for _, body := range []string{"", "\x00\x00", "\x00\x01\x00\x00", "\x00\x01\x00\x00\x00\x02x", "\x00\x01\xff\xff\xff\xfe"} {
		if decodeMessage(textBatch(), oneText, []byte(body)) == nil {
			t.Errorf("%q was taken", body)
		}
	}
}
