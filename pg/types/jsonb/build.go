package jsonb

import (
	"slices"
	"strings"
)

// A Member is a key of an object and its value.
type Member struct {
	Key   string
	Value Doc
}

// usualBytes is room on the stack, in which most documents can be built.
const usualBytes = 512

// Array makes a jsonb array of jsonb values.
func Array(elements []Doc) Doc {
	out := append(make([]byte, 0, usualBytes), '[')
	for i, element := range elements {
		if i > 0 {
			out = append(out, ", "...)
		}
		out = append(out, element...)
	}
	return Doc(append(out, ']'))
}

// Object makes a jsonb object of jsonb values, where the last member of a name wins. It sorts members in place.
func Object(members []Member) Doc {
	slices.SortStableFunc(members, func(a, b Member) int { return compareKeys(a.Key, b.Key) })
	out := append(make([]byte, 0, usualBytes), '{')
	for i, m := range members {
		if i+1 < len(members) && members[i+1].Key == m.Key {
			continue
		}
		if len(out) > 1 {
			out = append(out, ", "...)
		}
		out = append(append(AppendString(out, m.Key), ": "...), m.Value...)
	}
	return Doc(append(out, '}'))
}

func compareKeys(a, b string) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}
