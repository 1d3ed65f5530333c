package types

import "strings"

var citext *codec

func init() {
	store(Citext, Definition{Name: "citext", Extension: "citext", Category: 'S'}, nil)
	c := stringCodec()
	c.appendKey = func(dst []byte, _ Type, v Value) []byte { return appendEscapedKey(dst, strings.ToLower(v.str)) }
	c.compare = func(a, b Value) int { return strings.Compare(strings.ToLower(a.str), strings.ToLower(b.str)) }
	citext = c
}
