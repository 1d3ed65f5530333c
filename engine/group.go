package engine

import (
	"strconv"
	"strings"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// A Group is the rows that GroupSQL has collected. They lie in the engine's memory, and so they and their values are only valid
// during the call that was given them.
type Group struct {
	columns     []column
	first, rows int
}

// GroupSQL is the aggregate call that collects the argument of a Scalar with Fold; FILTER or OVER may follow. There is at least one
// column, and each has the TypeSQL of its type among the Scalar's Args.
func GroupSQL(columns []string) string {
	if len(columns) == 1 {
		return "list(" + columns[0] + ")"
	}
	fields := make([]string, len(columns))
	for i, sql := range columns {
		fields[i] = "c" + strconv.Itoa(i) + " := " + sql
	}
	return "list(struct_pack(" + strings.Join(fields, ", ") + "))"
}

// Len counts the rows.
func (g Group) Len() int { return g.rows }

// Value gives one of a row's values, counting from 0.
func (g Group) Value(row, column int) types.Value { return g.columns[column].value(g.first + row) }

// SortValue is like Value, but gives a value of the type SortType, which sorts alike and is quicker to get.
func (g Group) SortValue(row, column int) types.Value {
	c := &g.columns[column]
	if c.id == duckdb.TypeDecimal && c.wide == nil && !c.valid.isNull(g.first+row) {
		return types.NewInt(c.copied.Words[g.first+row])
	}
	return g.Value(row, column)
}

// SortType is the type of what SortValue gives for a column of type t.
func SortType(t types.Type) types.Type {
	if _, _, ok := t.Fixed(int64Digits); ok {
		return types.Int8.Type()
	}
	return t
}

// foldGroups evaluates a Scalar with Fold for a chunk.
func (r *execution) foldGroups(f *frame, s *Scalar, chunk duckdb.DataChunk, result duckdb.Vector) error {
	lists, count := duckdb.DataChunkGetVector(chunk, 1), int(duckdb.DataChunkGetSize(chunk))
	if !holdsGroups(duckdb.VectorGetColumnType(lists), len(s.Args)) {
		return sqlerr.New(sqlerr.InternalError, "the engine gave another type in place of a group")
	}
	rows, size := duckdb.ListVectorGetChild(lists), int(duckdb.ListVectorGetSize(lists))
	if bytes, memory := copiedBytes*size*len(s.Args), r.statement.Memory; bytes > fn.Uncounted && memory != nil {
		if err := memory.Keep(bytes); err != nil {
			return err
		}
		defer func() { _ = memory.Keep(-bytes) }() // giving back cannot fail
	}
	err := f.open(s, size, func(i int) duckdb.Vector {
		if len(s.Args) == 1 {
			return rows
		}
		return duckdb.StructVectorGetChild(rows, duckdb.IdxT(i))
	})
	if err != nil {
		return err
	}
	groups, valid := cells[listCell](lists, count), validityOf(lists, count)
	return f.produce(r, result, s.Result, 0, count, func(row int) (types.Value, error) {
		if valid.isNull(row) {
			return s.Fold(Group{})
		}
		return s.Fold(Group{f.columns, int(groups[row].offset), int(groups[row].length)})
	})
}

// holdsGroups reports whether a type is that of GroupSQL for so many columns, and destroys it.
func holdsGroups(t duckdb.LogicalType, columns int) bool {
	defer duckdb.DestroyLogicalType(&t)
	if duckdb.GetTypeId(t) != duckdb.TypeList {
		return false
	}
	row := duckdb.ListTypeChildType(t)
	defer duckdb.DestroyLogicalType(&row)
	return columns == 1 || duckdb.GetTypeId(row) == duckdb.TypeStruct && int(duckdb.StructTypeChildCount(row)) == columns
}
