package temptable

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/exec/spill"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/stmt"
)

func newTable(owner, name string, onCommit stmt.OnCommit) Table {
	return Table{Name: Name{owner, name}, OnCommit: onCommit, Columns: []catalog.Column{{Name: "n", Type: types.Int8.Type(), NotNull: true}}}
}

// space has no disk.
var space = spill.New(os.TempDir(), budget.New(budget.Amount{Memory: 8 << 20}))

func insert(set *Set, t Table, values ...types.Value) (*Set, error) {
	if found, ok := set.Find(t.Name); ok {
		t = found
	}
	set, _, err := set.Insert(t, space, func(add Adder) error {
		for chunk := range slices.Chunk(values, types.BatchRows) {
			b := types.NewBatch(t.columnTypes())
			for i := range chunk {
				b.AppendRow(chunk[i : i+1])
			}
			if err := add(b, 0, b.Len); err != nil {
				return err
			}
		}
		return nil
	})
	return set, err
}

func expect(t *testing.T, set *Set, owner, want string) {
	t.Helper()
	got := map[string][]int64{}
	for _, table := range set.Served("pg_temp", owner) {
		rows, _ := table.Local(t.Context(), catalog.Request{Columns: []int{0}})
		got[table.Name.Table] = nil
		if err := types.EachRow(rows, []types.Type{types.Int8.Type()}, func(row []types.Value) {
			got[table.Name.Table] = append(got[table.Name.Table], row[0].Int())
		}); err != nil {
			t.Fatal(err)
		}
	}
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestEarlierSetsDoNotChange(t *testing.T) {
	x := newTable("ana", "x", stmt.DeleteRows)
	first, _ := insert(nil, x, types.NewInt(1))
	failed, err := insert(first, x, types.NewInt(2), types.Null)
	if failed != first || !sqlerr.Is(err, sqlerr.NotNullViolation) {
		t.Errorf("got %v", err)
	}
	second, _ := insert(first, x, types.NewInt(3))
	second, _ = insert(second, newTable("ana", "y", stmt.DropTable), types.NewInt(4))
	expect(t, second.Committed(), "ana", "map[x:[]]")
	expect(t, second, "ana", "map[x:[1 3] y:[4]]")
	expect(t, first, "ana", "map[x:[1]]")
	expect(t, second, "bob", "map[]")
}

func TestRowsKeepTheirOrderOverChunksUntilSpaceEnds(t *testing.T) {
	x := newTable("ana", "x", stmt.DropTable)
	var set *Set
	var want []int64
	for count := 1; ; count *= 2 {
		values := make([]types.Value, count)
		for i := range values {
			values[i] = types.NewInt(int64(len(want) + i))
		}
		grown, err := insert(set, x, values...)
		if err != nil {
			if grown != set || !sqlerr.Is(err, sqlerr.ConfigurationLimitExceeded) || count < 4*types.BatchRows {
				t.Errorf("%d rows gave %v", count, err)
			}
			break
		}
		for set = grown; len(want) < 2*count-1; {
			want = append(want, int64(len(want)))
		}
	}
	expect(t, set, "ana", fmt.Sprint(map[string][]int64{"x": want}))
}
