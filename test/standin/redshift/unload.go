package redshift

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	vs "github.com/pgweave/pgweave/test/standin/internal/vendorsql"
)

var unloadOptions = map[string]int{
	"IAM_ROLE": 1, "ACCESS_KEY_ID": 1, "SECRET_ACCESS_KEY": 1, "SESSION_TOKEN": 1, "REGION": 1,
	"MANIFEST": 0, "VERBOSE": 0, "DELIMITER": 1, "ESCAPE": 0, "NULL": 2, "GZIP": 0, "MAXFILESIZE": 2,
}

const (
	lastUnloadCount = "last unload count"
	// Each slice writes one file, and takes so many rows in its turn.
	sliceCount, sliceRun = 4, 1000
)

type unloadedFile struct {
	URL  string `json:"url"`
	Meta struct {
		Rows int `json:"record_count"`
	} `json:"meta"`
	text bytes.Buffer
}

// unload writes its empty files before the query runs, so that one which fails or is cancelled leaves some behind.
func (c *conn) unload(ctx context.Context, tokens []vs.Token) {
	if len(tokens) < 6 || tokens[2].Kind != vs.Constant || !strings.EqualFold(tokens[4].Text, "TO") {
		vs.Reject(vs.Syntax, "UNLOAD takes a query in quotes, and a place in S3")
	}
	job := &copying{from: tokens[5].Text, options: map[string]string{}}
	if job.parseOptions(tokens[6:], unloadOptions); !job.has("GZIP") || !job.has("VERBOSE") {
		vs.Reject(vs.Unsupported, "the stand-in unloads only compressed text with a verbose manifest")
	}
	job.connect()
	files := make([]unloadedFile, sliceCount)
	for i := range files {
		files[i].URL = fmt.Sprintf("%s%04d_part_00.gz", job.from, i)
		job.put(ctx, files[i].URL, nil)
	}
	count := c.unloadRows(ctx, job, c.parse(tokens[2].Text)[0], files)
	c.session.Settings[lastUnloadCount] = strconv.Itoa(count)
	for i := range min((count+sliceRun-1)/sliceRun, sliceCount) {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := files[i].text.WriteTo(w)
		check(cmp.Or(err, w.Close()))
		job.put(ctx, files[i].URL, packed.Bytes())
	}
	manifest, err := json.Marshal(map[string][]unloadedFile{"entries": files})
	check(err)
	job.put(ctx, job.from+"manifest", manifest)
}

func (c *conn) unloadRows(ctx context.Context, job *copying, query *vs.Statement, files []unloadedFile) (count int) {
	delimiter, escaper := cmp.Or(job.options["DELIMITER"], "|"), strings.NewReplacer()
	if job.has("ESCAPE") {
		escaper = strings.NewReplacer("\n", "\\\n", "\r", "\\\r", `\`, `\\`, delimiter, `\`+delimiter)
	}
	var columns []vs.Column
	_, err := c.session.Run(ctx, query, nil, vs.Receiver{Columns: func(of []vs.Column) { columns = of }, Row: func(row [][]byte) error {
		fields := make([]string, len(row))
		for i, text := range row {
			switch t := columns[i].Type; {
			case text == nil && t.Name == "super":
				fields[i] = "null"
			case text == nil:
				fields[i] = job.options["NULL"]
			case t.Kind == vs.Float:
				// The guide warns that digits may be lost.
				f, _ := strconv.ParseFloat(string(text), 64)
				fields[i] = strconv.FormatFloat(f, 'g', 15, 64)
			default:
				fields[i] = escaper.Replace(string(c.output(t, 0, text)))
			}
		}
		file := &files[count/sliceRun%sliceCount]
		file.text.WriteString(strings.Join(fields, delimiter) + "\n")
		count, file.Meta.Rows = count+1, file.Meta.Rows+1
		return nil
	}})
	check(err)
	return count
}

func (job *copying) put(ctx context.Context, url string, content []byte) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(url, "s3://"), "/")
	if _, err := job.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(content)}); err != nil {
		check(ctx.Err())
		vs.Reject(vs.Internal, "S3ServiceException for %s with the key %s: %v", url, job.options["ACCESS_KEY_ID"], err)
	}
}
