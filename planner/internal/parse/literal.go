package parse

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pgweave/pgweave/pg/types"
)

// A Literal is a token such as 42, 1.5 or 'text'. Other forms, such as 1e5 or E'text', do not count.
type Literal struct {
	// Start and End are byte offsets in the SQL.
	Start, End int
	// Type is the one that PostgreSQL gives the token. It is Unknown for a string.
	Type types.OID
	// Text is without a string's quotes.
	Text string
}

// Literals lists a text's literals without parsing it. It gives nil for a text that has a parameter, or is not valid UTF-8.
func Literals(sql string) (literals []Literal) {
	if !utf8.ValidString(sql) || strings.Contains(sql, "\x00") {
		return nil
	}
	l := lexer{sql: sql}
	for token := l.next(); token != ""; token = l.next() {
		start := l.at - len(token)
		switch {
		case token[0] == '$' && len(token) > 1 && isDigit(token[1]):
			return nil
		case token[0] == '\'':
			// The lexer ends a token at a doubled quote.
			for l.lookingAt("'") {
				token = l.next()
			}
			if len(token) < 2 || token[len(token)-1] != '\'' {
				return nil
			}
			text := strings.ReplaceAll(sql[start+1:l.at-1], "''", "'")
			literals = append(literals, Literal{Start: start, End: l.at, Type: types.Unknown, Text: text})
		case isDigit(token[0]):
			if t, ok := numberType(token); ok {
				literals = append(literals, Literal{Start: start, End: l.at, Type: t, Text: token})
			}
		}
	}
	return literals
}

// numberType accepts digits, with at most one point among them.
func numberType(token string) (types.OID, bool) {
	if strings.Count(token, ".") > 1 || strings.HasSuffix(token, ".") || strings.Trim(token, "0123456789.") != "" {
		return 0, false
	}
	switch n, err := strconv.ParseInt(token, 10, 64); {
	case err != nil:
		return types.Numeric, true
	case n == int64(int32(n)):
		return types.Int4, true
	}
	return types.Int8, true
}
