package jsonb

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// The letters that may follow a backslash, and what each stands for.
const (
	escapeLetters = `"\bfnrt/`
	escapedBytes  = "\"\\\b\f\n\r\t/"
)

var needsEscape = func() (needs [256]bool) {
	for b := range needs {
		needs[b] = b < ' ' || b == '"' || b == '\\'
	}
	return needs
}()

// AppendString writes text as a JSON string, escaped as PostgreSQL does.
func AppendString(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := range len(text) {
		b := text[i]
		if !needsEscape[b] {
			continue
		}
		dst, copied = append(dst, text[copied:i]...), i+1
		if at := strings.IndexByte(escapedBytes, b); at >= 0 {
			dst = append(dst, '\\', escapeLetters[at])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[b>>4], hex[b&15])
		}
	}
	dst = append(dst, text[copied:]...)
	return append(dst, '"')
}

// CheckEscapes finds the escapes that json accepts but text cannot hold: \u0000, and half of a surrogate pair.
func (d Doc) CheckEscapes() error {
	if !strings.Contains(string(d), `\u`) {
		return nil
	}
	_, err := unescape(string(d))
	return err
}

// unescape takes text whose escapes are well formed.
func unescape(text string) (string, error) {
	var out []byte
	for {
		plain, rest, found := strings.Cut(text, `\`)
		switch {
		case !found && out == nil:
			return plain, nil
		case !found:
			return string(append(out, plain...)), nil
		case rest[0] != 'u':
			out = append(append(out, plain...), escapedBytes[strings.IndexByte(escapeLetters, rest[0])])
			text = rest[1:]
		default:
			r, length, err := readCodePoint(rest[1:])
			if err != nil {
				return "", err
			}
			out = utf8.AppendRune(append(out, plain...), r)
			text = rest[1+length:]
		}
	}
}

// readCodePoint reads what follows \u.
func readCodePoint(text string) (r rune, length int, err error) {
	unit := func(at int) rune {
		n, _ := strconv.ParseUint(text[at:at+4], 16, 16)
		return rune(n)
	}
	r = unit(0)
	switch {
	case r == 0:
		return 0, 0, sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	case !utf16.IsSurrogate(r):
		return r, 4, nil
	case strings.HasPrefix(text[4:], `\u`):
		r = utf16.DecodeRune(r, unit(6))
		if r != utf8.RuneError {
			return r, 10, nil
		}
		if isHighSurrogate(unit(0)) && isHighSurrogate(unit(6)) {
			return 0, 0, errSyntax.WithDetail("Unicode high surrogate must not follow a high surrogate.")
		}
	}
	return 0, 0, errSyntax.WithDetail("Unicode low surrogate must follow a high surrogate.")
}

func isHighSurrogate(r rune) bool { return 0xd800 <= r && r < 0xdc00 }
