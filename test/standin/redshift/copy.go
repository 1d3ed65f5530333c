package redshift

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	vs "github.com/pgweave/pgweave/test/standin/internal/vendorsql"
)

// Role is the one IAM role that the server may assume. It stands for the keys in the environment.
const Role = "arn:aws:iam::123456789012:role/load"

// copyOptions has each option of COPY that the stand-in knows, with the number of its operands.
var copyOptions = map[string]int{
	"IAM_ROLE": 1, "ACCESS_KEY_ID": 1, "SECRET_ACCESS_KEY": 1, "SESSION_TOKEN": 1, "REGION": 1,
	"MANIFEST": 0, "FORMAT": 1, "CSV": 0, "JSON": 1, "AVRO": 1, "PARQUET": 0, "GZIP": 0, "COMPUPDATE": 1, "STATUPDATE": 1,
	"NULL": 2, "DELIMITER": 2, "DATEFORMAT": 2, "IGNOREHEADER": 1, "MAXERROR": 1, "EMPTYASNULL": 0, "ROUNDEC": 0,
}

// lastCopyCount is a key of a session's settings that no SET can name.
const lastCopyCount = "last copy count"

// A copying is one COPY or UNLOAD.
type copying struct {
	table, columns   []string
	from             string
	options          map[string]string
	client           *s3.Client
	types            []vs.Type
	loaded, rejected int
}

func (c *conn) parseCopy(tokens []vs.Token) *copying {
	job := &copying{options: map[string]string{}}
	end := slices.IndexFunc(tokens, func(t vs.Token) bool { return t.Kind == vs.Constant })
	if end < 3 || !strings.EqualFold(tokens[end-1].Text, "FROM") {
		vs.Reject(vs.Syntax, "COPY reads only from S3")
	}
	names := &job.table
	for _, t := range tokens[1 : end-1] {
		if t.Kind != vs.Symbol {
			*names = append(*names, t.Text)
		} else if t.Text == "(" {
			names = &job.columns
		}
	}
	job.from = tokens[end].Text
	job.parseOptions(tokens[end+1:], copyOptions)
	return job
}

func (job *copying) parseOptions(rest []vs.Token, options map[string]int) {
	for len(rest) > 0 {
		name := strings.ToUpper(rest[0].Text)
		operands, known := options[name]
		if !known || operands >= len(rest) {
			vs.Reject(vs.Syntax, "syntax error at or near %q", rest[0].Text)
		}
		job.options[name], rest = rest[operands].Text, rest[operands+1:]
	}
}

// connect reaches only the server on loopback that the environment names.
func (job *copying) connect() {
	id, secret, endpoint := job.options["ACCESS_KEY_ID"], job.options["SECRET_ACCESS_KEY"], os.Getenv("AWS_ENDPOINT_URL_S3")
	if role, given := job.options["IAM_ROLE"]; given && role != Role {
		vs.Reject(vs.Internal, "User is not authorized to assume IAM Role %s", role)
	} else if given {
		id, secret = os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY")
	}
	if !strings.HasPrefix(endpoint, "http://127.0.0.1:") {
		vs.Reject(vs.Unsupported, "the stand-in has no S3 server")
	}
	job.client = s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: cmp.Or(job.options["REGION"], "us-east-1"), RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(id, secret, job.options["SESSION_TOKEN"]),
	})
}

func (job *copying) read(ctx context.Context, url string, use func(io.Reader)) {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(url, "s3://"), "/")
	object, err := job.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		vs.Reject(vs.Internal, "S3ServiceException for %s with the key %s: %v", url, job.options["ACCESS_KEY_ID"], err)
	}
	defer func() { _ = object.Body.Close() }()
	use(object.Body)
}

func (job *copying) has(option string) bool {
	_, given := job.options[option]
	return given
}

// files gives those that the manifest lists, or whose keys have the prefix.
func (job *copying) files(ctx context.Context) (urls []string) {
	if job.has("MANIFEST") {
		var manifest struct{ Entries []struct{ URL string } }
		job.read(ctx, job.from, func(r io.Reader) { check(json.NewDecoder(r).Decode(&manifest)) })
		for _, entry := range manifest.Entries {
			urls = append(urls, entry.URL)
		}
		return urls
	}
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(job.from, "s3://"), "/")
	for pages := s3.NewListObjectsV2Paginator(job.client, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			vs.Reject(vs.Internal, "S3ServiceException for %s with the key %s: %v", job.from, job.options["ACCESS_KEY_ID"], err)
		}
		for _, object := range page.Contents {
			urls = append(urls, "s3://"+bucket+"/"+*object.Key)
		}
	}
	if urls == nil {
		vs.Reject(vs.Internal, "The specified S3 prefix '%s' does not exist", prefix)
	}
	return urls
}

func (c *conn) copy(ctx context.Context, st *vs.Statement) {
	job := c.parseCopy(st.Tokens)
	records, end := job.reader(), "ROLLBACK"
	if c.session.Status() == 'I' {
		c.postgres(ctx, "BEGIN")
		defer func() { c.postgres(context.WithoutCancel(ctx), end) }()
	}
	job.connect()
	var err error
	job.types, err = c.session.Types(ctx, job.table, job.columns)
	check(err)
	c.copies++
	for _, url := range job.files(ctx) {
		job.read(ctx, url, func(r io.Reader) {
			if job.has("GZIP") {
				r, err = gzip.NewReader(r)
				check(err)
			}
			c.load(ctx, job, url, records(r))
		})
	}
	end, c.session.Settings[lastCopyCount] = "COMMIT", strconv.Itoa(job.loaded)
}
