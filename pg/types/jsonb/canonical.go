package jsonb

// IsCanonical reports whether text is valid, and already in the form that jsonb prints. It is much quicker than Parse, since it
// says no to all that is rare: long texts and numbers, deep nesting, \u, and escapes in keys.
func IsCanonical[T string | []byte](text T) bool {
	const longest = 64 << 10
	return len(text) <= longest && endOfCanonical(text, 0, 0) == len(text)
}

// notCanonical is past the end of any text.
const notCanonical = 1 << 30

// endOfCanonical gives the end of the value that starts at a byte, or notCanonical.
func endOfCanonical[T string | []byte](text T, at, depth int) int {
	const deepest = 100
	if at >= len(text) || depth > deepest {
		return notCanonical
	}
	switch text[at] {
	case '"':
		return endOfCanonicalString(text, at, true)
	case '[', '{':
		return endOfCanonicalContainer(text, at, depth)
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if text[at] == word[0] && at+len(word) <= len(text) && string(text[at:at+len(word)]) == word {
			return at + len(word)
		}
	}
	return endOfCanonicalNumber(text, at)
}

func endOfCanonicalContainer[T string | []byte](text T, at, depth int) int {
	closer := text[at] + ']' - '['
	if at++; at < len(text) && text[at] == closer {
		return at + 1
	}
	for lastKey := text[:0]; ; at += 2 {
		if closer == '}' {
			end := endOfCanonicalString(text, at, false)
			if end+1 >= len(text) || text[end] != ':' || text[end+1] != ' ' {
				return notCanonical
			}
			// The closing quote is left out, since it would take part in the comparison.
			key := text[at : end-1]
			if len(key) < len(lastKey) || len(key) == len(lastKey) && string(key) <= string(lastKey) {
				return notCanonical
			}
			lastKey, at = key, end+2
		}
		switch at = endOfCanonical(text, at, depth+1); {
		case at < len(text) && text[at] == closer:
			return at + 1
		case at+1 >= len(text) || text[at] != ',' || text[at+1] != ' ':
			return notCanonical
		}
	}
}

func endOfCanonicalString[T string | []byte](text T, at int, mayEscape bool) int {
	if at >= len(text) || text[at] != '"' {
		return notCanonical
	}
	for at++; at < len(text); at++ {
		switch b := text[at]; {
		case !needsEscape[b]:
		case b == '"':
			return at + 1
		case b != '\\' || !mayEscape || at+1 == len(text):
			return notCanonical
		default:
			switch at++; text[at] {
			case '"', '\\', 'b', 'f', 'n', 'r', 't':
			default:
				return notCanonical
			}
		}
	}
	return notCanonical
}

func endOfCanonicalNumber[T string | []byte](text T, at int) int {
	const longest = 100
	start, point, isZero := at, -1, true
	if text[at] == '-' {
		at++
	}
	first := at
	for ; at < len(text) && (text[at]-'0' <= 9 || text[at] == '.' && point < 0); at++ {
		if text[at] == '.' {
			point = at
		}
		isZero = isZero && text[at] <= '0'
	}
	wholeEnd := at
	if point >= 0 {
		wholeEnd = point
	}
	if wholeEnd == first || point == at-1 || text[first] == '0' && wholeEnd > first+1 || isZero && first > start || at-start > longest {
		return notCanonical
	}
	return at
}
