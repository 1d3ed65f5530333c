package e2e_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/pgtest"
)

var trinoFlag = flag.String("trino", "", `"start" has the tests of Trino start a cluster; or the URL of one that test/trino.sh runs`)

// A cluster is a real Trino, whose errors end the test.
type cluster struct {
	t   *testing.T
	url string
}

// sharedCluster lasts as long as the test binary.
var sharedCluster = sync.OnceValues(func() (string, error) {
	if *trinoFlag != "start" {
		return *trinoFlag, nil
	}
	port, _, err := startTrinoNode()
	if err == nil {
		_, _, err = startTrinoNode(port)
	}
	return "http://127.0.0.1:" + port, err
})

func needsTrino(t *testing.T) {
	if *trinoFlag == "" {
		t.Skip("make trino runs it")
	}
}

func openTrino(t *testing.T) cluster {
	needsTrino(t)
	address, err := sharedCluster()
	if err != nil {
		t.Fatal(err)
	}
	c := cluster{t, address}
	c.awaitNodes(2)
	return c
}

// nodeSupervisor kills a node once its own input closes, which it does however the test binary ends.
const nodeSupervisor = `
dir=$(mktemp -d) || exit
trap 'rm -rf "$dir"' EXIT
"$0" "$dir" "$@" >"$dir/log" 2>&1 </dev/null &
read -r _
kill -9 $!
wait`

// lifelines keeps the supervisors' inputs from being collected, and so closed.
var lifelines []*exec.Cmd

// startTrinoNode starts a coordinator or, given that one's port, a worker.
func startTrinoNode(coordinator ...string) (port string, kill func(), err error) {
	free, portErr := pgtest.FreePort()
	script, pathErr := filepath.Abs("../trino.sh")
	cmd := exec.Command("sh", append([]string{"-c", nodeSupervisor, script, fmt.Sprint(free)}, coordinator...)...)
	cmd.Stderr, lifelines = os.Stderr, append(lifelines, cmd)
	lifeline, pipeErr := cmd.StdinPipe()
	if err := errors.Join(portErr, pathErr, pipeErr); err != nil {
		return "", nil, err
	}
	return fmt.Sprint(free), sync.OnceFunc(func() {
		_ = lifeline.Close()
		_ = cmd.Wait()
	}), cmd.Start()
}

func (c cluster) awaitNodes(count int) {
	c.t.Helper()
	isUp := func() bool {
		found, err := c.try("SELECT count(*) FROM system.runtime.nodes WHERE state = 'active'")
		return err == nil && fmt.Sprint(found[0][0]) == fmt.Sprint(count)
	}
	// Two JVMs may take minutes to start on a busy machine.
	for deadline := time.Now().Add(5 * time.Minute); !isUp(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			c.t.Fatalf("Trino does not have %d nodes", count)
		}
	}
}

// try speaks to Trino without the connector, so that a fault of that cannot hide itself.
func (c cluster) try(sql string) (rows [][]any, err error) {
	for method, next := http.MethodPost, c.url+"/v1/statement"; next != ""; method, sql = http.MethodGet, "" {
		request, err := http.NewRequestWithContext(context.Background(), method, next, strings.NewReader(sql))
		if err != nil {
			return nil, err
		}
		request.Header.Set("X-Trino-User", "test")
		request.Header.Set("X-Trino-Time-Zone", "UTC")
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		var page struct {
			NextURI string
			Data    [][]any
			Error   *struct{ Message string }
		}
		if err := errors.Join(json.NewDecoder(reply.Body).Decode(&page), reply.Body.Close()); err != nil {
			return nil, err
		} else if page.Error != nil {
			return nil, errors.New(page.Error.Message)
		}
		rows, next = append(rows, page.Data...), page.NextURI
	}
	return rows, nil
}

func (c cluster) run(format string, args ...any) [][]any {
	c.t.Helper()
	sql := fmt.Sprintf(format, args...)
	found, err := c.try(sql)
	// A worker loads a catalog at its first use, and fails the query if that takes long.
	for tries := 0; tries < 60 && err != nil && strings.HasPrefix(err.Error(), "No catalog"); tries++ {
		time.Sleep(3 * time.Second)
		found, err = c.try(sql)
	}
	if err != nil {
		c.t.Fatalf("%v\nin: %.500s", err, sql)
	}
	return found
}

// newCatalog makes one that goes when the test ends. Its properties are names and values in turn.
func (c cluster) newCatalog(connector string, properties ...string) string {
	name, with := "c"+strings.ToLower(rand.Text()[:8]), ""
	for i := 0; i < len(properties); i += 2 {
		with += fmt.Sprintf(", %q = '%s'", properties[i], properties[i+1])
	}
	if with != "" {
		with = " WITH (" + with[1:] + ")"
	}
	c.run("CREATE CATALOG %s USING %s%s", name, connector, with)
	c.t.Cleanup(func() { _, _ = c.try("DROP CATALOG " + name) }) // a test may have ended the cluster
	return name
}

func (c cluster) postgresCatalog(dsn string, more ...string) string {
	u, err := url.Parse(dsn)
	if err != nil {
		c.t.Fatal(err)
	}
	name := c.newCatalog("postgresql", append(more, "connection-url", "jdbc:postgresql://"+u.Host+u.Path, "connection-user", u.User.Username())...)
	c.run("SELECT * FROM TABLE(%s.system.query(query => 'SELECT 1 AS loaded'))", name)
	return name
}

// queries counts pgweave's queries at the coordinator that meet a condition.
func (c cluster) queries(condition string) int {
	return int(c.run("SELECT count(*) FROM system.runtime.queries WHERE source = 'pgweave' AND %s", condition)[0][0].(float64))
}
