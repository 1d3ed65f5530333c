package engine

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/types"
)

func TestMemoGivesEachScalarItsOwnResults(t *testing.T) {
	const rows = 100_000
	random := rand.New(rand.NewPCG(1, 2))
	numbers := column{source: source{duckType: duckType{id: duckdb.TypeBigInt}, valid: make(validity, rows/64+1)}, isWord: true}
	for row := range rows {
		// Half of the rows are distinct, so that the memo fills up.
		numbers.copied.AppendWord(random.Int64N([]int64{50, 1 << 40}[row%2]))
		if row%100 != 0 {
			numbers.valid[row/64] |= 1 << (row % 64)
		}
	}
	describe := func(id uint64, v types.Value) types.Value {
		if v.Int() == 7 {
			return types.Null
		}
		return types.NewStr(fmt.Sprint(id, v, strings.Repeat("x", int(v.Int()%300))))
	}
	m, hits := memos.New().(*memo), 0
	for row := range rows {
		id := 1 + random.Uint64N(2)
		f := frame{columns: []column{numbers}, args: make([]types.Value, 1), scalar: &Scalar{Eval: func(args []types.Value) (types.Value, error) {
			return describe(id, args[0]), nil
		}}}
		got, isHit, err := m.resultOf(&f, id, row)
		if want := describe(id, numbers.lend(row)); err != nil || got != want {
			t.Fatalf("row %d: got %v, %v; want %v", row, got, err, want)
		}
		if isHit {
			hits++
		}
	}
	if hits < rows*4/10 || len(m.entries) > memoWords {
		t.Errorf("%d hits, and %d words", hits, len(m.entries))
	}
}

func TestMemoIsUsedOnlyWhereItPays(t *testing.T) {
	for name, c := range map[string]struct {
		cost, withMemo    time.Duration
		hits, least, most int
	}{
		"slow and repeated":   {cost: 500, withMemo: 40, hits: roundRows, least: 98, most: 98},
		"slow and distinct":   {cost: 500, withMemo: 600, least: 1, most: 4},
		"slower with its use": {cost: 100, withMemo: 120, hits: roundRows, least: fillingRounds, most: fillingRounds + 1},
		"quick":               {cost: 30, withMemo: 20, hits: roundRows},
	} {
		var trial memoTrial
		used := 0
		for range 100 {
			id, cost := trial.memoID(), c.cost
			if id != 0 {
				used, cost = used+1, c.withMemo
			}
			trial.note(id, roundRows, c.hits, cost*roundRows)
		}
		if used < c.least || used > c.most {
			t.Errorf("%s: a memo was used in %d rounds", name, used)
		}
	}
}
