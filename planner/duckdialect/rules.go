package duckdialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

type (
	operand = sqlgen.Operand
	call    = sqlgen.Call
	rule    = sqlgen.Rule
)

func args(tests ...func(operand) bool) []func(operand) bool { return tests }

func intAtLeast(least int64) func(operand) bool {
	return func(o operand) bool { return isInteger(o) && o.Const != nil && !o.IsNull() && o.Const.Int() >= least }
}

// isPattern holds for a LIKE pattern that does not end in an escape, and that DuckDB matches in good time. With _ or an
// escape, it tries every place for each % in turn, and cannot be interrupted.
func isPattern(o operand) bool {
	if !isString(o) || o.Const == nil || strings.HasSuffix(o.Const.Str(), `\`) {
		return false
	}
	const longest = 1000
	pattern := o.Const.Str()
	return len(pattern) <= longest && (!strings.ContainsAny(pattern, `_\`) || strings.Count(strings.TrimRight(pattern, "%"), "%") <= 1)
}

// growsLittle holds for a replace whose result is at most a few times as long as its text. DuckDB builds the result in
// memory that nothing counts. The engine has Go's replace, and so needs none that grows at all.
func (d duck) growsLittle(c *call) bool {
	most := len(c.Args[1].Const.Str())
	if d.program == nil {
		most *= 8
	}
	return c.Args[2].Const != nil && len(c.Args[2].Const.Str()) <= most
}

func isNonEmptyConstText(o operand) bool { return isString(o) && o.Const != nil && o.Const.Str() != "" }

func resultIs(test func(operand) bool) func(*call) bool {
	return func(c *call) bool { return test(c.Operand("")) }
}

// rules lists the functions that DuckDB computes itself. Some are left out on purpose: float arithmetic, which does not fail
// on overflow; upper and lower, which differ on letters such as ß; regular expressions; and date arithmetic, whose range is
// wider.
func (d duck) rules() map[string][]rule {
	rules := sqlgen.Rules{}
	rules.Value("+ - * /", integerArithmetic, isInteger, isInteger)
	// The divisor must be a positive constant, because in DuckDB the least integer % -1 fails.
	rules.Value("%", integerArithmetic, isInteger, intAtLeast(1))
	rules.Add("+ - *", rule{Args: args(isDecimal, isDecimal), When: resultIs(isDecimal), Write: decimalArithmetic})
	rules.Template("-", "(- {0})", either(isInteger, isDecimal))
	rules.Template("abs", "abs({0})", either(isInteger, isDecimal))
	rules.Add("round", rule{When: resultIs(isDecimal), Write: func(c *call) (operand, bool) { return c.Operand(as(c.Args[0], c.Result).SQL), isDecimal(c.Args[0]) }})
	rules.Value("cast", nativeCast)

	likeSubject := either(isString, sqlgen.Is(types.Bpchar))
	rules.Value("~~", like("LIKE"), likeSubject, isPattern)
	rules.Value("!~~", like("NOT LIKE"), likeSubject, isPattern)
	rules.Template("||", "({0} || {1})", isString, isString)
	rules.Template("length char_length character_length", "CAST(length({0}) AS INTEGER)", isString)
	rules.Template("substr substring", "substr({0}, {1})", isString, intAtLeast(1))
	rules.Template("substr substring", "substr({0}, {1}, {2})", isString, intAtLeast(1), intAtLeast(0))
	rules.Template("left", "left({0}, {1})", isString, intAtLeast(0))
	rules.Template("right", "right({0}, {1})", isString, intAtLeast(0))
	rules.Template("strpos position", "CAST(strpos({0}, {1}) AS INTEGER)", isString, isString)
	rules.Template("starts_with ^@", "starts_with({0}, {1})", isString, isString)
	rules.Add("replace", rule{Args: args(isString, isNonEmptyConstText, isString), When: d.growsLittle, SQL: "replace({0}, {1}, {2})"})
	rules.Template(builtin.DigestName, "CAST('0x' || left(md5({0}), "+strconv.Itoa(2*builtin.DigestBytes)+") AS BIGINT)", isString)
	rules.Template("md5", "md5({0})", isString)
	for ours, theirs := range map[string]string{"btrim": "trim", "ltrim": "ltrim", "rtrim": "rtrim"} {
		rules.Template(ours, theirs+"({0}, ' ')", isString)
		rules.Template(ours, theirs+"({0}, {1})", isString, isString)
	}
	rules.Add("greatest least", rule{
		When: func(c *call) bool { return comparesAsIs(c.Args...) && !isFloat(c.Args[0]) },
		Write: func(c *call) (operand, bool) {
			// DuckDB names an argument after its bare column, and fails to copy a call that has one name twice, as greatest(a,
			// a) does. COALESCE hides the name.
			wrapped := lists.Map(c.Args, func(o operand) operand { return o.As("COALESCE(" + o.SQL + ", NULL)") })
			return c.Operand(c.Func.Name + "(" + sqlgen.Join(wrapped, ", ") + ")"), true
		},
	})
	if d.program == nil {
		// DuckDB's NULLIF evaluates its first argument twice. That is safe only for a source, since only the engine has
		// volatile functions.
		rules.Add("nullif", rule{When: func(c *call) bool { return comparesAsIs(c.Args...) && !c.ReadsSettings() }, SQL: "NULLIF({0}, {1})"})
		rules.Add("date_trunc", rule{Args: args(isCalendarUnit, isTimestamp), When: func(c *call) bool { return !c.ReadsSettings() }, SQL: truncSQL})
	} else {
		rules.Value("in", d.program.inLongList)
		rules.Value("= <> < <= > >=", d.program.compareWithConstant, sqlgen.Is(types.Numeric), sqlgen.Is(types.Numeric))
		rules.Add("cast", rule{Args: args(isExactAsFloat), When: resultIs(sqlgen.Is(types.Float8)), SQL: "CAST({0} AS DOUBLE)"})
	}
	d.aggregateRules(rules)
	return rules
}

// truncSQL is date_trunc with PostgreSQL's range check. PostgreSQL's timestamps begin in the middle of a month, so truncating
// an early one fails there, while DuckDB's begin much earlier.
const truncSQL = "(CASE WHEN {1} < make_timestamp(-210863520000000000) AND isfinite({1}) AND date_trunc({0}, {1}) < make_timestamp(-210866803200000000) " +
	"THEN error('timestamp out of range') ELSE CAST(date_trunc({0}, {1}) AS TIMESTAMP) END)"

func isCalendarUnit(o operand) bool {
	return o.Const != nil && slices.Contains([]string{"day", "month", "quarter", "year"}, o.Const.Str())
}

func either(a, b func(operand) bool) func(operand) bool {
	return func(o operand) bool { return a(o) || b(o) }
}

func like(keyword string) func(*call) (operand, bool) {
	return func(c *call) (operand, bool) {
		template := "({0} " + keyword + " {1})"
		if strings.Contains(c.Args[1].Const.Str(), `\`) {
			template = "({0} " + keyword + ` {1} ESCAPE '\')`
		}
		return c.Operand(sqlgen.Fill(template, c.Args...)), true
	}
}

func integerArithmetic(c *call) (operand, bool) {
	op := strings.Replace(c.Func.Name, "/", "//", 1)
	return c.Operand(sqlgen.Fill("({0} "+op+" {1})", as(c.Args[0], c.Result), as(c.Args[1], c.Result))), true
}

// decimalArithmetic widens first: DuckDB keeps a result within 18 digits if its operands are, and then overflows.
func decimalArithmetic(c *call) (operand, bool) {
	precision, _, _ := c.Result.Digits()
	sides := lists.Map(c.Args, func(o operand) operand {
		if c.Func.Name != "*" {
			return as(o, c.Result)
		}
		own, scale, _ := o.Type.Digits()
		if precision > types.WordDigits {
			own = max(own, types.WordDigits+1)
		}
		return as(o, types.Decimal(own, scale))
	})
	return c.Operand(cast(sqlgen.Fill("{0} "+c.Func.Name+" {1}", sides...), c.Result)), true
}

func nativeCast(c *call) (operand, bool) {
	from, to := c.Args[0], c.Operand("")
	length, bounded := c.Result.Length()
	isVarying := sqlgen.Is(types.Text, types.Varchar)
	switch {
	case isString(from) && isVarying(to) && bounded:
		return c.Operand(fmt.Sprintf("left(%s, %d)", from.SQL, length)), true
	case from.Type.OID == types.Bpchar && isVarying(to) && !bounded:
		return c.Operand(unpadded(from).SQL), true
	case isString(from) && (isVarying(to) || to.Type.OID == types.Bpchar && !bounded),
		from.Type.OID == to.Type.OID && c.Target.Mod() < 0 && isDecimal(from) == isDecimal(to),
		from.Type.OID.IsEnum() && isVarying(to) && !bounded,
		isInteger(from) && (isInteger(to) || to.Type.OID == types.Float8 || isVarying(to) && !bounded),
		(isInteger(from) || isDecimal(from)) && isDecimal(to) && hasRoomFor(to.Type, from.Type),
		isDecimal(from) && to.Type.OID == types.Int8,
		from.Type.OID == types.Float4 && to.Type.OID == types.Float8,
		isTimestamp(from) && (isTimestamp(to) && c.Target.Mod() < 0 || to.Type.OID == types.Date) && !c.ReadsSettings():
		return c.Operand(as(from, c.Result).SQL), true
	}
	return operand{}, false
}

// isExactAsFloat holds for a DECIMAL whose digits a double precision holds exactly, as it does the power of ten that DuckDB divides
// them by. The quotient is then the float nearest to the DECIMAL.
func isExactAsFloat(o operand) bool {
	_, _, ok := o.Type.Fixed(types.Float8.FloatDigits())
	return ok
}

// hasRoomFor reports whether the DECIMAL to can hold every value of the type from, once that is rounded to its scale.
func hasRoomFor(to, from types.Type) bool {
	toWhole, toScale, _ := sqlgen.Digits(to)
	whole, scale, _ := sqlgen.Digits(from)
	return toWhole > whole || toWhole == whole && toScale >= scale
}
