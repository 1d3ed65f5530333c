package doctor

import (
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/types"
)

// samples has, apart by |, the values on which servers are known to differ. Those that a server cannot hold are left out for it.
// No two values of a type are equal, so that a group or a minimum has one right answer.
var samples = map[types.OID]string{
	types.Bool:    "t|f",
	types.Int2:    "0|1|-1|2|-7|200|32767|-32768",
	types.Int4:    "0|1|-1|2|-7|200|2147483647|-2147483648",
	types.Int8:    "0|1|-1|2|-7|9007199254740993|9223372036854775807|-9223372036854775808",
	types.Float4:  "0|0.1|-2.5|3.5|16777216",
	types.Float8:  "0|0.1|-2.5|0.5|3.5|1234.125|NaN",
	types.Numeric: "0.000|1.000|0.500|2.500|-2.500|-0.045|7.999|99999.995",
	types.Text:    `|a|A|a |ab| a|B|ä|Straße|İı|😀b|ｚ|𐐨|a_b|100%|[a]|it's|a\b|` + "a\t",
	types.Bpchar:  "    |a   |A   |ab  | a  |B   |a_b |a\t  ",
	types.Bytea:   `\x|\x00|\x61|\x6100|\x41|\xff`,
	types.UUID:    "00000000-0000-0000-0000-0000000000ff|7fffffff-0000-1000-8000-000000000001|80000000-0000-4000-8000-000000000000",
	types.Date:    "2024-02-29|2023-01-31|2023-04-30|2021-01-03|2024-12-30|1999-12-31|1500-04-02|0001-01-01|9999-12-31",
	types.Time:    "00:00|12:30:15|13:14:15.5|23:59:59.999999",
	types.Timestamp: "2024-02-29 00:00|2023-01-31 13:14:15.5|2021-01-03 23:59:59.999999|1969-12-31 23:59:59.003|1500-04-02 06:00|" +
		"9999-12-31 23:59:59.999999",
	types.Timestamptz: "2024-02-29 00:00+00|2023-01-31 23:14:15.5-05:30|1969-12-31 23:59:59.999999+00",
	types.Interval:    "1 day|1 mon|1 year|-90 minutes|00:00:00.5",
	types.JSONB:       `{"a": 1, "b": [true, null]}|[1, "a"]|"a"`,
}

// longestSample bounds the length of a text among the samples.
const longestSample = 50

// sampled has the types of samples in a fixed order.
var sampled = func() (oids []types.OID) {
	for oid := range samples {
		oids = append(oids, oid)
	}
	slices.Sort(oids)
	return oids
}()

// smallIntegers are for the functions that may take a number for a length: all but takesAnyInteger.
const smallIntegers = "0|1|2|3|-1"

var takesAnyInteger = strings.Fields("+ - * / % @ = <> < <= > >= abs mod")

const (
	fields   = "year|quarter|month|week|day|hour|minute|second|dow|isodow|doy|isoyear|epoch"
	patterns = `a|a%|%b|_|_b|__|a_b|a\_b|%\%|[a]|% |ä%|%'%|a\\b|%`
)

// keywords has the text that a function takes as a constant beside its subject, where that is not just more text.
var keywords = map[string]string{
	"extract": fields, "date_part": fields, "date_trunc": fields, "timezone": "UTC|Europe/Berlin",
	"~~": patterns, "!~~": patterns, "~~*": patterns, "!~~*": patterns,
	"to_char": "YYYY|YYYYMM|YYYYMMDD|YYYY-MM|YYYY-MM-DD|DD.MM.YYYY|YYYY-MM-DD HH24:MI:SS|HH24:MI|MM|Mon|999.99",
	"encode":  "hex|base64", "decode": "hex",
}

// typeOf gives numerics their digits, without which most dialects would send none.
func typeOf(oid types.OID) types.Type {
	if oid == types.Numeric {
		return types.Decimal(8, 3)
	}
	return resultOf(oid)
}

// resultOf is the type of a call that gives one of its arguments. A char(n) keeps the length of its samples there.
func resultOf(oid types.OID) types.Type {
	if oid == types.Bpchar {
		return oid.WithLength(4)
	}
	return oid.Type()
}

func parse(oid types.OID, list string) (values []types.Value) {
	for text := range strings.SplitSeq(list, "|") {
		if v, err := types.Parse(typeOf(oid), text, &types.Settings{}); err == nil {
			values = append(values, v)
		}
	}
	return values
}

// product gives every choice of one value from each list, thinned evenly to at most this many.
func product(lists [][]types.Value, most int) [][]types.Value {
	rows := [][]types.Value{nil}
	for _, list := range lists {
		var longer [][]types.Value
		for _, row := range rows {
			for _, v := range list {
				longer = append(longer, append(slices.Clip(row), v))
			}
		}
		if rows = longer; len(longer) > most {
			rows = make([][]types.Value, most)
			for i := range rows {
				rows[i] = longer[i*len(longer)/most]
			}
		}
	}
	return rows
}

// diagonals gives this many choices of one value from each list: first those of the same place in each list, then those of places
// that are one apart, and so on. The samples that are nearly equal stand close together, and so meet early.
func diagonals(lists [][]types.Value, count int) [][]types.Value {
	longest := len(slices.MaxFunc(lists, func(a, b []types.Value) int { return len(a) - len(b) }))
	rows := make([][]types.Value, count)
	for i := range rows {
		place, apart := i%longest, i/longest
		for k, list := range lists {
			rows[i] = append(rows[i], list[(place+k*apart)%len(list)])
		}
	}
	return rows
}
