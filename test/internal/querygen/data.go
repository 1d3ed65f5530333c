package querygen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/types"
)

var (
	intArray     = types.Int4.Array()
	textArray    = types.Text.Array()
	numericArray = types.Numeric.Array()
)

// A pool has the texts of a type's values. The mild ones seldom make a function fail; the wild ones are extreme.
type pool struct{ mild, wild []string }

func values(mild, wild string) pool { return pool{strings.Split(mild, "|"), strings.Split(wild, "|")} }

var (
	words = values("apple|Apple|APPLE|apple |a||b,a,,c| Zebra 12|Äpfel|banana split", ` |it's|back\slash|100%|a_b|😀ｚ|straße İ|"q"|x`+"\ny\t")
	jsons = values(`{"a": 1, "b": [true, null, "x"]}|{"a": {"b": 2.50}}|[1, 2, "a"]|{"b":"Apple",  "a":null}|[{"a": 2}]`,
		`null|[]|{}|"é\n"|-1e30|true|{"a":7,"a":8}`)
	ascii = values("apple|Apple|a", "|a b")
)

var pools = map[types.OID]pool{
	types.Bool:    values("t|f", "t|f"),
	types.Int2:    values("1|2|3|0|-4|7|12", "32767|-32768|-1|255"),
	types.Int4:    values("1|2|3|0|-5|10|97|1000", "2147483647|-2147483648|-1|65536"),
	types.Int8:    values("1|2|3|0|-7|100|86400", "9223372036854775807|-9223372036854775808|-1|9007199254740993|4294967296"),
	types.Float4:  values("1|0.5|2.5|-3.25|0.1|100|0", "NaN|Infinity|-Infinity|-0|3.4028235e38|1e-45|16777216"),
	types.Float8:  values("1|0.5|2.5|-3.5|0.1|1234.5678|0", "NaN|Infinity|-Infinity|-0|1.7976931348623157e308|5e-324|1e15"),
	types.Numeric: values("1|1.0|1.00|2.5|-3.50|0.125|0|1234.5678", "NaN|Infinity|-Infinity|0.000|1e-25|9223372036854775808|-1e40"),
	types.Text:    words, types.Varchar: words, types.Bpchar: words,
	types.Name: ascii, types.Char: ascii,
	types.ObjectID: values("23|25|1700", "0|4294967295"),
	types.Regtype:  values("integer|text", "numeric[]"),
	types.Bytea:    values(`\x616263|\x61|\x4142|\x6100`, `\x|\x00|\xff00805c27|\xc3a9`),
	types.UUID: values("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|7fffffff-0000-1000-8000-000000000001|80000000-0000-4000-8000-000000000000",
		"00000000-0000-0000-0000-000000000000|ffffffff-ffff-ffff-ffff-ffffffffffff"),
	types.Date: values("2024-02-29|2023-01-31|2021-01-03|2024-03-10|1999-12-31|2024-11-03",
		"infinity|-infinity|0001-01-01|0044-03-15 BC|9999-12-31|1582-10-10|20000-01-01"),
	types.Time:   values("12:00|02:30|13:14:15.5|00:00", "24:00|23:59:59.999999|00:00:00.000001"),
	types.Timetz: values("12:00+00|13:00+01|02:30:00.5-08", "24:00-15:59|00:00+05:45"),
	types.Timestamp: values("2024-02-29 00:00|2023-01-31 13:14:15.5|2024-03-10 02:30|2024-11-03 01:30|1999-12-31 23:59:59",
		"infinity|-infinity|1969-12-31 23:59:59.999999|0001-12-31 23:00 BC|9999-12-31 23:59:59.999999|200000-01-01"),
	types.Timestamptz: values("2024-02-29 00:00+00|2023-01-31 13:14:15.5+05:30|2024-03-10 07:00+00|2024-11-03 05:30+00|2024-11-03 06:30+00",
		"infinity|-infinity|1969-12-31 23:59:59.999999+00|1850-06-01 12:00+00|0044-03-15 12:00+00 BC|9999-12-31 23:59:59.999999+00"),
	types.Interval: values("1 day|24 hours|1 mon|30 days|90 minutes|1 year 2 mons 3 days 04:05:06.5|-2 days",
		"0|-1 day +01:00|1 mon -30 days|00:00:00.000001|100000 years|-1000000 hours"),
	types.JSON: jsons, types.JSONB: jsons,
	intArray:     values("{1,2,3}|{2}|{3,1,NULL,1}|{0,10}", "{}|{NULL}|{2147483647,-2147483648}"),
	textArray:    values(`{a,b}|{apple,Apple,"apple "}|{a}|{b,NULL,"",a}`, `{}|{NULL}|{"NULL","a,b","\"",Äpfel}`),
	numericArray: values("{1,2.5}|{1.0,2.50}|{0,NULL}", "{}|{NaN,1e30}"),
}

func valuesOf(o types.OID) pool {
	if p, ok := extendedPools[o]; ok {
		return p
	}
	return pools[o]
}

// onlyOnPostgres has more wild values, which DuckDB and Parquet cannot hold.
var onlyOnPostgres = map[types.OID][]string{
	intArray:        {"{{1,2},{3,NULL}}", "[0:1]={7,8}"},
	textArray:       {"{{a,b},{c,d}}"},
	types.Date:      {"5874897-12-31"},
	types.Timestamp: {"294000-12-31 23:59:59.999999"}, // the engine cannot hold PostgreSQL's last 30 years
	types.Interval:  {"infinity", "-infinity"},
}

// A column is one column of every table whose source can hold its type.
type column struct {
	name, declared string
	typ            types.OID
	// values is set where the type has a modifier.
	values *pool
}

func sized(name, declared string, typ types.OID, mild, wild string) column {
	p := values(mild, wild)
	return column{name, declared, typ, &p}
}

func plain(name string, typ types.OID) column {
	return column{name: name, declared: typ.String(), typ: typ}
}

var columns = []column{
	sized("k", "integer", types.Int4, "1|2|3|4|5", "1|2|3|4|6"),
	plain("b", types.Bool), plain("i2", types.Int2), plain("i4", types.Int4), plain("i8", types.Int8),
	plain("f4", types.Float4), plain("f8", types.Float8), plain("n", types.Numeric),
	sized("price", "numeric(10,2)", types.Numeric, "1|2.5|-3.5|0|19.99|1234.56", "99999999.99|-99999999.99|0.01"),
	sized("wide", "numeric(38,10)", types.Numeric, "1|2.5|0.125|-7", "9999999999999999999999999999.9999999999|-0.0000000001|0"),
	plain("t", types.Text), plain(`"odd name"`, types.Text),
	sized("vc", "varchar(8)", types.Varchar, "apple|Apple|apple |a|", " |ÄÖÜäöüßé|it's"),
	sized("ch", "char(6)", types.Bpchar, "apple|Apple|a|| a", "ÄÖÜäöü|a\t|😀"),
	plain("by", types.Bytea), plain("u", types.UUID),
	plain("d", types.Date), plain("tm", types.Time), plain("ttz", types.Timetz), plain("ts", types.Timestamp), plain("tz", types.Timestamptz),
	plain("iv", types.Interval), plain("j", types.JSON), plain("jb", types.JSONB),
	plain("ia", intArray), plain("ta", textArray), plain("na", numericArray),
}

// A Source is a schema with the tables mild, wild and empty.
type Source struct {
	Name string
	// Lacks has the pg_type names of the types that the source cannot hold; "numeric" means those of no stated precision.
	// A source that lacks none is a PostgreSQL.
	Lacks []string
	// Major is the version of a PostgreSQL that is not the reference's.
	Major int
	// Extended gives the tables of a PostgreSQL more columns, of the extended and the opaque types. The reference must be PostgreSQL 17.
	Extended bool
}

func (s Source) cannotHold(o types.OID, text string) bool {
	since := map[types.OID]int{types.Interval: 17, types.Numeric: 14, numericArray: 14}[o]
	return s.Major != 0 && s.Major < since && strings.Contains(strings.ToLower(text), "infinity")
}

func (s Source) columns() []column {
	if s.Extended {
		return slices.Concat(columns, extendedColumns, opaqueColumns)
	}
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool {
		return slices.Contains(s.Lacks, c.typ.Info().Name) && !strings.HasPrefix(c.declared, "numeric(")
	})
}

// pool leaves out the infinite times before PostgreSQL 17, which is the first to compute with them.
func (g *Generator) pool(o types.OID, onPostgres bool) pool {
	p := valuesOf(o)
	p.wild = slices.Clone(p.wild)
	if onPostgres {
		p.wild = append(p.wild, onlyOnPostgres[o]...)
	}
	if g.major < 17 {
		p.wild = slices.DeleteFunc(p.wild, func(text string) bool { return strings.HasSuffix(text, "infinity") })
	}
	return p
}

const rowCount = 12

// Script gives the SQL that makes a source's tables in PostgreSQL.
func (g *Generator) Script(s Source) string {
	random := rand.New(rand.NewPCG(uint64(slices.IndexFunc(g.sources, func(o Source) bool { return o.Name == s.Name })), 1))
	script := "CREATE SCHEMA " + s.Name + ";\n"
	if s.Extended {
		script += Definitions
	}
	for _, table := range []string{"mild", "wild", "empty"} {
		definition, rows := "id integer PRIMARY KEY", make([]string, rowCount)
		for r := range rows {
			rows[r] = fmt.Sprint(r + 1)
		}
		for _, c := range s.columns() {
			definition += ", " + c.name + " " + c.declared
			p := g.pool(c.typ, s.Lacks == nil)
			p.wild = slices.DeleteFunc(p.wild, func(text string) bool { return s.cannotHold(c.typ, text) })
			if c.values != nil {
				p = *c.values
			}
			texts := slices.Repeat(p.mild, rowCount)
			if table == "wild" {
				texts = slices.Concat(p.wild, texts)
			}
			for i, r := range random.Perm(rowCount) {
				if i >= rowCount-2 {
					rows[r] += ", NULL"
				} else {
					rows[r] += ", " + quote(texts[i])
				}
			}
		}
		script += fmt.Sprintf("CREATE TABLE %s.%s (%s);\n", s.Name, table, definition)
		if table != "empty" {
			script += fmt.Sprintf("INSERT INTO %s.%s VALUES (%s);\n", s.Name, table, strings.Join(rows, "),\n("))
		}
		if table != "empty" && g.writesStars {
			script += factScript(s, table)
		}
	}
	return script + "ANALYZE;"
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
