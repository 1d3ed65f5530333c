// Package picture prints and reads numbers by the patterns of to_char and to_number, in the C locale.
package picture

import (
	"strings"
	"unicode/utf8"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/recent"
)

// keywords lists the template patterns. Each comes before any that is a prefix of it, so that SG is tried before S. All
// may be written in lower case too.
var keywords = []string{"9", "0", ".", ",", "B", "C", "D", "EEEE", "FM", "G", "L", "MI", "PL", "PR", "RN", "SG", "SP", "S", "TH", "V"}

// An item is a keyword, or one character of other text.
type item struct {
	keyword string
	// text is the item as written.
	text string
}

// cased gives an upper-case word in the case of the keyword.
func (it item) cased(word string) string {
	if it.text != it.keyword {
		return strings.ToLower(word)
	}
	return word
}

// A picture is a parsed pattern.
type picture struct {
	items []item
	// whole and fraction count the digits on each side of the point, and shift those after V.
	whole, fraction, shift int
	// If padded is set, leading zeros are printed from digit position zeroStart on. Trailing zeros are printed, even
	// with FM, before position zeroEnd.
	zeroStart, zeroEnd int
	// beforeSign counts the digits before S, and is -1 where S follows the point.
	beforeSign int

	// These say whether the pattern has a 0 before the point, a decimal point, V, FM, B, RN and EEEE.
	padded, point, shifted, fillMode, blank, roman, scientific bool
	// The ways to show a sign: S, MI, PL and PR. SG is both MI and PL.
	anchored, minus, plus, brackets bool
}

var pictures = recent.Cache[*picture]{Read: readPicture, MaxLength: 256}

// parse gives a picture whose fields, but not its items, the caller may change.
func parse(pattern string) (picture, error) {
	shared, err := pictures.Get(pattern)
	if err != nil {
		return picture{}, err
	}
	return *shared, nil
}

func readPicture(pattern string) (*picture, error) {
	p := &picture{}
	quoted := false
	for rest := pattern; rest != ""; {
		if rest[0] == '"' {
			quoted, rest = !quoted, rest[1:]
			continue
		}
		var it item
		if rest[0] == '\\' && len(rest) > 1 && (quoted || rest[1] == '"') {
			rest = rest[1:]
		} else if !quoted {
			it.keyword = keywordAt(rest)
		}
		_, size := utf8.DecodeRuneInString(rest)
		size = max(size, len(it.keyword))
		it.text, rest = rest[:size], rest[size:]
		if conflict := p.conflict(it.keyword); conflict != "" {
			return nil, sqlerr.New(sqlerr.SyntaxError, "%s", conflict)
		}
		p.add(it)
	}
	return p, nil
}

func keywordAt(s string) string {
	for _, k := range keywords {
		if len(s) >= len(k) && strings.EqualFold(s[:len(k)], k) && (s[:len(k)] == k || s[:len(k)] == strings.ToLower(k)) {
			return k
		}
	}
	return ""
}

// conflict says why a keyword cannot follow the items so far, or is empty.
func (p *picture) conflict(k string) string {
	signed := p.anchored || p.minus || p.plus
	isPoint := k == "." || k == "D"
	switch {
	case k == "EEEE" && p.scientific:
		return `cannot use "EEEE" twice`
	case k != "" && p.scientific:
		return `"EEEE" must be the last pattern used`
	case k == "EEEE" && (signed || p.brackets || p.blank || p.fillMode || p.roman || p.shifted):
		return `"EEEE" is incompatible with other formats`
	case (k == "9" || k == "0") && p.brackets:
		return `"` + k + `" must be ahead of "PR"`
	case isPoint && p.point:
		return "multiple decimal points"
	case isPoint && p.shifted || k == "V" && p.point:
		return `cannot use "V" and decimal point together`
	case k == "S" && p.anchored:
		return `cannot use "S" twice`
	case k == "S" && (signed || p.brackets):
		return `cannot use "S" and "PL"/"MI"/"SG"/"PR" together`
	case (k == "MI" || k == "PL" || k == "SG") && p.anchored:
		return `cannot use "S" and "` + k + `" together`
	case k == "PR" && signed:
		return `cannot use "PR" and "S"/"PL"/"MI"/"SG" together`
	}
	return ""
}

func (p *picture) add(it item) {
	switch it.keyword {
	case "9", "0":
		p.addDigit(it.keyword == "0")
	case ".", "D":
		p.point, it.keyword = true, "."
	case "G":
		it.keyword = ","
	case "S":
		p.anchored, p.beforeSign = true, p.whole
		if p.point {
			p.beforeSign = -1
		}
	case "MI":
		p.minus = true
	case "PL":
		p.plus = true
	case "SG":
		p.minus, p.plus = true, true
	case "PR":
		p.brackets = true
	case "B":
		p.blank = p.blank || p.whole+p.fraction == 0
	case "FM":
		p.fillMode = true
	case "RN":
		p.roman = true
	case "V":
		p.shifted = true
	case "EEEE":
		p.scientific = true
	}
	p.items = append(p.items, it)
}

func (p *picture) addDigit(zero bool) {
	if zero && !p.padded && !p.point {
		p.padded, p.zeroStart = true, p.whole
	}
	switch {
	case p.shifted && !zero:
		p.shift++
	case p.point:
		p.fraction++
	default:
		p.whole++
	}
	if zero {
		p.zeroEnd = p.whole + p.fraction
	}
}
