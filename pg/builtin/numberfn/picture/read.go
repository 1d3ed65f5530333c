package picture

import (
	"strings"
	"unicode/utf8"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// A reader collects a number from text, about a character for each item of a picture.
type reader struct {
	*picture
	rest string
	// sign is a blank until one is read.
	sign   byte
	number []byte
	// digits counts all that were read, and scale those after the point.
	digits, scale int
	afterPoint    bool
}

// Read is to_number.
func Read(text, pattern string) (string, error) {
	p, err := parse(pattern)
	switch {
	case err != nil:
		return "", err
	case p.scientific:
		return "", sqlerr.Unsupported(`"EEEE" in to_number`)
	case p.roman:
		return "", sqlerr.Unsupported(`"RN" in to_number`)
	}
	r := &reader{picture: &p, rest: text, sign: ' '}
	for _, it := range p.items {
		r.read(it.keyword)
	}
	x, err := numeric.Parse(string(r.sign) + strings.TrimSuffix(string(r.number), "."))
	if err == nil {
		x, err = numeric.Fit(x, p.whole+p.shift+r.scale, r.scale)
	}
	if err != nil || !p.shifted {
		return x, err
	}
	unit, err := numeric.Power("10", numeric.FromInt(int64(-p.shift)))
	if err != nil {
		return "", err
	}
	return numeric.Mul(x, unit)
}

func (r *reader) read(keyword string) {
	switch keyword {
	case "":
		r.skipCharacter()
	case "9", "0", ".":
		r.readSlot(keyword != ".")
	case ",":
		if !r.fillMode {
			r.rest = strings.TrimPrefix(r.rest, ",")
		}
	case "L":
		r.skipDecoration()
	case "TH":
		if !r.point {
			r.skipDecoration()
			r.skipDecoration()
		}
	case "MI":
		r.readSignSlot("-")
	case "PL":
		r.readSignSlot("+")
	case "SG":
		r.readSignSlot("+-")
	}
}

// at reports whether the next character is one of those given.
func (r *reader) at(characters string) bool {
	return r.rest != "" && strings.IndexByte(characters, r.rest[0]) >= 0
}

const decimalDigits = "0123456789"

func (r *reader) skipCharacter() {
	_, size := utf8.DecodeRuneInString(r.rest)
	r.rest = r.rest[size:]
}

// skipDecoration skips a character unless it could be part of the number.
func (r *reader) skipDecoration() {
	if !r.at(decimalDigits + ".,+-") {
		r.skipCharacter()
	}
}

func (r *reader) takeSign(signs string) bool {
	if !r.at(signs) {
		return false
	}
	r.sign, r.rest = r.rest[0], r.rest[1:]
	return true
}

func (r *reader) readSignSlot(signs string) {
	if !r.takeSign(signs) {
		r.skipDecoration()
	}
}

func (r *reader) readSlot(forDigit bool) {
	r.rest = strings.TrimPrefix(r.rest, " ")
	if forDigit && r.sign == ' ' && r.digits == 0 && !r.takeSign("+-") && r.brackets && r.takeSign("<") {
		r.sign = '-'
	}
	wantsSign := func() bool { return r.sign == ' ' && r.digits > 0 }
	switch {
	case r.at(decimalDigits) && r.afterPoint && r.scale == r.fraction:
		r.skipByte()
		return
	case r.at(decimalDigits):
		r.digits++
		if r.afterPoint {
			r.scale++
		}
	case r.at(".") && r.point && !r.afterPoint:
		r.afterPoint = true
	default:
		if !wantsSign() || !r.plus && !r.minus || !r.takeSign("+-") {
			r.skipByte()
		}
		return
	}
	r.number = append(r.number, r.rest[0])
	r.skipByte()
	if r.anchored && wantsSign() {
		r.takeSign("+-")
	}
}

// skipByte is how a digit's slot passes over other text, also where a character has more bytes.
func (r *reader) skipByte() { r.rest = r.rest[min(len(r.rest), 1):] }
