package regex

import (
	"strings"
	"unicode/utf8"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/ctype"
)

// A parser stops at its first error by dropping the rest of the pattern.
type parser struct {
	Flags
	rest string
	err  error
	// groups has each capturing group that has been opened; it is nil until closed.
	groups      []*part
	depth       int
	lookarounds int
}

func parse(pattern string, flags Flags) (root *part, groups int, err error) {
	if len(pattern) > maxLength {
		return nil, 0, errTooComplex
	}
	p := &parser{Flags: flags, rest: pattern}
	p.options()
	if p.literal {
		root = &part{expr: sequence()}
		for _, r := range p.rest {
			root.expr.subs = append(root.expr.subs, p.char(r))
		}
		return root, 0, p.err
	}
	root = p.alternatives()
	if p.rest != "" {
		p.fail(errParentheses)
	}
	return root, len(p.groups), p.err
}

var (
	errParentheses = invalid("parentheses () not balanced")
	errOperand     = invalid("quantifier operand invalid")
	errCount       = invalid("invalid repetition count(s)")
	errOption      = invalid("invalid embedded option")
)

func (p *parser) fail(err error) {
	p.rest = ""
	if p.err == nil {
		p.err = err
	}
}

func (p *parser) accept(token string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) next() rune {
	r, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return r
}

func startsWith(s string, class func(rune) bool) bool {
	r, size := utf8.DecodeRuneInString(s)
	return size > 0 && class(r)
}

// options reads the ***= or (?flags) that may open a pattern.
func (p *parser) options() {
	switch {
	case p.posix:
	case p.literal && (p.expanded || p.newlineStops || p.newlineAnchors):
		p.fail(invalid("invalid argument to regex function"))
	case p.literal:
	case p.accept("***="):
		p.literal = true
	default:
		p.accept("***:")
		if after, ok := strings.CutPrefix(p.rest, "(?"); ok && startsWith(after, ctype.IsAlpha) {
			for p.rest = after; p.err == nil && !p.accept(")"); {
				if !p.Set(p.next()) {
					p.fail(errOption)
				}
			}
		}
	}
	if p.posix {
		p.fail(sqlerr.Unsupported("the basic or extended syntax of regular expressions (options b and e)"))
	}
}

// skipBlanks passes what the expanded syntax ignores.
func (p *parser) skipBlanks() {
	for p.expanded {
		p.rest = strings.TrimLeftFunc(p.rest, ctype.IsSpace)
		if !p.accept("#") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}

func (p *parser) skipComments() {
	for p.skipBlanks(); p.accept("(?#"); p.skipBlanks() {
		_, p.rest, _ = strings.Cut(p.rest, ")")
	}
}

func (p *parser) alternatives() *part {
	var branches, pieces []*part
	for {
		p.skipComments()
		switch {
		case p.rest == "" || p.rest[0] == ')':
			return choiceOf(append(branches, chain(pieces)))
		case p.accept("|"):
			branches = append(branches, chain(pieces))
			pieces = nil
		default:
			pieces = append(pieces, p.piece())
		}
	}
}

func (p *parser) piece() *part {
	if e := p.constraint(); e != nil {
		return &part{expr: e}
	}
	bare := p.rest[0] != '('
	atom := p.atom()
	switch q, _ := p.quantifier(); {
	case q.max == 0:
		return &part{expr: sequence()}
	case atom.kind == reference && bare:
		atom.expr, atom.min, atom.max, atom.traits = repeated(atom.expr, q.min, q.max), q.min, q.max, atom.traits|q.prefers
		return atom
	default:
		return q.apply(atom)
	}
}

func (p *parser) constraint() *expr {
	for _, a := range assertions {
		if p.accept(a.token) {
			if p.newlineAnchors && a.inLines != nil {
				return &expr{op: opAssert, holds: a.inLines}
			}
			return &expr{op: opAssert, holds: a.holds, isAnchor: isAnchor(a.token)}
		}
	}
	for _, opener := range [...]string{"(?=", "(?!", "(?<=", "(?<!"} {
		if p.accept(opener) {
			p.lookarounds++
			inner := p.restOfGroup()
			p.lookarounds--
			return &expr{op: opLook, subs: []*expr{inner.expr}, behind: opener[2] == '<', negated: strings.HasSuffix(opener, "!")}
		}
	}
	return nil
}

func (p *parser) restOfGroup() *part {
	p.depth++
	if p.depth > maxDepth {
		p.fail(errTooComplex)
	}
	inner := p.alternatives()
	p.depth--
	if !p.accept(")") {
		p.fail(errParentheses)
	}
	return inner
}

func (p *parser) atom() *part {
	switch {
	case p.accept("(?:") || p.lookarounds > 0 && p.accept("("):
		return p.restOfGroup()
	case p.accept("("):
		p.groups = append(p.groups, nil)
		number := len(p.groups)
		inner := p.restOfGroup()
		p.groups[number-1] = inner
		return &part{kind: capture, expr: inner.expr, traits: inner.traits | hasCaptures, subs: []*part{inner}, group: number}
	case p.accept("["):
		return &part{expr: p.restOfBracket().expr()}
	case p.accept("."):
		return &part{expr: p.complement(&charSet{}).expr()}
	case p.accept(`\`):
		return p.escapedAtom()
	}
	if _, found := p.quantifier(); found {
		p.fail(errOperand)
	}
	return &part{expr: p.char(p.next())}
}

func (p *parser) escapedAtom() *part {
	if class := p.classEscape(); class != nil {
		return &part{expr: (&charSet{classes: []func(rune) bool{class}}).expr()}
	}
	number := p.backReference()
	switch {
	case number == 0:
		return &part{expr: p.char(p.charEscape())}
	case p.lookarounds > 0 || number > len(p.groups) || p.groups[number-1] == nil:
		p.fail(invalid("invalid backreference number"))
		return &part{expr: sequence()}
	}
	loose := &expr{op: opBackref, subs: []*expr{p.groups[number-1].expr}}
	return &part{kind: reference, expr: loose, traits: hasBackrefs, group: number, ignoreCase: p.ignoreCase}
}

func (p *parser) quantifier() (q quantifier, found bool) {
	p.skipComments()
	q = quantifier{max: unbounded, prefers: longer}
	switch {
	case p.accept("*"):
	case p.accept("+"):
		q.min = 1
	case p.accept("?"):
		q.max = 1
	case p.acceptBound():
		q = p.restOfBound()
	default:
		return once, false
	}
	if p.accept("?") && q.prefers != 0 {
		q.prefers = shorter
	}
	return q, true
}

// acceptBound passes a brace that a digit follows. Any other brace is an ordinary character.
func (p *parser) acceptBound() bool {
	before := p.rest
	if p.accept("{") {
		p.skipBlanks()
		if startsWith(p.rest, ctype.IsDigit) {
			return true
		}
	}
	p.rest = before
	return false
}

func (p *parser) restOfBound() quantifier {
	n := p.count()
	q := quantifier{min: n, max: n}
	if p.accept(",") {
		q.max, q.prefers = unbounded, longer
		p.skipBlanks()
		if startsWith(p.rest, ctype.IsDigit) {
			q.max = p.count()
		}
	}
	if !p.accept("}") || q.min > q.max {
		p.fail(errCount)
	}
	return q
}

func (p *parser) count() (n int) {
	const maxCount = 255
	for ; startsWith(p.rest, ctype.IsDigit); p.skipBlanks() {
		n = n*10 + int(p.next()-'0')
		if n > maxCount {
			p.fail(errCount)
		}
	}
	return n
}
