package e2e_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/internal/harness"
)

var (
	kills     = flag.Int("kills", 6, "how many times TestCacheSurvivesKills kills the server")
	smallDisk = flag.String("small-disk", "", "a folder on a file system of under 64 MB, which TestCacheSurvivesFullDisk may fill")
	seaweedFS = flag.String("weed", "", "SeaweedFS's program, on which the tests of caches and files then run too")
)

const (
	salesSum = "SELECT count(*), count(DISTINCT id), sum(id * amount), max(at) FROM s.sales"
	// moreSales changes old rows and adds new ones.
	moreSales = `UPDATE s.sales SET amount = amount + 1, at = (SELECT max(at) FROM s.sales) WHERE random() < 0.02;
		INSERT INTO s.sales SELECT top + i, last + interval '1 minute', 1, 1
		FROM (SELECT max(id), max(at) FROM s.sales) m(top, last), generate_series(1, 300) i`
	trackedSales = "tables: {s.sales: {cache: {refresh: manual, incremental: {column: at}}}}\n"
)

func TestCacheSurvivesKills(t *testing.T) {
	for name, keys := range map[string]string{"full": manualSales, "incremental": trackedSales} {
		t.Run(name, func(t *testing.T) {
			r, random := newCacheRig(t, shopSQL, keys), rand.New(rand.NewPCG(*seed, 0))
			kept := 0
			for range *kills / 2 {
				began := time.Now()
				r.refresh("s.sales")
				took, before := time.Since(began), answerText(t, r.source, salesSum)
				r.change(moreSales)
				answered := make(chan harness.Answer)
				client := harness.NewClient(t, r.server.DSN())
				rows(t, client, "SELECT 1")
				go func() { answered <- client.Ask(harness.Query{SQL: "REFRESH MATERIALIZED VIEW s.sales"}) }()
				time.Sleep(time.Duration(random.Float64() * 1.2 * float64(took)))
				r.server.Signal(syscall.SIGKILL)
				isDone := (<-answered).Err == nil
				r.server.Restart("")
				r.client = r.server.Client(t)
				r.expect("SELECT state FROM pgweave.caches", "ready")
				if got := r.value(salesSum); got == before && !isDone {
					kept++
				} else if after := answerText(t, r.source, salesSum); got != after {
					t.Fatalf("got %q, which is neither %q nor %q", got, before, after)
				}
			}
			r.refresh("s.sales")
			r.agrees("SELECT * FROM s.sales")
			if left, _ := os.ReadDir(r.server.Path("data", "cached_tables")); len(left) > 5 {
				t.Errorf("the data folder has %v", left)
			}
			t.Logf("%d of %d kills left the old version, and the others the new", kept, *kills/2)
		})
	}
}

// Without -small-disk, a limit on the size of the server's files stands in for a full disk.
func TestCacheSurvivesFullDisk(t *testing.T) {
	if _, err := exec.LookPath("prlimit"); err != nil && *smallDisk == "" {
		t.Skip("it needs prlimit or -small-disk")
	}
	for name, keys := range map[string]string{"full": manualSales, "incremental": trackedSales} {
		t.Run(name, func(t *testing.T) {
			r := newCacheRig(t, shopSQL, keys)
			leave := func(room int) {
				limit := fmt.Sprintf("--fsize=%d:", room)
				if out, err := exec.Command("prlimit", "--pid", strconv.Itoa(r.server.PID()), limit).CombinedOutput(); err != nil {
					t.Fatal(err, string(out))
				}
			}
			if *smallDisk != "" {
				leave = moveToSmallDisk(r)
			}
			refused := 0
			for _, room := range []int{0, 8 << 10, 20 << 10, 100 << 10, 270 << 10, 400 << 10, 600 << 10} {
				before := r.value(salesSum)
				r.change(moreSales)
				leave(room)
				if a := r.client.Ask(harness.Query{SQL: "REFRESH MATERIALIZED VIEW s.sales"}); a.Err != nil {
					if refused++; a.Code() != "53100" {
						t.Errorf("with %d bytes of room: %v", room, a.Err)
					}
					r.expect(salesSum, before)
				}
				leave(1 << 30)
				r.refresh("s.sales")
				r.agrees(salesSum)
			}
			r.restart(keys)
			if r.agrees("SELECT * FROM s.sales"); refused == 0 {
				t.Error("no refresh ran out of room")
			}
		})
	}
}

// moveToSmallDisk gives a function that fills the disk but for some bytes.
func moveToSmallDisk(r *cacheRig) (leave func(room int)) {
	must := func(err error) {
		if err != nil {
			r.t.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp(*smallDisk, "")
	must(err)
	r.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	r.server.Signal(syscall.SIGKILL)
	must(os.RemoveAll(r.server.Path("data")))
	must(os.Symlink(dir, r.server.Path("data")))
	r.server.Restart("")
	r.connect()
	return func(room int) {
		filler := filepath.Join(dir, "filler")
		if os.WriteFile(filler, make([]byte, 64<<20), 0o600) == nil {
			r.t.Fatal("the small disk is not small")
		}
		info, err := os.Stat(filler)
		must(err)
		must(os.Truncate(filler, max(info.Size()-int64(room), 0)))
	}
}

func TestCacheStore(t *testing.T) {
	t.Run("folder", func(t *testing.T) { testCacheStore(t, t.TempDir()) })
	if *seaweedFS != "" {
		t.Run("s3", func(t *testing.T) { testCacheStore(t, startS3(t)) })
	}
}

// Each read of s.gated is counted, and waits while the test holds an advisory lock.
const gatedSQL = shopSQL + `CREATE SEQUENCE s.reads;
	CREATE FUNCTION s.read() RETURNS SETOF s.sales LANGUAGE plpgsql AS $$ BEGIN
		PERFORM nextval('s.reads'), pg_advisory_xact_lock_shared(1); RETURN QUERY TABLE s.sales; END $$;
	CREATE VIEW s.gated AS SELECT * FROM s.read();`

func testCacheStore(t *testing.T, store string) {
	const period = time.Second
	keys := fmt.Sprintf("cache_store: %s\ntables: {s.gated: {cache: {refresh: {every: %s}, incremental: {column: at, key: [id]}}}}\n", store, period)
	r := newCacheRig(t, gatedSQL, keys)
	servers := []*harness.Server{r.server}
	for range 2 {
		servers = append(servers, harness.Serve(t, harness.Binary(t), r.catalog(keys)))
		if state := answerText(t, servers[len(servers)-1].Client(t), "SELECT state FROM pgweave.caches"); state != "ready" {
			t.Errorf("a new server's cache is %s", state)
		}
	}
	converge := func(on []*harness.Server) {
		t.Helper()
		r.change(moreSales)
		want := answerText(t, r.source, salesSum)
		for _, s := range on {
			client := s.Client(t)
			eventually(t, "a server has the change", func() bool {
				return answerText(t, client, strings.Replace(salesSum, "s.sales", "s.gated", 1)) == want
			})
		}
	}
	reads := func() int {
		n, _ := strconv.Atoi(answerText(t, r.source, "SELECT last_value FROM s.reads"))
		return n
	}
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		converge(servers)
		rows(t, r.source, "SELECT pg_advisory_lock(1)")
		r.expectWaiter()
		refresher := slices.IndexFunc(servers, func(s *harness.Server) bool {
			return answerText(t, s.Client(t), "SELECT refreshing FROM pgweave.caches") == "t"
		})
		servers[refresher].Signal(signal)
		rows(t, r.source, "SELECT pg_advisory_unlock(1)")
		converge(slices.Delete(slices.Clone(servers), refresher, refresher+1))
		if servers[refresher].Signal(syscall.SIGCONT); signal == syscall.SIGKILL {
			servers[refresher].Restart("")
		}
	}
	converge(servers)
	began, before := time.Now(), reads()
	eventually(t, "some periods have passed", func() bool { return reads() >= before+5 })
	periods := time.Since(began).Seconds() / period.Seconds()
	if t.Logf("the source saw 5 refreshes in %.1f periods", periods); periods < 3 {
		t.Error("that is more than one a period")
	}
}

func (r *cacheRig) expectWaiter() {
	eventually(r.t, "a refresh waits at the source", func() bool {
		return answerText(r.t, r.source, `SELECT count(*) > 0 FROM pg_locks JOIN pg_database d ON d.oid = database
			WHERE locktype = 'advisory' AND NOT granted AND datname = current_database()`) == "t"
	})
}
