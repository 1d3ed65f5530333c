package e2e_test

import (
	"bytes"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/parquet-go/parquet-go"
)

// avroFile has a row with this id and the codec's name, and the next with a NULL.
func avroFile(t *testing.T, codec string, id int) string {
	var file bytes.Buffer
	writer, err := goavro.NewOCFWriter(goavro.OCFConfig{W: &file, CompressionName: codec, Schema: `{"type": "record", "name": "row",
		"fields": [{"name": "note", "type": ["null", "string"]}, {"name": "id", "type": "int"}]}`})
	if err == nil {
		err = writer.Append([]map[string]any{{"id": id, "note": goavro.Union("string", codec)}, {"id": id + 1, "note": nil}})
	}
	if err != nil {
		t.Fatal(err)
	}
	return file.String()
}

// parquetFile has a row with this id and a text, and the next with a NULL.
func parquetFile(t *testing.T, id int32) string {
	type row struct {
		Number int32
		Text   *string
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{id, new("Pärq")}, {id + 1, nil}}, parquet.Compression(&parquet.Snappy)); err != nil {
		t.Fatal(err)
	}
	return file.String()
}
