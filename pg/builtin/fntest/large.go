package fntest

import (
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/catalogfn"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/builtin/sessionfn"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
)

// A LargeCall is a function, aggregate or cast with arguments that make much work.
type LargeCall struct {
	call
	args []largeArgument
}

// LargeCalls draws so many, with arguments of about so many bytes. No function comes again before all have had their turn.
func LargeCalls(t *testing.T, seed uint64, count, bytes int) iter.Seq[LargeCall] {
	return func(yield func(LargeCall) bool) {
		d := &largeDrawer{t: t, rand: rand.New(rand.NewPCG(seed, 0)), bytes: bytes, drawn: map[types.OID][]largeArgument{}}
		var calls []call
		for range count {
			if len(calls) == 0 {
				calls = d.largeCallsOf()
				d.rand.Shuffle(len(calls), func(i, j int) { calls[i], calls[j] = calls[j], calls[i] })
				t.Logf("%d functions take turns", len(calls))
			}
			c := LargeCall{call: calls[0]}
			calls = calls[1:]
			for i, o := range c.oids {
				c.args = append(c.args, d.draw(o, i == 0 || d.rand.IntN(2) == 0))
			}
			if !yield(c) {
				return
			}
		}
	}
}

func (c LargeCall) String() string {
	return c.f.Sig + " of " + lists.Join(c.args, ", ", func(a largeArgument) string { return fmt.Sprintf("%.12q (%d)", a.text, len(a.text)) })
}

// largeGroup is how many rows an aggregate gets.
const largeGroup = 3

// Query gives the call as SQL, and the texts of its parameters. With perRow, the planner cannot compute it beforehand.
func (c LargeCall) Query(perRow bool) (sql string, params [][]byte) {
	perRow = perRow && !isAggregate(c.f)
	args := make([]argument, len(c.args))
	for i, a := range c.args {
		if args[i] = null(c.oids[i]); a.text == Null {
			continue
		}
		params = append(params, []byte(a.text))
		if args[i].sql = fmt.Sprintf("$%d::%s", len(params), typeName(c.oids[i])); c.oids[i] == types.Record {
			args[i].sql = fmt.Sprintf("ROW($%d::int4[])", len(params))
		}
		if perRow {
			args[i].sql = "(CASE WHEN g > 0 THEN " + args[i].sql + " END)"
		}
	}
	c.rows = slices.Repeat([][]argument{args}, largeGroup)
	if perRow {
		return "SELECT c.* FROM generate_series(1, 2) g, LATERAL (" + c.sql() + ") c", params
	}
	return c.sql(), params
}

// largeTexts gives values of about n bytes, in shapes that make much work for their size.
func largeTexts(o types.OID, n int) []string {
	fill := func(before, unit, after string) string { return before + strings.Repeat(unit, n/len(unit)) + after }
	numbered := func(before, format, after string) string {
		text := []byte(before)
		for i := 0; len(text) < n; i++ {
			text = fmt.Appendf(text, format, 2*(i*7919%n))
		}
		return strings.TrimSuffix(string(text), ",") + after
	}
	documents := func() []string {
		return []string{fill("[", "1,", "1]"), fill("[", "[],", "{}]"), numbered("{", `"%d":1,`, "}"), fill(`"`, `\n`, `"`),
			fill(strings.Repeat(`{"a":[`, 400), "1,", "1"+strings.Repeat("]}", 400))}
	}
	switch {
	case o == types.Name:
		return nil
	case o.IsText():
		return append(documents(), fill("", "a", ""), fill("", "a", "b"), fill("", "a,", ""), fill("", "é ", ""), fill("", "%a", "b"), fill("", "9", ""),
			fill("", "1 ", ""), fill("", "DD", ""), fill("", "\x01'", ""), fill("", "%1$s", ""), fill("", `\&`, ""), fill("{", "1,", "1}"), fill("{", "1e9999,", "1}"),
			numbered("{", "[%d,%[1]d],", "}"), "(a|aa)*", "((((((((.*))))))))", `(a*)*\1b`, "(.*?)*", "a", "hex", "escape", "base64", "NFKD", "g")
	case o == types.Bytea:
		return []string{fill("", "a", ""), fill(`\x`, "00ff", ""), fill("", "%a", "b")}
	case o == types.JSON || o == types.JSONB:
		return documents()
	case o == types.JSONPath:
		return []string{"$.**", "$.**.**.**", "$[*] ? (@ == $[*] + 1)", "$.* ? (@ > $.*)", "$.keyvalue()", "$[0 to last]", "$[*].string()", fill(`$."`, "a", `"`)}
	case o == types.Bit || o == types.Varbit:
		return []string{fill("", "0", "1"), fill("", "10", "")}
	case o == types.Numeric:
		return []string{strings.Repeat("7", 131072), "1." + strings.Repeat("0", 16382) + "1", "1e-16383", "5999.5", "2147483647",
			strings.Repeat("1234567", 9000) + "." + strings.Repeat("9", 16383)}
	case o == types.Int4 || o == types.Int8:
		return []string{"2147483647", "100000000", "32177", "-100000000"}
	case o.IsMultirange() && !o.Subtype().IsCalendar():
		return []string{numbered("{", "[%d,%[1]d],", "}")}
	case o == types.Int4.Array():
		return []string{fill("{", "1,", "1}"), numbered("{", "%d,", "}"), "{16000000}", "{4000,4000}"}
	case o.IsArray() && !o.IsVector() && len(awkward[o.Elem()]) > 0:
		arrays := []string{fill("{", "NULL,", "NULL}"), fill("{", `"`+awkward[o.Elem()][0]+`",`, "NULL}")}
		if o.Elem().IsText() || o.Elem() == types.Numeric || o.Elem() == types.JSONB {
			arrays = append(arrays, numbered("{", "%d,", "}"))
		}
		return arrays
	}
	return nil
}

// A largeArgument is read from its text only if its value is asked for, and then only once.
type largeArgument struct {
	// text is Null for NULL. That of a record is the text of its one field, an array of integers.
	text  string
	value func() types.Value
}

// A largeDrawer draws arguments of about so many bytes.
type largeDrawer struct {
	t     *testing.T
	rand  *rand.Rand
	bytes int
	drawn map[types.OID][]largeArgument
}

func (d *largeDrawer) large(o types.OID) []largeArgument {
	if o == types.Varchar || o == types.Bpchar {
		o = types.Text
	}
	if _, ok := d.drawn[o]; !ok {
		d.drawn[o] = lists.Map(largeTexts(o, d.bytes), func(text string) largeArgument { return d.argument(o, text) })
	}
	return d.drawn[o]
}

func (d *largeDrawer) argument(o types.OID, text string) largeArgument {
	return largeArgument{text, sync.OnceValue(func() types.Value {
		v, err := types.Parse(o.Type(), text, &types.Settings{})
		if err != nil {
			d.t.Errorf("%.40s as %s: %.200v", text, o, err)
		}
		return v
	})}
}

func (d *largeDrawer) draw(o types.OID, isLarge bool) largeArgument {
	if large := d.large(o); len(large) > 0 && (isLarge || len(awkward[o]) == 0) {
		return large[d.rand.IntN(len(large))]
	} else if small := awkward[o]; len(small) > 0 {
		return d.argument(o, small[d.rand.IntN(min(len(small), 6))])
	} else if o == types.Record {
		field := d.draw(types.Int4.Array(), true)
		return largeArgument{field.text, func() types.Value {
			return types.NewRecord([]types.Field{{Name: "a", OID: types.Int4.Array(), Value: field.value()}})
		}}
	}
	return largeArgument{Null, func() types.Value { return types.Null }}
}

// largeCallsOf lists each function, aggregate and cast with each choice of types in which some argument can be large.
func (d *largeDrawer) largeCallsOf() (calls []call) {
	needSession := lists.Map(slices.Concat(catalogfn.Defs(), sessionfn.Defs()), func(d fn.Def) string { return d.Sig })
	funcs := slices.Clone(builtin.All())
	for _, o := range slices.Sorted(maps.Keys(awkward)) {
		for _, t := range []types.OID{o, o.Array()} {
			if t.Supported() && !t.IsOIDAlias() && !t.Elem().IsOIDAlias() {
				funcs = append(funcs, builtin.CastOf(types.Text.Type(), t.Type()), builtin.CastOf(t.Type(), types.Text.Type()))
			}
		}
	}
	for _, f := range funcs {
		if !f.Implemented() || f.Kind == builtin.Window || f.Remote != nil || slices.Contains(needSession, f.Sig) ||
			slices.Contains(f.Args, types.AnyEnum) || f.Result.IsOIDAlias() {
			continue
		}
		choices := (&callGenerator{f: f}).typeChoices()
		if len(choices) == 0 {
			continue
		}
		oids := choices[d.rand.IntN(len(choices))]
		// A function of integers alone has no long work to do, unless it gives a value of any length or a set.
		mayGrow := f.ReturnsSet || !f.Result.IsWord()
		if slices.ContainsFunc(oids, func(o types.OID) bool { return o == types.Record || len(d.large(o)) > 0 && (mayGrow || !o.IsInteger()) }) {
			calls = append(calls, call{f: f, oids: oids})
		}
	}
	return calls
}
