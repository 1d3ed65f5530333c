package duckdialect

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/pgweave/pgweave/engine"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/aggregatefn"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
)

// aggregate runs one of our Go aggregates. One that is a fn.Merger and has no DISTINCT takes the rows as they come. For any
// other, DuckDB collects each group into a list, which is sorted and aggregated in Go.
func (p *program) aggregate(c *call, site *fn.Call) operand {
	switch empty := c.Func.Aggregate(site); {
	case c.Distinct:
	case isMerger(empty):
		return p.merging(c, func() fn.Merger { return c.Func.Aggregate(site).(fn.Merger) })
	case c.Windowed && aggregatefn.ForWindows(empty) != nil:
		return p.merging(c, func() fn.Merger { return aggregatefn.ForWindows(c.Func.Aggregate(site)) })
	}
	return p.folding(c, site)
}

func isMerger(a fn.Aggregator) bool {
	_, ok := a.(fn.Merger)
	return ok
}

func (p *program) folding(c *call, site *fn.Call) operand {
	f := &folder{program: p, function: c.Func, isDistinct: c.Distinct}
	var columns []operand
	columnOf := func(o operand) int {
		place := slices.IndexFunc(columns, func(other operand) bool { return other.SQL == o.SQL && other.Type == o.Type })
		if place < 0 {
			place, columns = len(columns), append(columns, o)
		}
		return place
	}
	sortBy := func(o operand, term fn.SortTerm) {
		if term.Type = engine.SortType(o.Type); o.Const == nil {
			f.order, f.orderColumns = append(f.order, term), append(f.orderColumns, columnOf(o))
		}
	}
	arguments, _ := varying(c.Args)
	f.template, f.places = arguments.Template, arguments.Places
	for _, place := range f.places {
		f.argColumns = append(f.argColumns, columnOf(c.Args[place]))
	}
	for i, o := range c.Order {
		if c.IsOrderedSet() {
			// WITHIN GROUP's terms are also the last arguments.
			o.Value = c.Args[len(c.Args)-len(c.Order)+i]
		}
		site.Order = append(site.Order, fn.SortTerm{Type: o.Value.Type, Descending: o.Descending, NullsFirst: o.NullsFirst})
		sortBy(o.Value, site.Order[i])
	}
	for i := 0; c.Distinct && i < len(c.Args); i++ {
		sortBy(c.Args[i], fn.SortTerm{})
	}
	if len(columns) == 0 {
		columnOf(operand{SQL: "true", Type: types.Bool.Type()})
	}
	f.site = site.Stoppable()
	s := engine.Scalar{Args: lists.Map(columns, func(o operand) types.Type { return o.Type }), Result: c.Result, Fold: f.fold}
	return p.callOf(s, engine.GroupSQL(lists.Map(columns, func(o operand) string { return o.SQL }))+c.Clauses)
}

func (p *program) merging(c *call, start func() fn.Merger) operand {
	a, empty := engine.Aggregate{Result: c.Result, New: start}, start()
	var sql []string
	if _, addsShorts := empty.(fn.ShortAdder); addsShorts && c.Args[0].Const == nil {
		// A window would compute a formula once for each frame.
		argument := &formula{operand: c.Args[0]}
		if !c.Windowed {
			argument = p.formulaOf(c.Args[0])
		}
		a.Argument = new(engine.Scalar)
		*a.Argument, sql = argument.scalar(c.Args[0].Type)
		a.Args = a.Argument.Args
	} else {
		for _, o := range c.Args {
			sql, a.Args = append(sql, o.SQL), append(a.Args, o.Type)
		}
	}
	p.statement.Aggregates = append(p.statement.Aggregates, a)
	result := operand{SQL: engine.AggregateSQL(len(p.statement.Aggregates)-1, a, sql) + c.Clauses, Type: c.Result}
	// The engine gives NULL for a group without rows. Only the counts have a value there, and they are never NULL.
	if v, _ := empty.Result(); !v.IsNull() {
		zero, _ := literal(operand{Type: c.Result, Const: &v})
		result.SQL = "COALESCE(" + result.SQL + ", " + zero + ")"
	}
	return result
}

// A folder aggregates the rows that DuckDB has collected for a group.
type folder struct {
	*program
	function *builtin.Func
	site     *fn.Call
	// template has the constant arguments. Each of the others goes to one of places, from one of argColumns.
	template           []types.Value
	places, argColumns []int
	// order has the terms of ORDER BY and DISTINCT that are not constants, and orderColumns their columns.
	order        []fn.SortTerm
	orderColumns []int
	isDistinct   bool
}

// fewestSelected is the size of the smallest group that a fn.Selector takes unsorted. A smaller one is sorted as soon.
const fewestSelected = 32

// rowsPerCheck is how many short rows are aggregated before the next look at whether the statement has stopped.
const rowsPerCheck = 32

func (f *folder) fold(rows engine.Group) (types.Value, error) {
	aggregator := f.function.Aggregate(f.site)
	selector, selects := aggregator.(fn.Selector)
	isSorted := rows.Len() < 2 || len(f.order) == 0 || selects && rows.Len() >= fewestSelected && selector.TakeUnsorted(f.site.Order[0], rows.Len())
	sorted := sorter{folder: f}
	defer sorted.release()
	if !isSorted {
		if err := sorted.sort(rows); err != nil {
			return types.Null, err
		}
	}
	args := slices.Clone(f.template)
	for i := range rows.Len() {
		if i%rowsPerCheck == 0 && f.site.Stopped() != nil {
			return types.Null, f.site.Stopped()
		}
		if f.isDistinct && i > 0 && (isSorted || sorted.compareKeys(sorted.entries[i-1], sorted.entries[i]) == 0) {
			continue
		}
		if !isSorted {
			i = int(sorted.entries[i].row)
		}
		for arg, place := range f.places {
			args[place] = rows.Value(i, f.argColumns[arg])
		}
		if err := f.function.MakeRoomFor(f.site, args); err != nil {
			return types.Null, err
		}
		if err := aggregator.Add(args); err != nil {
			return types.Null, err
		}
	}
	v, err := aggregator.Result()
	return v, cmp.Or(f.site.Stopped(), err)
}

// A sorter sorts one group. Peers stay in their order.
type sorter struct {
	*folder
	entries []entry
	// tails has what follows the prefix of each key that is longer.
	tails []byte
	// kept is the bytes that the statement has been charged.
	kept int
}

// An entry stands for a row in a sort. It has the start of the row's key, which decides most comparisons.
type entry struct {
	high, low       uint64
	tail            int
	row, tailLength uint32
}

const entryBytes, prefixBytes = 32, 16

func (s *sorter) sort(rows engine.Group) error {
	if err := s.keep(entryBytes * rows.Len()); err != nil {
		return err
	}
	s.entries = make([]entry, rows.Len())
	key, terms := types.NewBuffer(), make([]types.Value, len(s.order))
	defer key.Release()
	for row := range s.entries {
		for i, column := range s.orderColumns {
			terms[i] = rows.SortValue(row, column)
			if err := s.makeRoomForKey(s.order[i].Type, terms[i]); err != nil {
				return err
			}
		}
		key.Bytes = fn.AppendRowKey(key.Bytes[:0], s.order, terms)
		var prefix [prefixBytes]byte
		tail := key.Bytes[copy(prefix[:], key.Bytes):]
		s.entries[row] = entry{binary.BigEndian.Uint64(prefix[:]), binary.BigEndian.Uint64(prefix[8:]), len(s.tails), uint32(row), uint32(len(tail))}
		// The tails grow by copying.
		if err := s.keep(entryBytes*rows.Len() + 2*(len(s.tails)+len(tail))); err != nil {
			return err
		}
		if err := s.site.Stopped(); err != nil {
			return err
		}
		s.tails = append(s.tails, tail...)
	}
	slices.SortFunc(s.entries, types.Stoppable(&s.site.Settings, func(a, b entry) int {
		if sign := s.compareKeys(a, b); sign != 0 {
			return sign
		}
		return cmp.Compare(a.row, b.row)
	}))
	return nil
}

func (s *sorter) compareKeys(a, b entry) int {
	switch {
	case a.high != b.high:
		return cmp.Compare(a.high, b.high)
	case a.low != b.low:
		return cmp.Compare(a.low, b.low)
	}
	// No key is the start of another, so the zeros that fill up a prefix cannot make two keys equal.
	return bytes.Compare(s.tails[a.tail:][:a.tailLength], s.tails[b.tail:][:b.tailLength])
}

// keep has the statement charged for so many bytes in all, a step at a time.
func (s *sorter) keep(total int) error {
	more := total - s.kept
	if more <= fn.Uncounted {
		return nil
	}
	err := s.site.Keep(more)
	if err == nil {
		s.kept = total
	}
	return err
}

func (s *sorter) release() {
	if s.kept > 0 {
		_ = s.site.Keep(-s.kept) // giving back cannot fail
	}
}
