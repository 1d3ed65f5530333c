package regex

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/ctype"
)

// A charSet is the characters that one step of a pattern accepts.
type charSet struct {
	ranges  [][2]rune
	classes []func(rune) bool
	negated bool
	// ascii has a bit for each such member, for speed.
	ascii [2]uint64
}

// expr fills in the ASCII bitmap and returns the set as an expression. The set must not change afterwards.
func (s *charSet) expr() *expr {
	for r := range rune(utf8.RuneSelf) {
		if s.lookUp(r) {
			s.ascii[r>>6] |= 1 << (r & 63)
		}
	}
	return &expr{op: opChar, set: s}
}

func (s *charSet) has(r rune) bool {
	if r < utf8.RuneSelf {
		return s.ascii[r>>6&1]>>(r&63)&1 != 0
	}
	return s.lookUp(r)
}

func (s *charSet) lookUp(r rune) bool {
	listed := slices.ContainsFunc(s.ranges, func(ends [2]rune) bool { return ends[0] <= r && r <= ends[1] }) ||
		slices.ContainsFunc(s.classes, func(class func(rune) bool) bool { return class(r) })
	return listed != s.negated
}

// addChar ignores case as PostgreSQL does, so that a title-case letter does not match itself.
func (p *parser) addChar(s *charSet, r rune) {
	if p.ignoreCase {
		upper := unicode.ToUpper(r)
		s.ranges = append(s.ranges, [2]rune{upper, upper})
		r = unicode.ToLower(r)
	}
	s.ranges = append(s.ranges, [2]rune{r, r})
}

func (p *parser) addRange(s *charSet, from, to rune) {
	if from > to {
		p.fail(errRange)
	}
	s.ranges = append(s.ranges, [2]rune{from, to})
	if !p.ignoreCase {
		return
	}
	for _, cased := range unicode.CaseRanges {
		for r := max(from, rune(cased.Lo)); r <= min(to, rune(cased.Hi)); r++ {
			for _, other := range [...]rune{unicode.ToLower(r), unicode.ToUpper(r)} {
				if other < from || other > to {
					s.ranges = append(s.ranges, [2]rune{other, other})
				}
			}
		}
	}
}

func (p *parser) char(r rune) *expr {
	s := &charSet{}
	p.addChar(s, r)
	return s.expr()
}

func (p *parser) complement(s *charSet) *charSet {
	s.negated = true
	if p.newlineStops {
		s.ranges = append(s.ranges, [2]rune{'\n', '\n'})
	}
	return s
}

var (
	errRange    = invalid("invalid character range")
	errBrackets = invalid("brackets [] not balanced")
	errEscape   = invalid(`invalid escape \ sequence`)
)

func (p *parser) restOfBracket() *charSet {
	s, negated := &charSet{}, p.accept("^")
	for first := true; p.err == nil && (first || !p.accept("]")); first = false {
		if !first && p.acceptDash() {
			p.fail(errRange)
		}
		if p.bracketClass(s) {
			continue
		}
		from := p.bracketChar()
		switch {
		case !p.acceptDash():
			p.addChar(s, from)
		case p.bracketClass(s):
			p.fail(errRange)
		default:
			p.addRange(s, from, p.bracketChar())
		}
	}
	if negated {
		return p.complement(s)
	}
	return s
}

func (p *parser) acceptDash() bool { return !strings.HasPrefix(p.rest, "-]") && p.accept("-") }

var namedClasses = map[string]func(rune) bool{
	"alnum": ctype.IsAlnum, "alpha": ctype.IsAlpha, "digit": ctype.IsDigit, "graph": ctype.IsGraph, "lower": ctype.IsLower,
	"print": ctype.IsPrint, "punct": ctype.IsPunct, "space": ctype.IsSpace, "upper": ctype.IsUpper, "word": ctype.IsWord,
	"cntrl":  unicode.IsControl,
	"ascii":  func(r rune) bool { return r <= unicode.MaxASCII },
	"blank":  func(r rune) bool { return r == ' ' || r == '\t' },
	"xdigit": func(r rune) bool { return unicode.Is(unicode.ASCII_Hex_Digit, r) },
}

// bracketClass reads a member that cannot be an end of a range, if one comes next.
func (p *parser) bracketClass(s *charSet) bool {
	before := p.rest
	switch {
	case p.accept("[="):
		p.addChar(s, p.collatingElement("=]"))
		return true
	case p.accept("[:"):
		name := p.nameUpTo(":]")
		if p.ignoreCase && (name == "lower" || name == "upper") {
			name = "alpha"
		}
		if class := namedClasses[name]; class != nil {
			s.classes = append(s.classes, class)
		} else {
			p.fail(invalid("invalid character class"))
		}
		return true
	case p.accept(`\`):
		if class := p.classEscape(); class != nil {
			s.classes = append(s.classes, class)
			return true
		}
	}
	p.rest = before
	return false
}

func (p *parser) nameUpTo(closer string) string {
	name, rest, closed := strings.Cut(p.rest, closer)
	p.rest = rest
	if !closed {
		p.fail(errBrackets)
	}
	return name
}

func (p *parser) collatingElement(closer string) rune {
	name := p.nameUpTo(closer)
	r, size := utf8.DecodeRuneInString(name)
	if size == 0 {
		p.fail(invalid("invalid collating element"))
	} else if size < len(name) {
		p.fail(sqlerr.Unsupported("the named collating element %q in a regular expression", name))
	}
	return r
}

func (p *parser) bracketChar() rune {
	switch {
	case p.rest == "":
		p.fail(errBrackets)
	case p.accept("[."):
		return p.collatingElement(".]")
	case p.accept(`\`):
		if p.backReference() != 0 {
			p.fail(errEscape)
		}
		return p.charEscape()
	}
	return p.next()
}

// classEscape reads the letter of \d, \s, \w or a complement of them, if one comes next.
func (p *parser) classEscape() func(rune) bool {
	for i, class := range [...]func(rune) bool{ctype.IsDigit, ctype.IsSpace, ctype.IsWord} {
		if p.accept("dsw"[i : i+1]) {
			return class
		}
		if p.accept("DSW"[i : i+1]) {
			return func(r rune) bool { return !class(r) }
		}
	}
	return nil
}

// backReference reads a group's number, or gives 0. Several digits that number no group so far are octal.
func (p *parser) backReference() int {
	before := p.rest
	if startsWith(p.rest, ctype.IsDigit) && p.rest[0] != '0' {
		if n := int(p.digits(10, 1, maxLength)); p.err != nil || len(before)-len(p.rest) == 1 || n <= len(p.groups) {
			return n
		}
		p.rest = before
	}
	return 0
}

func (p *parser) charEscape() rune {
	if p.rest == "" || p.rest == "c" {
		p.fail(errEscape)
	}
	if startsWith(p.rest, ctype.IsDigit) {
		if p.rest[0] > '3' {
			return p.digits(8, 1, 2) // A third digit would go beyond one byte.
		}
		return p.digits(8, 1, 3)
	}
	r := p.next()
	switch at := strings.IndexRune("abBefnrtv", r); {
	case at >= 0:
		return rune("\a\b\\\x1b\f\n\r\t\v"[at])
	case r == 'c':
		return p.next() & 0x1f
	case r == 'u':
		return p.digits(16, 4, 4)
	case r == 'U':
		return p.digits(16, 8, 8)
	case r == 'x':
		return p.digits(16, 1, maxLength)
	case r < utf8.RuneSelf && ctype.IsAlpha(r):
		p.fail(errEscape)
	}
	return r
}

func (p *parser) digits(base, least, most int) rune {
	n, count := 0, 0
	for ; count < most && p.rest != ""; count++ {
		digit := strings.IndexRune("0123456789abcdef"[:base], unicode.ToLower(rune(p.rest[0])))
		if digit < 0 {
			break
		}
		n, p.rest = min(n*base+digit, math.MaxInt32), p.rest[1:]
	}
	if count < least || n == math.MaxInt32 {
		p.fail(errEscape)
	}
	return rune(n)
}

// An assertion tests a place in the text.
type assertion func(text string, at int) bool

var assertions = []struct {
	token          string
	holds, inLines assertion
}{
	{"^", atStart, func(text string, at int) bool { return at == 0 || text[at-1] == '\n' }},
	{"$", atEnd, func(text string, at int) bool { return at == len(text) || text[at] == '\n' }},
	{`\A`, atStart, nil},
	{`\Z`, atEnd, nil},
	{`\m`, atWordStart, nil},
	{`\M`, atWordEnd, nil},
	{"[[:<:]]", atWordStart, nil},
	{"[[:>:]]", atWordEnd, nil},
	{`\y`, func(text string, at int) bool { return wordBefore(text, at) != wordAfter(text, at) }, nil},
	{`\Y`, func(text string, at int) bool { return wordBefore(text, at) == wordAfter(text, at) }, nil},
}

// isAnchor reports whether an assertion holds only at an end of the text, unless it looks for lines.
func isAnchor(token string) bool {
	return token == "^" || token == "$" || token == `\A` || token == `\Z`
}

func atStart(_ string, at int) bool        { return at == 0 }
func atEnd(text string, at int) bool       { return at == len(text) }
func atWordStart(text string, at int) bool { return !wordBefore(text, at) && wordAfter(text, at) }
func atWordEnd(text string, at int) bool   { return wordBefore(text, at) && !wordAfter(text, at) }
func wordAfter(text string, at int) bool   { return startsWith(text[at:], ctype.IsWord) }

func wordBefore(text string, at int) bool {
	r, _ := utf8.DecodeLastRuneInString(text[:at])
	return ctype.IsWord(r)
}
