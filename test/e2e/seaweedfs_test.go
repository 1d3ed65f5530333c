package e2e_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/pgweave/pgweave/test/pgtest"
)

// startS3 runs SeaweedFS on loopback, points the servers that start afterwards at it, and gives a bucket's URL.
func startS3(t *testing.T) string {
	program := *seaweedFS
	if program == "" {
		found, err := exec.Command("../tool.sh", "weed").Output()
		if err != nil {
			t.Fatalf("this test needs SeaweedFS. Put weed or micromamba on the PATH: %v", err)
		}
		program = strings.TrimSpace(string(found))
	}
	dir, ports := t.TempDir(), map[string]int{}
	args := []string{
		"server", "-dir", dir, "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB", "64",
		"-master.peers", "none", "-volume.max", "32", "-s3", "-s3.port.iceberg", "0", "-s3.config", filepath.Join(dir, "s3.json"),
		"-s3.localSocket", filepath.Join(dir, "s3.sock"), "-filer.localSocket", filepath.Join(dir, "filer.sock"),
	}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		for _, option := range []string{part + ".port", part + ".port.grpc"} {
			port, err := pgtest.FreePort()
			if err != nil {
				t.Fatal(err)
			}
			ports[option], args = port, append(args, "-"+option, strconv.Itoa(port))
		}
	}
	identities := `{"identities": [{"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test-secret"}], "actions": ["Admin", "Read", "Write", "List"]}]}`
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600); err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	weed := exec.Command(program, args...)
	weed.Dir, weed.Stderr = dir, &log
	if err := weed.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_, _ = weed.Process.Kill(), weed.Wait()
		if t.Failed() {
			t.Logf("%.3000s", log.String()[max(log.Len()-3000, 0):])
		}
	})
	endpoint := fmt.Sprint("http://127.0.0.1:", ports["s3.port"])
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret",
		"AWS_REGION": "us-east-1", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("test", "test-secret", ""),
	})
	eventually(t, "SeaweedFS takes objects", func() bool {
		_, _ = client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new("caches")})
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new("caches"), Key: new("probe"), Body: strings.NewReader("x")})
		return err == nil
	})
	return "s3://caches/shop"
}

func openS3(t *testing.T) (store *s3.Client, bucket string) {
	bucket, _, _ = strings.Cut(strings.TrimPrefix(startS3(t), "s3://"), "/")
	return s3.New(s3.Options{
		BaseEndpoint: new(os.Getenv("AWS_ENDPOINT_URL_S3")), UsePathStyle: true, Region: "us-east-1",
		Credentials: credentials.NewStaticCredentialsProvider("test", "test-secret", ""),
	}), bucket
}
