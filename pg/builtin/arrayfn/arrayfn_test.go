package arrayfn_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/builtin/arrayfn"
	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/builtin/fntest"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// In PostgreSQL these overflow an int at the least lower bound, and the first never ends. They get the bound above it.
var stepBelowBound = []string{"generate_subscripts(anyarray,int4,bool)", "trim_array(anyarray,int4)"}

func TestAgainstPostgreSQL(t *testing.T) {
	var fills, boundedFills [][]string
	shapes := []string{fntest.Null, "{}", "{0}", "{3}", "{2,1}", "{-1}", "{NULL}", "{{1}}", "{1,1,1,1,1,1,1}", "{2147483647}", "{0,-1}"}
	for _, lengths := range shapes {
		fills = append(fills, []string{"a b::text", lengths}, []string{`\N::int4`, lengths})
		for _, lowers := range shapes {
			boundedFills = append(boundedFills, []string{"1::int4", lengths, lowers})
		}
	}
	opts := fntest.Options{
		Values: map[types.OID][]string{types.Int4.Array(): {"{{{1,2},{3,4}}}", "[2:2][1:2]={{1,2}}", "[-2147483648:-2147483648]={1}"}},
		Args: map[string][][]string{
			"array_fill(anyelement,_int4)":                     fills,
			"array_fill(anyelement,_int4,_int4)":               boundedFills,
			"@>(anyarray,anyarray)":                            {{"{1}::_json", "{}::_json"}, {`{"a "}::_bpchar`, "{a}::_bpchar"}},
			"array_position(anycompatiblearray,anycompatible)": {{"{1}::_json", "1::json"}, {"{}::_json", "1::json"}},
			"array_remove(anycompatiblearray,anycompatible)":   {{"{1}::_json", "1::json"}, {"{1.0,2,1}::_numeric", "1.00::numeric"}},
		},
		Combinations: 150,
		OnlyArgs:     []string{"array_fill"},
		Skip:         stepBelowBound,
	}
	fntest.Compare(t, arrayfn.Defs(), opts)
	opts.Values[types.Int4.Array()][2] = "[-2147483647:-2147483647]={1}"
	opts.Skip = nil
	fntest.Compare(t, slices.DeleteFunc(arrayfn.Defs(), func(d fn.Def) bool { return !slices.Contains(stepBelowBound, d.Sig) }), opts)
}

func TestArrayCodec(t *testing.T) {
	fntest.Codec(t, types.Text.Array().Type(), "", "{", "}", "{a", "{a}b", " { a b , \"c \" , d\\  } ", `{null,"NULL",\NULL,""}`, "{,}", "{a,}",
		`{"a"b}`, `{a"b"}`, `{"{",",","\\","\""}`, "{{a},{b,c}}", "{{a},b}", "{a,{b}}", "[2]={a,b}", "[-1:0][3:3]={{a},{b}}", "[1:3]={a}", "[2:1]={}",
		"[1:1]{a}", "{{{{{{a}}}}}}", "{{{{{{{a}}}}}}}", "{a,b,c,d}", "{{a,b},{c,d}}", "{{a},{b},{c},{d}}", "[0:3]={a,b,c,d}", "{é,😀,\"\t\"}")
	fntest.Codec(t, types.Decimal(4, 1).Array(), "{1.25,NULL}", "{1000}", "{x}")
	fntest.Codec(t, types.Bpchar.WithLength(3).Array(), "{a,abcd}")
	for _, elem := range []types.OID{types.Int4, types.Bool, types.Float8, types.Numeric, types.Bytea, types.Timestamptz, types.Interval, types.JSON, types.JSONB} {
		fntest.Codec(t, elem.Array().Type())
	}
}

func TestRandomArrayLiterals(t *testing.T) {
	if pgtest.Major() < 17 {
		t.Skip("PostgreSQL 17 changed which malformed arrays it accepts")
	}
	r, tokens := rand.New(rand.NewPCG(3, 5)), strings.Fields(`{ { } } , , 1 1 x "2" " \ NULL {} {1} {1,2}`)
	texts := []string{"{{},{}}", "[1:2147483647]={1}", "[1:99999999999]={1}", "[ 1]={1}", "[+1:+1] = {1}", "[1][1][1][1][1][1][1]={1}"}
	for range 3000 {
		text := []string{"", "", "", "[2]=", "[0:1][1]="}[r.IntN(5)] + "{"
		for range r.IntN(6) {
			text += tokens[r.IntN(len(tokens))] + " "[r.IntN(2):]
		}
		texts = append(texts, text+"}")
	}
	fntest.Codec(t, types.Int4.Array().Type(), texts...)
}

func TestDamagedBinaryArraysAreRefused(t *testing.T) {
	typ := types.Int4.Array().Type()
	whole := types.AppendBinary(nil, typ, types.NewList([]types.Value{types.NewInt(1), types.Null}))
	damaged := [][]byte{append(whole[:len(whole):len(whole)], 0)}
	for n := range whole {
		damaged = append(damaged, whole[:n])
	}
	for _, at := range []int{0, 4, 8, 12, 20} { // the rank, flags, element type, length, and an element's length
		b := append([]byte(nil), whole...)
		b[at] = 0x7f
		damaged = append(damaged, b)
	}
	for _, b := range damaged {
		if _, err := types.ParseBinary(typ, b); err == nil || sqlerr.Is(err, sqlerr.InternalError) {
			t.Errorf("%x gives %v", b, err)
		}
	}
}

func record(fields ...types.Field) types.Value { return types.NewRecord(fields) }

func textField(s string) types.Field { return types.Field{OID: types.Text, Value: types.NewStr(s)} }

func TestRecordOutput(t *testing.T) {
	const sql = `SELECT ROW(''::text, NULL::int4, 'a "b" \'::text, ROW('x,y'::text, 'é'::text), ARRAY[1, NULL])`
	v := record(textField(""), types.Field{OID: types.Int4}, textField(`a "b" \`),
		types.Field{OID: types.Record, Value: record(textField("x,y"), textField("é"))},
		types.Field{OID: types.Int4.Array(), Value: types.NewList([]types.Value{types.NewInt(1), types.Null})})
	conn, typ := pgtest.Connect(t, pgtest.NewDatabase(t)), types.Record.Type()
	for format, got := range [][]byte{types.AppendText(nil, typ, v, &types.Settings{}), types.AppendBinary(nil, typ, v)} {
		want := conn.ExecParams(t.Context(), sql, nil, nil, nil, []int16{int16(format)}).Read()
		if want.Err != nil || string(want.Rows[0][0]) != string(got) {
			t.Errorf("got %q, want %q, %v", got, want.Rows, want.Err)
		}
	}
}

func TestRecordsSortByFieldWithNullLast(t *testing.T) {
	null := types.Field{OID: types.Text}
	rising := []types.Value{record(textField("a"), textField("z")), record(textField("a"), null), record(textField("ab"), textField("")), record(null, null)}
	for i := range len(rising) - 1 {
		if types.Compare(types.Record.Type(), rising[i], rising[i+1]) >= 0 {
			t.Errorf("record %d is not below the next", i)
		}
	}
}

func TestUnlikeRecordsDoNotCompare(t *testing.T) {
	a, json := textField("a"), types.Field{OID: types.JSON, Value: types.NewStr("1")}
	for _, c := range []struct {
		left, right types.Value
		want        sqlerr.Code
	}{
		{record(a), record(a, a), sqlerr.DatatypeMismatch},
		{record(a), record(json), sqlerr.DatatypeMismatch},
		{record(json), record(json), sqlerr.UndefinedFunction},
	} {
		if _, err := builtin.BySignature("=(record,record)").Apply(&fn.Call{Env: &fn.Env{}}, []types.Value{c.left, c.right}); !sqlerr.Is(err, c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
