package hana

import (
	"regexp"
	"strings"
	"time"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit/exactsql"
	"github.com/pgweave/pgweave/connectors/sqlkit/is"
)

// A timestamptz is held as a TIMESTAMP in UTC.

// Before October 1582 the server's dates are Julian, and PostgreSQL's are not. The Gregorian calendar repeats itself
// every 400 years, weekdays included, so an early date is moved 2,000 years on before its days are counted. The CASE is
// inside ADD_YEARS because the server may compute every branch, and 9999-12-31 cannot be moved on.
const (
	isEarly   = "{0} < DATE '1583-01-01'"
	gregorian = "ADD_YEARS({0}, CASE WHEN " + isEarly + " THEN 2000 ELSE 0 END)"
	monday    = "ADD_YEARS(ADD_DAYS(" + gregorian + ", -WEEKDAY(" + gregorian + ")), CASE WHEN " + isEarly + " THEN -2000 ELSE 0 END)"
)

const epochDays = "(DAYS_BETWEEN(DATE '1970-01-01', " + gregorian + ") - CASE WHEN " + isEarly + " THEN 730485 ELSE 0 END)"

// mayBeJulianLeapDay holds for 1 March of the years, such as 1500, in which only the server has a 29 February. The driver gives both
// days as 1 March, so neither can be read.
func mayBeJulianLeapDay(t time.Time) bool {
	const latest = -14_826_585_600 // 1500-03-02, in Unix time
	if t.Unix() >= latest {
		return false
	}
	year, month, day := t.Date()
	return month == time.March && day == 1 && year%100 == 0 && year%400 != 0
}

// dateFields take a date, and clockFields a timestamp.
var (
	dateFields = map[string]string{
		"year": "YEAR({0})", "month": "MONTH({0})", "day": "DAYOFMONTH({0})", "quarter": "TO_INTEGER((MONTH({0}) + 2) / 3)",
		"dow": "MOD(WEEKDAY(" + gregorian + ") + 1, 7)", "isodow": "(WEEKDAY(" + gregorian + ") + 1)", "doy": "DAYOFYEAR(" + gregorian + ")",
		"week": "TO_INTEGER(SUBSTR_AFTER(ISOWEEK(" + gregorian + "), 'W'))",
	}
	clockFields = map[string]string{"hour": "HOUR({0})", "minute": "MINUTE({0})"}
	// keptFields is the format of the fields that date_trunc keeps.
	keptFields = map[string]string{
		"year": "YYYY", "month": "YYYY-MM", "day": "YYYY-MM-DD", "hour": "YYYY-MM-DD HH24", "minute": "YYYY-MM-DD HH24:MI", "second": "YYYY-MM-DD HH24:MI:SS",
	}
)

// addTimes has no rule that adds days or months to give a value. SAP's tables are full of 9999-12-31, and past that
// date the server fails where PostgreSQL answers.
func addTimes(rules exactsql.Rules) {
	add := func(names string, args []func(operand) bool, write func(*call) (operand, bool)) {
		rules.Add(names, rule{Args: args, When: func(c *call) bool { return !c.ReadsSettings() }, Write: write})
	}
	add("cast date", exactsql.Takes(is.Calendar), castCalendar)
	add("extract date_part", exactsql.Takes(is.ConstantText, is.Calendar), extract)
	add("date_trunc", exactsql.Takes(is.ConstantText, is.Timestamp), truncate)
	add("to_char", exactsql.Takes(is.Timestamp, is.ConstantText), func(c *call) (operand, bool) {
		if !sharedFormat.MatchString(c.Args[1].Const.Str()) {
			return refusal()
		}
		return template(c, "TO_NVARCHAR({0}, {1})", c.Args...)
	})
	add("-", exactsql.Takes(is.Date, is.Date), func(c *call) (operand, bool) {
		return c.Operand("TO_INTEGER(" + connectors.Fill(epochDays, c.Args[0]) + " - " + connectors.Fill(epochDays, c.Args[1]) + ")"), true
	})
	rules.Add(exactsql.Comparisons, rule{Args: exactsql.Takes(is.Date, is.Date), TakesUnwritten: true, IsPredicate: true, Write: compareShifted})
	add("from_format", exactsql.Takes(is.Varying, is.ConstantText), func(c *call) (operand, bool) {
		name, _ := typeName(c.Result)
		return whole(c, connectors.Fill("TO_"+name+"({0}, {1})", c.Args...))
	})
}

// compareShifted tests a date that days were added to, by counting days.
func compareShifted(c *call) (operand, bool) {
	left, isLeftKnown := dayNumber(c.Args[0])
	right, isRightKnown := dayNumber(c.Args[1])
	return c.Operand("(" + left + " " + c.Func.Name + " " + right + ")"), isLeftKnown && isRightKnown && (c.Args[0].SQL == "" || c.Args[1].SQL == "")
}

func dayNumber(date operand) (string, bool) {
	const farthest = 1_000_000 // days, within which PostgreSQL cannot fail
	sum := date.Unwritten
	if sum == nil {
		return connectors.Fill(epochDays, date), date.SQL != ""
	}
	if sum.Func.Name != "+" && sum.Func.Name != "-" || !is.Date(sum.Args[0]) || sum.Args[0].SQL == "" || !is.ConstantInteger(sum.Args[1]) {
		return "", false
	}
	days := sum.Args[1].Const.Int()
	return connectors.Fill("("+epochDays+" "+sum.Func.Name+" {1})", sum.Args...), max(days, -days) <= farthest
}

// sharedFormat matches the formats that mean the same to both: the fields from the year down, or any with signs between them.
var sharedFormat = regexp.MustCompile(`^(?:YYYY(?:MM(?:DD(?:HH24(?:MI(?:SS)?)?)?)?)?|HH24MI(?:SS)?|(?:YYYY|MM|DD|HH24|MI|SS)(?:[-./: ](?:YYYY|MM|DD|HH24|MI|SS))*)$`)

// whole makes a result that, if it is a timestamp, has no seventh digit.
func whole(c *call, sql string) (operand, bool) {
	o := c.Operand(sql)
	if is.Timestamp(o) {
		o.Form = wholeMicroseconds
	}
	return o, true
}

func asTimestamp(o operand) operand {
	if is.Date(o) {
		return operand{SQL: "TO_TIMESTAMP(" + o.SQL + ")", Type: connectors.Timestamp.Type(), Form: wholeMicroseconds}
	}
	return o
}

func asDate(o operand) operand {
	if is.Timestamp(o) {
		return operand{SQL: "TO_DATE(" + o.SQL + ")", Type: connectors.Date.Type()}
	}
	return o
}

func castCalendar(c *call) (operand, bool) {
	from, result := c.Args[0], c.Operand("")
	switch {
	case c.Result.Mod() >= 0:
	case is.Date(result):
		return c.Operand(asDate(from).SQL), true
	case is.Timestamp(result):
		from = asTimestamp(from)
		result.Form = from.Form
		return result.As(from.SQL), true
	case is.Date(from) && is.Varying(result):
		return template(c, "TO_NVARCHAR({0}, 'YYYY-MM-DD')", from)
	}
	return refusal()
}

func extract(c *call) (operand, bool) {
	field, from := strings.ToLower(c.Args[0].Const.Str()), c.Args[1]
	var sql string
	digits := connectors.Decimal(4, 0)
	switch {
	case dateFields[field] != "" && is.Calendar(from):
		sql = connectors.Fill(dateFields[field], asDate(from))
	case clockFields[field] != "" && is.Timestamp(from):
		sql = connectors.Fill(clockFields[field], from)
	case field == "second" && is.Timestamp(from) && c.Result.OID == connectors.Numeric:
		sql, digits = connectors.Fill("SECOND({0})", from), connectors.Decimal(8, 6)
	case field == "epoch" && is.Date(from):
		sql, digits = "CAST("+connectors.Fill(epochDays, from)+" AS BIGINT) * 86400", connectors.Decimal(12, 0)
	default:
		return refusal()
	}
	if c.Result.OID == connectors.Numeric {
		c.Result = digits
	}
	name, _ := typeName(c.Result)
	return c.Operand("CAST(" + sql + " AS " + name + ")"), true
}

func truncate(c *call) (operand, bool) {
	from := c.Args[1]
	keep := func(value, field string) string {
		format := keptFields[field]
		// The dropped fields are spelled out too, since SAP documents no defaults for them.
		dropped := "0001-01-01 00:00:00"[len(strings.Replace(format, "24", "", 1)):]
		return "TO_TIMESTAMP(TO_NVARCHAR(" + value + ", '" + format + "') || '" + dropped + "', 'YYYY-MM-DD HH24:MI:SS')"
	}
	switch field := strings.ToLower(c.Args[0].Const.Str()); {
	case keptFields[field] != "":
		return whole(c, connectors.Fill(keep("{0}", field), from))
	case field == "quarter":
		return whole(c, connectors.Fill("ADD_MONTHS("+keep("{0}", "month")+", -MOD(MONTH({0}) - 1, 3))", from))
	case field == "week":
		return whole(c, connectors.Fill(keep(monday, "day"), asDate(from)))
	}
	return refusal()
}
