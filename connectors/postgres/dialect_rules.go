package postgres

import (
	"slices"
	"strings"

	"github.com/pgweave/pgweave/connectors"
)

// A family is a group of functions and operators that use their arguments' collation in the same way.
type family struct {
	use   textUse
	names string
}

var families = []family{
	{names: `+ - * / % @ & | # << >> |/ ||/ abs ceil ceiling floor round trunc sign mod div sqrt cbrt exp ln log pi degrees radians
		sin cos tan cot asin acos atan atan2 sind cosd tand cotd asind acosd atand atan2d scale random to_hex factorial
		num_nulls num_nonnulls pg_size_pretty int2 int4 int8 float4 float8 numeric bool text bpchar varchar
		log10 sinh cosh tanh asinh acosh atanh gcd lcm min_scale trim_scale gen_random_uuid to_bin to_oct`},
	{names: `|| ~~ !~~ like_escape similar_to_escape length char_length character_length octet_length bit_length left right strpos
		position overlay substr btrim ltrim rtrim lpad rpad replace translate repeat reverse concat concat_ws format quote_literal
		quote_nullable ascii chr md5 sha224 sha256 sha384 sha512 encode decode get_byte set_byte string_to_array starts_with ^@
		split_part string_to_table bit_count`},
	{use: usesLetters, names: `lower upper initcap ~~* !~~* ~* !~* regexp_match regexp_matches regexp_split_to_array regexp_split_to_table
		regexp_like regexp_count regexp_instr regexp_substr`},
	{names: `date_part date_trunc age justify_days justify_hours justify_interval make_date make_time make_timestamp make_timestamptz
		make_interval timezone overlaps isfinite to_timestamp to_date to_char to_number date time timestamp timestamptz
		extract date_bin date_add date_subtract`},
	{names: `-> ->> #> #>> @> <@ ? ?| ?& #- && json_typeof jsonb_typeof json_array_length jsonb_array_length json_extract_path
		jsonb_extract_path json_extract_path_text jsonb_extract_path_text json_array_elements jsonb_array_elements
		json_array_elements_text jsonb_array_elements_text json_each jsonb_each json_each_text jsonb_each_text json_object_keys
		jsonb_object_keys to_json to_jsonb array_to_json json_build_object jsonb_build_object json_build_array jsonb_build_array
		json_object jsonb_object json_strip_nulls jsonb_strip_nulls jsonb_set jsonb_insert jsonb_pretty`},
	{names: `array_length array_lower array_upper array_ndims array_dims cardinality array_append array_prepend array_cat array_remove
		array_replace array_position array_positions array_fill array_to_string unnest generate_subscripts generate_series trim_array`},
	{names: `count sum avg bool_and bool_or every bit_and bit_or stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop
		covar_samp regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy string_agg array_agg
		json_agg jsonb_agg json_object_agg jsonb_object_agg percentile_cont percentile_disc mode bit_xor any_value
		row_number rank dense_rank percent_rank cume_dist ntile lag lead first_value last_value nth_value`},
	{names: `<<= >>= &< &> -|- abbrev broadcast family host hostmask masklen netmask network set_masklen inet_merge inet_same_family
		macaddr8_set7bit get_bit set_bit cash_words money cidr macaddr macaddr8 isempty lower_inc upper_inc lower_inf upper_inf range_merge
		int4range int8range numrange daterange tsrange tstzrange int4multirange int8multirange nummultirange datemultirange tsmultirange
		tstzmultirange multirange range_agg range_intersect_agg unistr jsonb_set_lax`},
	{use: usesOrder, names: `min max greatest least width_bucket`},
	{names: `nullif ^ power pow`},
}

// These are keywords with a syntax of their own, so as plain functions they need their schema.
var keywords = strings.Fields(`extract position overlay substring overlaps numeric varchar time timestamp json_object`)

func (s server) rules() map[string][]connectors.Rule {
	rules := connectors.Rules{}
	rules["is null"] = []connectors.Rule{{Args: []func(connectors.Operand) bool{isRow}, SQL: "({0} " + isNull + ")"}}
	s.typeRules(rules)
	digests.AddTo(rules, true)
	rules.Add("cast extract date_part date_trunc date", connectors.Rule{When: hasNamedZone, Write: s.inZone})
	rules.Add("= <> < <= > >=", connectors.Rule{When: hasNamedZone, Write: comparedInZone})
	rules.Add("-", connectors.Rule{When: s.differenceMayWrap, SQL: checkedDifference})
	rules.Value("=", indexedEquality)
	rules.Value("cast", s.cast)
	rules.Value("in", s.inArray)
	rules.Value("any all", s.quantified)
	rules.Value("from_format", s.fromFormat)
	rules.Value("array", s.array)
	rules.Value("subscript slice", subscript)
	// With a text pattern these match a regular expression, which depends on the collation. Their other
	// overloads do not.
	rules.Add("~ !~ substring regexp_replace", connectors.Rule{
		When: func(c *connectors.Call) bool { return len(c.Args) > 1 && c.Args[1].HasText() }, Write: s.call(usesLetters),
	})
	rules.Add("~ substring", connectors.Rule{
		When: func(c *connectors.Call) bool { return len(c.Args) == 1 || !c.Args[1].HasText() }, Write: s.call(usesEquality),
	})
	rules.Add("@? @@ jsonb_path_exists jsonb_path_match jsonb_path_query jsonb_path_query_array jsonb_path_query_first",
		connectors.Rule{When: s.followsPathAlike, Write: s.call(usesEquality)})
	for _, f := range families {
		rules.Value(f.names, s.call(f.use))
	}
	return rules
}

// followsPathAlike leaves out the paths that read the server's locale or the time zone, and those that number objects by their addresses.
func (s server) followsPathAlike(c *connectors.Call) bool {
	if len(c.Args) < 2 || c.Args[1].Type.OID != connectors.JSONPath || c.Args[1].Const == nil || c.Args[1].IsNull() {
		return false
	}
	has := func(word string) bool { return strings.Contains(c.Args[1].Text(), word) }
	return s.utf8 && !has(".keyvalue") && (s.locale == "c.utf8" || !has("like_regex")) && (c.Settings.IsDefault() || !has("time") && !has("date"))
}

var needsCitext = strings.Fields("min max nullif any all")

// takes reports whether the server would see the call's arguments and result as we do.
func (s server) takes(c *connectors.Call) bool {
	_, named := s.typeName(c.Result.OID.Type())
	readsBytes := !s.utf8 && c.Func.Name != "count" && (c.Operand("").HasText() || slices.ContainsFunc(c.Args, connectors.Operand.HasText))
	// If citext's schema is not on the search path, the server would use the functions for text instead.
	if own, _ := s.library.own(connectors.Citext); !own.Visible && slices.Contains(needsCitext, c.Func.Name) && onCitext(c) {
		return false
	}
	return (named || c.Func.ReturnsSet) && !readsBytes && !c.ReadsSettings() && s.answersAlike(c)
}

func (s server) call(use textUse) func(*connectors.Call) (connectors.Operand, bool) {
	return func(c *connectors.Call) (connectors.Operand, bool) {
		args, order, ok := s.arguments(c, use)
		if !ok || !s.takes(c) {
			return connectors.Operand{}, false
		}
		result := c.Operand(invocation(c, args, order))
		switch {
		case !result.HasText() || slices.Equal(args, c.Args) && order == "":
		case use == usesLetters && !c.Func.ReturnsSet:
			result = byCodePoint(result)
		default:
			result.Collation = connectors.MixedCollation
		}
		return result, true
	}
}

// arguments collates a call's arguments and writes its ORDER BY.
func (s server) arguments(c *connectors.Call, use textUse) (args []connectors.Operand, order string, ok bool) {
	if args, ok = s.collate(use, c.Args); !ok {
		return nil, "", false
	}
	if c.Distinct || c.IsOrderedSet() {
		// These sort their arguments, each in the very form that ORDER BY has for it.
		args = slices.Clone(c.Args)
		for i := range args {
			sorted, ok := s.collate(usesOrder, args[i:i+1])
			if c.Func.Name == "count" {
				sorted, ok = s.collate(usesEquality, args[i:i+1])
			}
			if !ok {
				return nil, "", false
			}
			args[i] = sorted[0]
		}
	}
	var terms []string
	for _, o := range c.Order {
		key, ok := s.collate(usesOrder, []connectors.Operand{o.Value})
		if !ok {
			return nil, "", false
		}
		terms = append(terms, o.Term(key[0].SQL))
	}
	return args, strings.Join(terms, ", "), true
}

func invocation(c *connectors.Call, args []connectors.Operand, order string) string {
	name := c.Func.Name
	switch {
	case c.IsOperator() && len(args) == 1:
		return "(" + name + " " + args[0].SQL + ")"
	case c.IsOperator():
		return "(" + connectors.Join(args, " "+name+" ") + ")"
	case slices.Contains(keywords, name):
		name = "pg_catalog." + name
	case name == "count" && len(args) == 0:
		return "count(*)" + c.Clauses
	}
	return writeCall(c, name, args, order)
}

// writeCall writes a function, an aggregate or a window function under a name.
func writeCall(c *connectors.Call, name string, args []connectors.Operand, order string) string {
	if c.IsOrderedSet() {
		return name + "(" + connectors.Join(args[:len(args)-len(c.Order)], ", ") + ") WITHIN GROUP (ORDER BY " + order + ")" + c.Clauses
	}
	args = slices.Clone(args)
	if connectors.TakesVariadicArray(c) {
		args[len(args)-1].SQL = "VARIADIC " + args[len(args)-1].SQL
	}
	list := connectors.Join(args, ", ")
	if c.Distinct {
		list = "DISTINCT " + list
	}
	if order != "" {
		list += " ORDER BY " + order
	}
	return name + "(" + list + ")" + c.Clauses
}

func (s server) cast(c *connectors.Call) (connectors.Operand, bool) {
	name, ok := s.typeName(c.Target)
	relabels := c.Args[0].Type.OID == connectors.Varchar && c.Target == connectors.Text.Type()
	return c.Operand(c.Args[0].SQL + "::" + name), ok && (relabels || s.takes(c))
}

func (s server) quantified(c *connectors.Call) (connectors.Operand, bool) {
	op, use := c.Func.Op.Name, usesLetters
	switch op {
	case "=", "<>", "~~", "!~~":
		use = usesEquality
	case "<", "<=", ">", ">=":
		use = usesOrder
	}
	args, ok := s.collate(use, c.Args)
	if !ok || !s.takes(c) {
		return connectors.Operand{}, false
	}
	sql, ok := s.overArray(args, op+" "+strings.ToUpper(c.Func.Name))
	return c.Operand(sql), ok
}

// inArray sends a long list as one array, which the server reads and plans much faster.
func (s server) inArray(c *connectors.Call) (connectors.Operand, bool) {
	const longList = 20
	list := c.Args[1:]
	// IN would cast the dates to the other side's type, which the latest do not fit.
	wouldCast := list[0].Type.OID == connectors.Date && c.Args[0].Type.OID != connectors.Date
	if len(list) < longList && !wouldCast || !c.Func.Op.IsEquality() || c.ReadsSettings() || list[0].Type.OID.IsArray() || onCitext(c) {
		return connectors.Operand{}, false
	}
	array, ok := connectors.ArrayOf(list)
	if ok {
		array.Collation = defaultCollation
		array.SQL, ok = s.literal(array)
	}
	args, collates := s.collate(usesEquality, []connectors.Operand{c.Args[0], array})
	if !ok || !collates {
		return connectors.Operand{}, false
	}
	return c.Operand(connectors.Fill("({0} = ANY ({1}))", args...)), true
}

func (s server) array(c *connectors.Call) (connectors.Operand, bool) {
	name, ok := s.typeName(c.Result.OID.Type())
	return c.Operand("(ARRAY[" + connectors.Join(c.Args, ", ") + "]::" + name + ")"), ok
}

func subscript(c *connectors.Call) (connectors.Operand, bool) {
	sql := "(" + c.Args[0].SQL + ")"
	for rest := c.Args[1:]; len(rest) > 0; rest = rest[1:] {
		if c.Func.Name == "slice" {
			sql, rest = sql+connectors.Fill("[{0}:{1}]", rest...), rest[1:]
		} else {
			sql += "[" + rest[0].SQL + "]"
		}
	}
	return c.Operand("(" + sql + ")"), true
}
