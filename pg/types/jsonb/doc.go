// Package jsonb reads and builds JSON as text. A jsonb value is the text that PostgreSQL prints for it, and so is
// each part of it, which lets json and jsonb share one way to be taken apart without building a tree.
package jsonb

import (
	"iter"
	"strings"
)

// A Doc is one valid JSON value with no white space around it.
type Doc string

// Null is JSON's null.
const Null Doc = "null"

// A Kind is one of JSON's types. They are listed in jsonb's order.
type Kind uint8

// The kinds of Doc.
const (
	KindNull Kind = iota
	KindString
	KindNumber
	KindBoolean
	KindArray
	KindObject
)

// String is the name that json_typeof gives.
func (k Kind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

const space = " \t\n\r"

// Of makes a Doc of a json or jsonb value.
func Of(valid string) Doc {
	if valid != "" && !isSpace(valid[0]) && !isSpace(valid[len(valid)-1]) {
		return Doc(valid)
	}
	return Doc(strings.Trim(valid, space))
}

// Kind gives the type of d.
func (d Doc) Kind() Kind {
	switch d[0] {
	case '{':
		return KindObject
	case '[':
		return KindArray
	case '"':
		return KindString
	case 't', 'f':
		return KindBoolean
	case 'n':
		return KindNull
	}
	return KindNumber
}

// IsScalar reports whether d is neither an array nor an object.
func (d Doc) IsScalar() bool { return d.Kind() < KindArray }

// Parts yields an array's elements, or an object's keys and values in turn. A scalar has none.
func (d Doc) Parts() iter.Seq[Doc] {
	return func(yield func(Doc) bool) {
		for part, end := d.partAfter(0); part != "" && yield(part); {
			part, end = d.partAfter(end)
		}
	}
}

// PlacedParts is like Parts, but also yields each part's byte offset in d.
func (d Doc) PlacedParts() iter.Seq2[int, Doc] {
	return func(yield func(int, Doc) bool) {
		for part, end := d.partAfter(0); part != "" && yield(end-len(part), part); {
			part, end = d.partAfter(end)
		}
	}
}

// partAfter gives one of the Parts and its end, given the end of the one before it, or 0. It gives "" after the last.
func (d Doc) partAfter(at int) (part Doc, end int) {
	if d[0] != '[' && d[0] != '{' {
		return "", at
	}
	for at = max(at, 1); isSeparator(d[at]); {
		at++
	}
	if at == len(d)-1 {
		return "", at
	}
	end = d.endOfValue(at)
	return d[at:end], end
}

// Tokens yields each bracket and each scalar of d, keys too, in one pass. To descend by Parts instead reads a value once
// for each container around it.
func (d Doc) Tokens(yield func(Doc) bool) {
	if d.IsScalar() {
		yield(d)
		return
	}
	for at := 0; at < len(d); {
		end := at + 1
		if b := d[at]; !isSeparator(b) {
			if b != '[' && b != '{' && b != ']' && b != '}' {
				end = d.endOfValue(at)
			}
			if !yield(d[at:end]) {
				return
			}
		}
		at = end
	}
}

// IsCloser reports whether a token ends a container. It then has no Kind.
func (d Doc) IsCloser() bool { return d == "]" || d == "}" }

// Members yields an object's keys and values as they are written. Other kinds have none.
func (d Doc) Members() iter.Seq2[string, Doc] {
	return func(yield func(string, Doc) bool) {
		if d.Kind() != KindObject {
			return
		}
		var value Doc
		for key, end := d.partAfter(0); key != ""; key, end = d.partAfter(end) {
			if value, end = d.partAfter(end); !yield(key.Text(), value) {
				return
			}
		}
	}
}

// Len counts an array's elements or an object's members.
func (d Doc) Len() int {
	n := 0
	for range d.Parts() {
		n++
	}
	if d.Kind() == KindObject {
		return n / 2
	}
	return n
}

// Field finds the first member of a name.
func (d Doc) Field(name string) (Doc, bool) {
	value, _ := d.FieldAfter(0, name)
	return value, value != ""
}

// FieldAfter finds the next member of a name, given the end of an earlier one or 0. It gives that member's value, or "", and its end.
func (d Doc) FieldAfter(at int, name string) (value Doc, end int) {
	if d.Kind() != KindObject {
		return "", at
	}
	for key, end := d.partAfter(at); key != ""; key, end = d.partAfter(end) {
		// Escapes only ever make a key longer than its text.
		if value, end = d.partAfter(end); len(key)-len(`""`) >= len(name) && (name == "" || key[1] == name[0] || key[1] == '\\') && key.Text() == name {
			return value, end
		}
	}
	return "", len(d)
}

// Element finds an array's element, counting from 0, or from the end if i is negative.
func (d Doc) Element(i int) (Doc, bool) {
	if d.Kind() != KindArray {
		return "", false
	}
	if i < 0 {
		i += d.Len()
	}
	for element := range d.Parts() {
		if i == 0 {
			return element, true
		}
		i--
	}
	return "", false
}

// Text is a string's characters, and any other value as it is written. The string must pass CheckEscapes.
func (d Doc) Text() string {
	if d.Kind() != KindString {
		return string(d)
	}
	text := string(d[1 : len(d)-1])
	if strings.IndexByte(text, '\\') >= 0 {
		text, _ = unescape(text)
	}
	return text
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\n' || b == '\r' }

func isSeparator(b byte) bool { return byteKinds[b] == separatorByte }

// The kinds of byte outside strings.
const (
	wordByte = iota
	separatorByte
	quoteByte
	openingByte
	closingByte
)

var byteKinds = [256]uint8{
	',': separatorByte, ':': separatorByte, ' ': separatorByte, '\t': separatorByte, '\n': separatorByte, '\r': separatorByte,
	'"': quoteByte, '[': openingByte, '{': openingByte, ']': closingByte, '}': closingByte,
}

// endOfValue finds the end of a value that starts inside the container d.
func (d Doc) endOfValue(at int) int {
	if byteKinds[d[at]] == wordByte {
		for byteKinds[d[at]] == wordByte {
			at++
		}
		return at
	}
	for depth := 0; ; {
		switch byteKinds[d[at]] {
		case quoteByte:
			for at++; d[at] != '"'; at++ {
				if d[at] == '\\' {
					at++
				}
			}
		case openingByte:
			depth++
		default:
			depth--
		}
		if at++; depth == 0 {
			return at
		}
		for byteKinds[d[at]] <= separatorByte {
			at++
		}
	}
}
