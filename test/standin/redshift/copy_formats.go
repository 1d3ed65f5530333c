package redshift

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/linkedin/goavro/v2"
	"github.com/parquet-go/parquet-go"

	vs "github.com/pgweave/pgweave/test/standin/internal/vendorsql"
)

// columnarOptions are the only ones that the server takes with Parquet.
var columnarOptions = []string{"IAM_ROLE", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "MANIFEST", "FORMAT", "PARQUET", "STATUPDATE"}

// reader picks what takes the job's files apart.
func (job *copying) reader() func(io.Reader) []record {
	switch {
	case job.has("CSV"):
		return job.csvRecords
	case job.options["JSON"] == "auto" && job.columns != nil:
		return job.jsonRecords
	case job.options["AVRO"] == "auto" && job.columns != nil:
		return job.avroRecords
	case !job.has("PARQUET"):
		vs.Reject(vs.Unsupported, "the stand-in loads only CSV, Parquet, and JSON and Avro by the names of listed columns")
	}
	for option := range job.options {
		if !slices.Contains(columnarOptions, option) {
			vs.Reject(vs.Unsupported, "%s argument is not supported for PARQUET based COPY", option)
		}
	}
	return parquetRecords
}

// avroRecords reads the codec from the file. It knows numbers and strings.
func (job *copying) avroRecords(file io.Reader) (records []record) {
	reader, err := goavro.NewOCFReader(file)
	check(err)
	for reader.Scan() {
		object, err := reader.Read()
		check(err)
		r := record{line: len(records) + 1, fields: make([][]byte, len(job.columns))}
		for i, name := range job.columns {
			value := object.(map[string]any)[name]
			union, _ := value.(map[string]any)
			for _, member := range union {
				value = member
			}
			if value != nil {
				r.fields[i] = fmt.Append([]byte{}, value)
			}
		}
		records = append(records, r)
	}
	check(reader.Err())
	return records
}

// parquetRecords goes by the columns' places, not their names. It knows numbers and strings.
func parquetRecords(file io.Reader) (records []record) {
	content, err := io.ReadAll(file)
	check(err)
	opened, err := parquet.OpenFile(bytes.NewReader(content), int64(len(content)))
	check(err)
	for reader, rows := parquet.NewReader(opened), make([]parquet.Row, 1); ; {
		count, err := reader.ReadRows(rows)
		if count == 1 {
			r := record{line: len(records) + 1, fields: make([][]byte, len(rows[0]))}
			for i, value := range rows[0] {
				if !value.IsNull() {
					r.fields[i] = append([]byte{}, value.String()...)
				}
			}
			records = append(records, r)
		}
		if errors.Is(err, io.EOF) {
			return records
		}
		check(err)
	}
}
