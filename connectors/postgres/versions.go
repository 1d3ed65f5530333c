package postgres

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/connectors"
)

// This file has the differences between PostgreSQL 17 and other versions.

// A server older than oldestCompared is only sent the functions in unchangedFunctions.
const oldestCompared = 13

var unchangedFunctions = strings.Fields(`cast = <> < <= > >= + - * / % abs ~~ !~~ ~~* !~~* lower upper length nullif greatest least
	count sum avg min max bool_and bool_or row_number rank dense_rank lag lead date date_trunc`)

// minVersion gives, by name or signature, the first version that has a function and gives version 17's answers.
var minVersion = invert(map[int]string{
	14: `split_part string_to_table bit_count trim_array bit_xor extract date_bin ltrim(bytea,bytea) rtrim(bytea,bytea)
		factorial make_timestamp make_timestamptz stddev stddev_pop stddev_samp variance var_pop var_samp
		/(float4,float4) /(float4,float8) /(float8,float4) /(float8,float8) exp(float8) ^(float8,float8) pow(float8,float8) power(float8,float8)
		~ !~ ~* !~* substring(text,text) substring(text,text,text) regexp_match regexp_matches regexp_replace
		regexp_split_to_array regexp_split_to_table unistr range_agg range_intersect_agg`,
	15: `range_agg(anymultirange) regexp_like regexp_count regexp_instr regexp_substr regexp_replace(text,text,text,int4)
		regexp_replace(text,text,text,int4,int4) regexp_replace(text,text,text,int4,int4,text)
		chr date_part(text,time) date_part(text,timetz) extract(text,time) extract(text,timetz) pg_size_pretty justify_hours justify_interval text(char)`,
	16: `any_value date_add date_subtract generate_series(timestamptz,timestamptz,interval,text) to_number
		^(numeric,numeric) pow(numeric,numeric) power(numeric,numeric)
		width_bucket(float8,float8,float8,int4) width_bucket(numeric,numeric,numeric,int4)`,
	17: `to_bin to_oct age make_interval timezone(timestamp) timezone(timestamptz) timezone(timetz)
		random(int4,int4) random(int8,int8) random(numeric,numeric)
		+(money,money) -(money,money) *(money,int2) *(money,int4) *(money,int8) *(money,float4) *(money,float8)
		*(int2,money) *(int4,money) *(int8,money) *(float4,money) *(float8,money) /(money,float4) /(money,float8)`,
})

func invert(names map[int]string) map[string]int {
	versions := map[string]int{}
	for version, list := range names {
		for name := range strings.FieldsSeq(list) {
			versions[name] = version
		}
	}
	return versions
}

var (
	zonePattern     = regexp.MustCompile(`(?i)tz|of`)
	changedIn18Unit = regexp.MustCompile(`(?i)^[qw]`)
)

// answersAlike reports whether the server has the call, and gives no value for it that version 17 would not.
func (s server) answersAlike(c *connectors.Call) bool {
	f := cmp.Or(c.Func.Op, c.Func)
	if s.major < max(minVersion[f.Name], minVersion[f.Sig]) || s.major < oldestCompared && !slices.Contains(unchangedFunctions, f.Name) {
		return false
	}
	lacks := func(arg int, pattern *regexp.Regexp) bool {
		return c.Args[arg].Const != nil && (c.Args[arg].IsNull() || !pattern.MatchString(c.Args[arg].Text()))
	}
	switch f.Sig {
	case "to_char(timestamp,text)", "to_char(timestamptz,text)", "to_char(interval,text)":
		return s.major >= 15 || lacks(1, zonePattern)
	case "to_date(text,text)", "to_timestamp(text,text)":
		return s.major >= 17 || lacks(1, zonePattern)
	case "extract(text,interval)", "date_part(text,interval)":
		return s.major < 18 || lacks(0, changedIn18Unit)
	}
	return f.Name != "cast" || s.castsAlike(c.Args[0], c.Operand(""))
}

// checkedDifference subtracts two timestamps. Before version 16, a difference of over 292,000 years wraps around and so has the
// wrong sign. It then fails as it does in version 17, with 22008, by adding an interval that no timestamp can take.
const checkedDifference = `(CASE WHEN ({0} >= {1}) <> ({0} - {1} >= INTERVAL '0') THEN GREATEST({0}, {1}) + INTERVAL '300000 years' - {1} ELSE {0} - {1} END)`

func (s server) differenceMayWrap(c *connectors.Call) bool {
	return s.major < 16 && (c.Func.Sig == "-(timestamp,timestamp)" || c.Func.Sig == "-(timestamptz,timestamptz)") && s.takes(c)
}

const quotedChar connectors.OID = 18

func (s server) castsAlike(from, to connectors.Operand) bool {
	// From version 15, a "char" beyond ASCII is printed in octal. Before 16, odd texts passed for dates, and before 17 for arrays
	// and intervals.
	isDate := element(to.Type).IsCalendar() || element(to.Type) == connectors.Time || element(to.Type) == connectors.Timetz
	isParsedArray := element(to.Type) != to.Type.OID && element(from.Type) == from.Type.OID
	return (s.major >= 15 || element(from.Type) != quotedChar && element(to.Type) != quotedChar) &&
		(s.major >= 16 || !from.HasText() || !isDate) &&
		(s.major >= 17 || !from.HasText() || element(to.Type) != connectors.Interval && !isParsedArray)
}

func element(t connectors.Type) connectors.OID { return t.OID.ElemOrSelf() }

// holdsAll reports whether the server can hold every value of the type. Older servers lack infinite
// intervals and numerics.
func (s server) holdsAll(t connectors.Type) bool {
	_, _, isFinite := t.Digits()
	return (s.major >= 17 || element(t) != connectors.Interval) && (s.major >= 14 || element(t) != connectors.Numeric || isFinite)
}

var hoursBeyondInt4 = regexp.MustCompile(`\d{10}:`)

// reads reports whether the server can read a constant's text.
func (s server) reads(t connectors.Type, text string) bool {
	switch element(t) {
	case connectors.Interval:
		return (s.major >= 17 || !strings.Contains(text, "infinity")) && (s.major >= 15 || !hoursBeyondInt4.MatchString(text))
	case connectors.Numeric:
		return s.major >= 14 || !strings.Contains(text, "Infinity")
	case quotedChar:
		return s.major >= 15 || !strings.Contains(text, `\`)
	}
	return true
}

func (c *conn) major() int {
	major, _ := strconv.Atoi(leadingDigits.FindString(c.pg.ParameterStatus("server_version")))
	return major
}

var leadingDigits = regexp.MustCompile(`^\d+`)

// minVersionForInfinity gives, for a routine of the server, the first version in which it does not fail on an infinite or very late value.
var minVersionForInfinity = map[string]int{"timestamp_mi": 17, "interval_mul": 17, "date2timestamp": 13, "date2timestamptz": 13}

// versionRefusal gives a refusal in place of an error that version 17 might not have raised, and otherwise nil.
func (c *conn) versionRefusal(raised *pgconn.PgError) error {
	if since, ok := minVersionForInfinity[raised.Routine]; !ok || c.major() >= since {
		return nil
	}
	return connectors.Errorf(connectors.FeatureNotSupported, "PostgreSQL %d cannot compute this: %s", c.major(), raised.Message).
		WithHint("SET pgweave.pushdown = off, and pgweave computes it.")
}

// infiniteIntervals are infinity and -infinity in the binary format. A server before 17 would read them as its largest
// and smallest finite intervals.
var infiniteIntervals = [][]byte{
	[]byte("\x7f\xff\xff\xff\xff\xff\xff\xff\x7f\xff\xff\xff\x7f\xff\xff\xff"),
	[]byte("\x80\x00\x00\x00\x00\x00\x00\x00\x80\x00\x00\x00\x80\x00\x00\x00"),
}

func hasInfiniteInterval(encoded []byte) bool {
	return slices.ContainsFunc(infiniteIntervals, func(infinite []byte) bool { return bytes.Contains(encoded, infinite) })
}
