package textfn

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/regex"
)

func regexpDefs() []fn.Def {
	return slices.Concat(
		matchOperators("~", matchesRegexp(regex.Flags{})),
		matchOperators("~*", matchesRegexp(regex.IgnoreCase)),
		fn.Fallible(regexpLike, optional("regexp_like(text,text", "text")...),
		fn.Fallible(regexpMatch, optional("regexp_match(text,text", "text")...),
		fn.Overloads(fn.Def{Rows: regexpMatches}, optional("regexp_matches(text,text", "text")...),
		fn.Fallible(regexpReplace, "regexp_replace(text,text,text,text)"),
		fn.Fallible(regexpReplace, optional("regexp_replace(text,text,text", "int4", "int4", "text")...),
		fn.Fallible(regexpCount, optional("regexp_count(text,text", "int4", "text")...),
		fn.Fallible(regexpInstr, optional("regexp_instr(text,text", "int4", "int4", "int4", "text", "int4")...),
		fn.Fallible(regexpSubstr, optional("regexp_substr(text,text", "int4", "int4", "text", "int4")...),
		fn.Fallible(collecting(regexpSplit), optional("regexp_split_to_array(text,text", "text")...),
		fn.Overloads(fn.Def{Rows: regexpSplit}, optional("regexp_split_to_table(text,text", "text")...),
		fn.Fallible(substringByRegexp, "substring(text,text)"),
		fn.Fallible(substringBySimilar, "substring(text,text,text)"),
	)
}

// optional lists the signatures of a function with optional trailing arguments: optional("f(text", "int4") gives
// f(text) and f(text,int4).
func optional(required string, more ...string) []string {
	sigs := []string{required + ")"}
	for _, t := range more {
		required += "," + t
		sigs = append(sigs, required+")")
	}
	return sigs
}

func matchesRegexp(flags regex.Flags) matcher {
	return func(c *fn.Call, s, pattern string) (bool, error) {
		re, err := regex.Compile(pattern, flags)
		if err != nil {
			return false, err
		}
		return re.Matches(c.Context, s)
	}
}

// A search is the arguments that the regexp functions share. Its first error stays in err, and ends it.
type search struct {
	call *fn.Call
	args []types.Value
	text string
	// from is the byte to search from.
	from   int
	flags  regex.Flags
	global bool
	err    error
}

// newSearch takes the text and the pattern from the first two arguments.
func newSearch(c *fn.Call, args []types.Value, flags string) *search {
	s := &search{call: c, args: args, text: args[0].Str()}
	for _, letter := range flags {
		if letter == 'g' {
			s.global = true
		} else if !s.flags.Set(letter) {
			s.err = sqlerr.New(sqlerr.InvalidParameterValue, `invalid regular expression option: "%c"`, letter)
			break
		}
	}
	return s
}

func (s *search) notGlobal(function string) *search {
	if s.global {
		s.err = sqlerr.New(sqlerr.InvalidParameterValue, `%s() does not support the "global" option`, function)
	}
	return s
}

// number reads an optional argument, whose least value is also its default.
func (s *search) number(i int, name string, least int) int {
	n := intOr(s.args, i, least)
	if n < least {
		s.reject(name, n)
	}
	return n
}

func (s *search) reject(name string, n int) {
	s.err = sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": %d`, name, n)
}

func (s *search) startAt(i int) *search {
	skip := s.number(i, "start", 1) - 1
	s.from = offsetOf(s.text, skip)
	if s.from == len(s.text) && skip > utf8.RuneCountInString(s.text) {
		s.from++
	}
	return s
}

// matches yields each match, counted from 1, with the spans of its groups.
func (s *search) matches(yield func(int, []regex.Span) bool) {
	var re *regex.Regexp
	if s.err == nil {
		re, s.err = regex.Compile(s.args[1].Str(), s.flags)
	}
	for n := 1; s.err == nil; n++ {
		var spans []regex.Span
		spans, s.err = re.Find(s.call.Context, s.text, s.from)
		if spans == nil || !yield(n, spans) {
			return
		}
		s.from = spans[0].End
		if spans[0].Start == s.from {
			s.from = regex.After(s.text, s.from)
		}
	}
}

func (s *search) nth(n int) []regex.Span {
	for i, spans := range s.matches {
		if i == n {
			return spans
		}
	}
	return nil
}

// groupsOf gives a match's groups, or the whole match if the pattern has none.
func groupsOf(spans []regex.Span) []regex.Span {
	if len(spans) > 1 {
		return spans[1:]
	}
	return spans
}

// locate finds a group, or for 0 the whole, of the nth match.
func (s *search) locate(n, group int) (span regex.Span, found bool) {
	spans := s.nth(n)
	if group > 0 {
		spans, group = groupsOf(spans), group-1
	}
	if s.err != nil || group >= len(spans) {
		return regex.Span{Start: -1}, false
	}
	return spans[group], spans[group].Start >= 0
}

func (s *search) value(span regex.Span) types.Value {
	if span.Start < 0 {
		return types.Null
	}
	return types.NewStr(s.text[span.Start:span.End])
}

func (s *search) array(spans []regex.Span) types.Value {
	if spans == nil {
		return types.Null
	}
	var elems types.ArrayBuilder
	for _, span := range groupsOf(spans) {
		// Groups may lie within each other, so together they can be far longer than the text.
		if s.err = cmp.Or(s.err, s.call.MakeRoom(elems.Size()+span.End-span.Start)); s.err != nil {
			return types.Null
		}
		elems.Append(s.value(span))
	}
	return elems.List()
}

func regexpLike(c *fn.Call, args []types.Value) (types.Value, error) {
	s := newSearch(c, args, strOr(args, 2, "")).notGlobal("regexp_like")
	if s.err != nil {
		return types.Null, s.err
	}
	return matching(matchesRegexp(s.flags), true)(c, args)
}

func regexpMatch(c *fn.Call, args []types.Value) (types.Value, error) {
	s := newSearch(c, args, strOr(args, 2, "")).notGlobal("regexp_match")
	groups := s.array(s.nth(1))
	return groups, s.err
}

func regexpMatches(c *fn.Call, args []types.Value, emit func(...types.Value) error) error {
	s := newSearch(c, args, strOr(args, 2, ""))
	for _, spans := range s.matches {
		groups := s.array(spans)
		if s.err != nil {
			break
		}
		if err := emit(groups); err != nil || !s.global {
			return err
		}
	}
	return s.err
}

func regexpCount(c *fn.Call, args []types.Value) (types.Value, error) {
	s := newSearch(c, args, strOr(args, 3, "")).notGlobal("regexp_count").startAt(2)
	count := 0
	for n := range s.matches {
		count = n
	}
	return types.NewInt(int64(count)), s.err
}

func regexpInstr(c *fn.Call, args []types.Value) (types.Value, error) {
	s := newSearch(c, args, strOr(args, 5, "")).notGlobal("regexp_instr").startAt(2)
	wantEnd := s.number(4, "endoption", 0)
	if wantEnd > 1 {
		s.reject("endoption", wantEnd)
	}
	span, found := s.locate(s.number(3, "n", 1), s.number(6, "subexpr", 0))
	switch {
	case !found:
		return types.NewInt(0), s.err
	case wantEnd == 1:
		span.Start = span.End
	}
	return integer(utf8.RuneCountInString(s.text[:span.Start]) + 1)
}

func regexpSubstr(c *fn.Call, args []types.Value) (types.Value, error) {
	s := newSearch(c, args, strOr(args, 4, "")).notGlobal("regexp_substr").startAt(2)
	span, _ := s.locate(s.number(3, "n", 1), s.number(5, "subexpr", 0))
	return s.value(span), s.err
}

func substringByRegexp(c *fn.Call, args []types.Value) (types.Value, error) {
	s := newSearch(c, args, "")
	span, _ := s.locate(1, 1)
	return s.value(span), s.err
}

func substringBySimilar(c *fn.Call, args []types.Value) (types.Value, error) {
	pattern, err := similarToEscape(c, args[1:])
	if err != nil {
		return types.Null, err
	}
	return substringByRegexp(c, []types.Value{args[0], pattern})
}

func regexpSplit(c *fn.Call, args []types.Value, emit func(...types.Value) error) error {
	s := newSearch(c, args, strOr(args, 2, "")).notGlobal("regexp_split_to_array")
	start, lastEnd := 0, 0
	for _, spans := range s.matches {
		// An empty match at either end of the text, or just after another match, splits nothing.
		if spans[0].Start < len(s.text) && spans[0].End > lastEnd {
			if err := emit(types.NewStr(s.text[start:spans[0].Start])); err != nil {
				return err
			}
			start = spans[0].End
		}
		lastEnd = spans[0].End
	}
	if s.err != nil {
		return s.err
	}
	return emit(types.NewStr(s.text[start:]))
}

// replaceSearch reads the overloads of regexp_replace. It also gives the match to replace, or 0 for all.
func replaceSearch(c *fn.Call, args []types.Value) (s *search, only int) {
	if len(args) == 4 && !c.Args[3].OID.IsInteger() {
		s = newSearch(c, args, args[3].Str())
	} else {
		s = newSearch(c, args, strOr(args, 5, "")).startAt(3)
	}
	if len(args) > 4 || s.global {
		return s, s.number(4, "n", 0)
	}
	return s, 1
}

func regexpReplace(c *fn.Call, args []types.Value) (types.Value, error) {
	s, only := replaceSearch(c, args)
	out, copied := make([]byte, 0, 128), 0
	for n, spans := range s.matches {
		if only == 0 || n == only {
			out, s.err = s.appendReplacement(append(out, s.text[copied:spans[0].Start]...), args[2].Str(), spans)
			copied = spans[0].End
		}
		if n == only {
			break
		}
	}
	return types.NewStr(string(out) + s.text[copied:]), s.err
}

func (s *search) appendReplacement(out []byte, template string, spans []regex.Span) ([]byte, error) {
	for template != "" {
		if err := cmp.Or(s.call.Stopped(), s.call.MakeRoom(len(out))); err != nil {
			return nil, err
		}
		plain, rest, found := strings.Cut(template, `\`)
		out = append(out, plain...)
		if !found {
			break
		}
		group := -1
		if rest != "" {
			group = strings.IndexByte("&123456789", rest[0])
		}
		if group < 0 {
			out = append(out, '\\')
			template = strings.TrimPrefix(rest, `\`)
			continue
		}
		template = rest[1:]
		if group < len(spans) {
			out = append(out, s.value(spans[group]).Str()...)
		}
	}
	return out, s.call.MakeRoom(len(out))
}
