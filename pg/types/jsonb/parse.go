package jsonb

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/numeric"
	"github.com/pgweave/pgweave/pg/types/size"
)

// MaxDepth is how deeply arrays and objects may nest in text that is read.
const MaxDepth = 1000

var errSyntax = sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type json")

// Validate checks text as the type json does.
func Validate(text string) error { return ValidateUntil(text, never) }

// Parse checks text as the type jsonb does, and gives it in the form that jsonb prints.
func Parse(text string) (Doc, error) { return ParseUntil(text, never) }

func never() error { return nil }

// ValidateUntil is Validate, but gives up with the first error of stopped.
func ValidateUntil(text string, stopped func() error) error {
	if IsCanonical(text) {
		return nil
	}
	return (&parser{text: text}).document(stopped)
}

// ParseUntil is Parse, but gives up with the first error of stopped.
func ParseUntil(text string, stopped func() error) (Doc, error) {
	if IsCanonical(text) {
		return Doc(text), nil
	}
	// The room is for the blanks after commas and colons.
	p := &parser{text: text, canonical: true, out: make([]byte, 0, len(text)+len(text)/4)}
	if err := p.document(stopped); err != nil {
		return "", err
	}
	return Doc(p.out), nil
}

// A parser validates JSON text. If canonical is set, it also writes the text that jsonb prints.
type parser struct {
	text      string
	at        int
	canonical bool
	stopped   func() error

	out []byte
	// members has those of the objects that are still open, the innermost last.
	members []writtenMember
}

// A writtenMember is the key of a member, and the part of the output that has both it and its value.
type writtenMember struct {
	key        string
	start, end int
}

func (p *parser) document(stopped func() error) error {
	p.stopped = stopped
	err := p.value(0)
	p.skipSpace()
	if err == nil && p.at < len(p.text) {
		return p.expected("end of input")
	}
	return err
}

func (p *parser) write(text string) {
	if p.canonical {
		p.out = append(p.out, text...)
	}
}

func (p *parser) writeString(text string) {
	if p.canonical {
		p.out = AppendString(p.out, text)
	}
}

func (p *parser) skipSpace() {
	for p.at < len(p.text) && isSpace(p.text[p.at]) {
		p.at++
	}
}

func (p *parser) accept(token string) bool {
	p.skipSpace()
	found := strings.HasPrefix(p.text[p.at:], token)
	if found {
		p.at += len(token)
	}
	return found
}

// expected reports the next token, or the fault inside it, in PostgreSQL's words.
func (p *parser) expected(what string) error {
	start := p.at
	var err error
	switch {
	case p.at >= len(p.text):
		return errSyntax.WithDetail("The input string ended unexpectedly.")
	case p.acceptByte(punctuation):
	case p.acceptByte(`"`):
		_, err = p.restOfString()
	default:
		_, err = p.word()
	}
	return cmp.Or[error](err, errSyntax.WithDetail(`Expected %s, but found "%s".`, what, p.text[start:p.at]))
}

const punctuation = "{}[],:"

func invalidToken(token string) error { return errSyntax.WithDetail(`Token "%s" is invalid.`, token) }

func (p *parser) value(depth int) error {
	switch {
	case depth > MaxDepth:
		return sqlerr.New(sqlerr.StatementTooComplex, "JSON is nested more than %d levels deep", MaxDepth)
	case p.accept(`"`):
		text, err := p.restOfString()
		p.writeString(text)
		return err
	case p.accept("{"):
		return p.restOfObject(depth + 1)
	case p.accept("["):
		p.write("[")
		err := p.list("]", func() error { return p.value(depth + 1) })
		p.write("]")
		return err
	case p.at == len(p.text) || strings.IndexByte(punctuation, p.text[p.at]) >= 0:
		return p.expected("JSON value")
	}
	word, err := p.word()
	if err == nil && p.canonical && word[0] <= '9' {
		word, err = numeric.Parse(word)
	}
	if err != nil {
		return err
	}
	p.write(word)
	return size.Growth(p.at, len(p.out))
}

// list reads the items of a container, and its closing bracket.
func (p *parser) list(closer string, item func() error) error {
	for first := true; !p.accept(closer); first = false {
		if !first {
			if !p.accept(",") {
				return p.expected(`"," or "` + closer + `"`)
			}
			p.write(", ")
		}
		if err := item(); err != nil {
			return err
		}
		if err := p.stopped(); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) restOfObject(depth int) error {
	p.write("{")
	first, wanted := len(p.members), `string or "}"`
	err := p.list("}", func() error {
		if !p.accept(`"`) {
			return p.expected(wanted)
		}
		wanted = "string"
		key, err := p.restOfString()
		if err != nil {
			return err
		}
		if !p.accept(":") {
			return p.expected(`":"`)
		}
		start := len(p.out)
		p.writeString(key)
		p.write(": ")
		err = p.value(depth)
		if p.canonical {
			p.members = append(p.members, writtenMember{key, start, len(p.out)})
		}
		return err
	})
	if err == nil {
		err = p.orderMembers(p.members[first:])
	}
	p.members = p.members[:first]
	p.write("}")
	return err
}

// orderMembers writes the members that end the output again in jsonb's order, where the last of a name wins.
func (p *parser) orderMembers(members []writtenMember) error {
	isOrdered := true
	for i := 1; i < len(members) && isOrdered; i++ {
		isOrdered = compareKeys(members[i-1].key, members[i].key) < 0
	}
	if isOrdered {
		return nil
	}
	start := members[0].start
	slices.SortFunc(members, func(a, b writtenMember) int {
		if p.stopped() != nil {
			return 0
		}
		return cmp.Or(compareKeys(a.key, b.key), b.start-a.start)
	})
	written := slices.Clone(p.out[start:])
	p.out = p.out[:start]
	for i, m := range slices.CompactFunc(members, func(a, b writtenMember) bool { return a.key == b.key }) {
		if i > 0 {
			p.write(", ")
		}
		p.out = append(p.out, written[m.start-start:m.end-start]...)
	}
	return p.stopped()
}

func (p *parser) restOfString() (string, error) {
	start := p.at
	for ; p.at < len(p.text); p.at++ {
		switch b := p.text[p.at]; {
		case b == '"':
			p.at++
			if !p.canonical {
				return "", nil
			}
			return unescape(p.text[start : p.at-1])
		case b < ' ':
			return "", p.firstFault(start, p.at, errSyntax.WithDetail("Character with value 0x%02x must be escaped.", b))
		case b == '\\':
			p.at++
			if p.at == len(p.text) {
				return "", p.firstFault(start, p.at-1, invalidToken(p.text[start-1:]))
			}
			if !startsEscape(p.text[p.at:]) {
				return "", p.firstFault(start, p.at-1, invalidEscape(p.text[p.at:]))
			}
		}
	}
	return "", p.firstFault(start, p.at, invalidToken(p.text[start-1:]))
}

// firstFault chooses the error for a string whose syntax is valid from start to end and wrong after that. For jsonb, an
// earlier escape such as \u0000 is an error too, and PostgreSQL reports that one first.
func (p *parser) firstFault(start, end int, fault error) error {
	if !p.canonical {
		return fault
	}
	// A high surrogate at the end is no fault yet where its low one might have followed.
	if rest := p.text[end:]; rest == "" || rest == `\` || strings.HasPrefix(rest, `\u`) {
		if _, err := unescape(p.text[start:end] + `\udc00`); err == nil {
			return fault
		}
	}
	_, err := unescape(p.text[start:end])
	return cmp.Or(err, fault)
}

// invalidEscape takes the text after a backslash.
func invalidEscape(text string) error {
	if text[0] == 'u' {
		return errSyntax.WithDetail(`"\u" must be followed by four hexadecimal digits.`)
	}
	r, _ := utf8.DecodeRuneInString(text)
	return errSyntax.WithDetail(`Escape sequence "\%c" is invalid.`, r)
}

func startsEscape(text string) bool {
	if len(text) > 4 && text[0] == 'u' {
		_, err := strconv.ParseUint(text[1:5], 16, 16)
		return err == nil
	}
	return text != "" && strings.IndexByte(escapeLetters, text[0]) >= 0
}

func (p *parser) acceptByte(set string) bool {
	found := p.at < len(p.text) && strings.IndexByte(set, p.text[p.at]) >= 0
	if found {
		p.at++
	}
	return found
}

func (p *parser) digits() string {
	start := p.at
	for p.at < len(p.text) && '0' <= p.text[p.at] && p.text[p.at] <= '9' {
		p.at++
	}
	return p.text[start:p.at]
}

// word reads a number, true, false or null.
func (p *parser) word() (string, error) {
	start := p.at
	first := p.text[start]
	isNumber := (first == '-' || '0' <= first && first <= '9') && p.number()
	end := p.at
	for p.at < len(p.text) && isWordByte(p.text[p.at]) {
		p.at++
	}
	word := p.text[start:max(p.at, start+1)]
	if isNumber && p.at == end || word == "true" || word == "false" || word == string(Null) {
		return word, nil
	}
	return "", invalidToken(word)
}

func isWordByte(b byte) bool {
	return '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' || b == '_' || b >= utf8.RuneSelf
}

func (p *parser) number() (valid bool) {
	p.acceptByte("-")
	valid = p.acceptByte("0") || p.digits() != ""
	if p.acceptByte(".") {
		valid = p.digits() != "" && valid
	}
	if p.acceptByte("eE") {
		p.acceptByte("+-")
		valid = p.digits() != "" && valid
	}
	return valid
}
