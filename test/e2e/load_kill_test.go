package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

func TestLoadsSurviveKills(t *testing.T) {
	cases, count := loadCases[:1], 2
	if *thorough {
		cases, count = loadCases, *kills
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { checkKills(t, c, count) })
	}
}

// checkKills changes the input again and again. One target is loaded in peace. The other's runs are killed,
// and then two race to catch up.
func checkKills(t *testing.T, c loadCase, count int) {
	dsn := pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, people+"CREATE SCHEMA calm; CREATE SCHEMA troubled")
	direct, random := harness.NewClient(t, dsn), rand.New(rand.NewPCG(*seed, 0))
	command := func(schema string, writers int) *exec.Cmd {
		path := filepath.Join(t.TempDir(), "catalog.yaml")
		target := fmt.Sprintf("{type: postgres, dsn: %q, schemas: {w: %s}, writable: true}", dsn, schema)
		if err := os.WriteFile(path, []byte(harness.Catalog(map[string]string{"w": target, "o": harness.PostgresSource("o", dsn)})+"loads:\n"+c.entry(writers)), 0o600); err != nil {
			t.Fatal(err)
		}
		return exec.Command(harness.Binary(t), "load", "--catalog", path, c.name)
	}
	finish := func(cmd *exec.Cmd) (changes bool) {
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return !strings.HasSuffix(string(out), " 0 inserted, 0 updated, 0 deleted\n")
	}
	isWriting := func() bool {
		return rows(t, direct, "SELECT count(backend_xid) FROM pg_stat_activity WHERE datname = current_database()")[0][0] != "0"
	}
	// start returns once a run has written, or is over. A kill before then would have nothing to spoil.
	start := func(cmd *exec.Cmd) (ended chan error) {
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		ended = make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		for len(ended) == 0 && !isWriting() {
			time.Sleep(5 * time.Millisecond)
		}
		return ended
	}
	var killed, writing, littered int
	for round := 0; killed < count; round++ {
		rows(t, direct, fmt.Sprintf(`DELETE FROM o.people WHERE id %% 3 = %d %% 3; UPDATE o.people SET name = 'n' || %[1]d WHERE id %% 4 = 0;
			INSERT INTO o.people SELECT 1000 * (%[1]d + 1) + n, 'new', n / 7.0, date '2025-01-01' + %[1]d FROM generate_series(1, 100) n`, round))
		writers := 1 + 2*(round%2)
		calm := start(command("calm", 1))
		began := time.Now()
		if err := <-calm; err != nil {
			t.Fatal(err)
		}
		took, victim := time.Since(began), command("troubled", writers)
		ended := start(victim)
		time.Sleep(time.Duration(random.Int64N(1 + int64(took))))
		wasWriting := isWriting()
		// A run that has ended by itself does not count.
		if _ = victim.Process.Kill(); <-ended != nil {
			if killed++; wasWriting {
				writing++
			}
		}
		if rows(t, direct, countStages)[0][0] != "0" {
			littered++
		}
		var racers sync.WaitGroup
		var changed [2]bool
		for i, cmd := range []*exec.Cmd{command("troubled", 1), command("troubled", writers)} {
			racers.Go(func() { changed[i] = finish(cmd) })
		}
		if racers.Wait(); changed[0] && changed[1] {
			t.Fatalf("round %d: the second run changed rows too", round)
		}
		all := "SELECT id, name, score, seen" + c.read + " FROM "
		got, want := direct.Ask(harness.Query{SQL: all + "troubled." + c.name}), direct.Ask(harness.Query{SQL: all + "calm." + c.name})
		if d := (harness.Query{}).Difference(got, want); d != "" || len(got.Rows) < 100 {
			t.Fatalf("round %d: %d rows, %s", round, len(got.Rows), d)
		}
		wantRows(t, direct, "[[0]]", countStages)
	}
	t.Logf("%d runs were killed, %d of them in a transaction that had written, and %d left a staging table", killed, writing, littered)
}
