package vendorsql

import (
	"slices"
	"strconv"
	"strings"
)

const (
	reservedWords = " ALL AND AS BETWEEN CASE CREATE CROSS DELETE DISTINCT DROP ELSE END EXCEPT FOR FROM FULL GROUP HAVING IN INNER" +
		" INSERT INTERSECT INTO IS JOIN LEFT LIKE NOT NULL ON OR ORDER OUTER RIGHT SELECT SET TABLE THEN UNION UPDATE VALUES WHEN WHERE WITH "
	// verbs end the statement before them where semicolons are optional.
	verbs = " BEGIN COMMIT CREATE DELETE DROP EXEC EXECUTE INSERT ROLLBACK SELECT SET TRUNCATE UPDATE USE WAITFOR "
)

type parser struct {
	*Profile
	tokens []Token
	at     int
	// groupBys counts those clauses in the statement that is being parsed.
	groupBys int
}

func listed(list, word string) bool { return word != "" && strings.Contains(list, " "+word+" ") }

func (p *parser) peek(ahead int) Token {
	if p.at+ahead < len(p.tokens) {
		return p.tokens[p.at+ahead]
	}
	return Token{}
}

func (p *parser) next() Token {
	p.require(p.at < len(p.tokens))
	p.at++
	return p.tokens[p.at-1]
}

func (p *parser) require(ok bool) {
	if !ok {
		Reject(Syntax, "incorrect syntax near '%s'", p.tokens[min(p.at, len(p.tokens)-1)].Text)
	}
}

// sees reports whether these keywords or symbols come next.
func (p *parser) sees(words ...string) bool {
	for i, word := range words {
		if p.peek(i).keyword != word {
			return false
		}
	}
	return true
}

func (p *parser) accept(words ...string) bool {
	seen := p.sees(words...)
	if seen {
		p.at += len(words)
	}
	return seen
}

func (p *parser) acceptIf(f Feature, words ...string) bool { return p.has(f) && p.accept(words...) }

func (p *parser) expect(words ...string) { p.require(p.accept(words...)) }

// oneOf takes whichever of the words comes next, or gives "".
func (p *parser) oneOf(words ...string) string {
	if slices.Contains(words, p.peek(0).keyword) {
		return p.next().keyword
	}
	return ""
}

func (p *parser) seesName() bool {
	t := p.peek(0)
	return t.Kind == QuotedName || t.Kind == Word && !listed(reservedWords, t.keyword) && !listed(" "+p.Reserved+" ", t.keyword)
}

func (p *parser) name() string {
	p.require(p.seesName())
	t := p.next()
	if p.MaxNameLength > 0 && len([]rune(t.Text)) > p.MaxNameLength {
		Reject(NameTooLong, "the identifier that starts with '%.30s' is too long", t.Text)
	}
	return p.Fold(t.Text, t.Kind == QuotedName)
}

func (p *parser) path() []string {
	path := []string{p.name()}
	for p.sees(".") && !p.sees(".", "*") {
		if p.next(); p.sees(".") {
			path = append(path, "")
		} else {
			path = append(path, p.name())
		}
	}
	return path
}

func commas[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func enclosed[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := commas(p, item)
	p.expect(")")
	return items
}

func (p *parser) optionalNames() []string {
	if !p.sees("(") || p.seesQuery() {
		return nil
	}
	return enclosed(p, p.name)
}

func (p *parser) skipParentheses() {
	for p.expect("("); !p.accept(")"); {
		if p.sees("(") {
			p.skipParentheses()
		} else {
			p.next()
		}
	}
}

// remainder takes the tokens up to the statement's end.
func (p *parser) remainder() []Token {
	start := p.at
	for p.peek(0).Kind != End && !p.sees(";") && (!p.has(OptionalSemicolons) || !listed(verbs, p.peek(0).keyword)) {
		if p.sees("(") {
			p.skipParentheses()
		} else {
			p.next()
		}
	}
	return p.tokens[start:p.at]
}

func (p *parser) typeName(inCast bool) TypeName {
	p.require(p.peek(0).Kind == Word || p.peek(0).Kind == QuotedName)
	n := TypeName{Name: strings.ToLower(p.next().Text), InCast: inCast}
	if second := p.oneOf("PRECISION", "VARYING"); second != "" {
		n.Name += " " + strings.ToLower(second)
	}
	if p.sees("(") {
		n.Args = enclosed(p, func() int {
			if p.accept("MAX") {
				return Max
			}
			arg, err := strconv.Atoi(p.next().Text)
			p.require(err == nil)
			return arg
		})
	}
	if p.accept("WITH", "TIME", "ZONE") {
		n.Name += " with time zone"
	} else if p.accept("WITHOUT", "TIME", "ZONE") {
		n.Name += " without time zone"
	}
	return n
}
