// Package regex runs PostgreSQL's advanced regular expressions (AREs).
//
// No Go library has their rules. The whole pattern prefers the longest or the shortest match, and that match is then
// divided among the groups, each by its own preference. So matching has two passes. An automaton finds the match
// (machine.go), in time linear in the text unless the pattern has back-references or lookaround. A second pass finds
// the groups' spans (divide.go).
package regex

import (
	"context"
	"strings"
	"sync"

	"github.com/pgweave/pgweave/pg/sqlerr"
)

// The limits of a pattern: its bytes, the nesting of its parentheses, and its states once bounds are written out.
const (
	maxLength = 1 << 17
	maxDepth  = 250
	maxStates = 1 << 18
)

var errTooComplex = invalid("regular expression is too complex")

func invalid(why string) error {
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", why)
}

// Flags are the options of a pattern. The zero value has PostgreSQL's defaults.
type Flags struct {
	ignoreCase, expanded, literal bool
	// newlineStops keeps . and [^x] from matching a newline; newlineAnchors lets ^ and $ match at one.
	newlineStops, newlineAnchors bool
	// posix is set for the basic and extended syntaxes.
	posix bool
}

// IgnoreCase is the flags of ~*.
var IgnoreCase = Flags{ignoreCase: true}

// Set applies an option's letter, and reports whether there is such an option.
func (f *Flags) Set(letter rune) bool {
	switch letter {
	case 'b', 'e':
		f.posix = true
	case 'c', 'i':
		f.ignoreCase = letter == 'i'
	case 'm', 'n', 'p', 's', 'w':
		f.newlineStops = strings.ContainsRune("mnp", letter)
		f.newlineAnchors = strings.ContainsRune("mnw", letter)
	case 'q':
		f.literal = true
	case 't', 'x':
		f.expanded = letter == 'x'
	default:
		return false
	}
	return true
}

// A Regexp is a compiled pattern. Threads may share it.
type Regexp struct {
	program
	root     *part
	groups   int
	machines sync.Pool
}

type cacheKey struct {
	pattern string
	flags   Flags
}

var cache struct {
	// compiled has a *Regexp for each cacheKey. Threads read it for every row, and so without a lock.
	compiled   sync.Map
	sync.Mutex // guards weight
	weight     int
}

// Compile reads a pattern, or finds it among those read lately.
func Compile(pattern string, flags Flags) (*Regexp, error) {
	const leastWeight, maxWeight = 256, 2 * maxStates
	if re, ok := cache.compiled.Load(cacheKey{pattern, flags}); ok {
		return re.(*Regexp), nil
	}
	pattern = strings.Clone(pattern)
	re, err := compile(pattern, flags)
	if err != nil {
		return nil, err
	}
	weight := leastWeight + len(pattern) + len(re.states)
	cache.Lock()
	defer cache.Unlock()
	// A full cache is emptied. That costs a few compilations, whereas LRU eviction would need a write on every hit.
	cache.weight += weight
	if cache.weight > maxWeight {
		cache.compiled.Clear()
		cache.weight = weight
	}
	cache.compiled.Store(cacheKey{pattern, flags}, re)
	return re, nil
}

func compile(pattern string, flags Flags) (*Regexp, error) {
	root, groups, err := parse(pattern, flags)
	if err != nil {
		return nil, err
	}
	re := &Regexp{root: root, groups: groups}
	re.addPart(root, nowhere)
	if len(re.states) > maxStates {
		return nil, errTooComplex
	}
	re.markFirstBytes(root.entry, root.exit, make([]bool, len(re.states)))
	re.machines.New = func() any { return &machine{program: &re.program, visited: make([]uint64, len(re.states))} }
	return re, nil
}

// A Span is a range of bytes. That of a group which took no part in the match starts at -1.
type Span struct{ Start, End int }

var noSpan = Span{-1, -1}

// Matches reports whether the pattern occurs in text.
func (re *Regexp) Matches(ctx context.Context, text string) (bool, error) {
	if re.root.traits&hasBackrefs != 0 {
		spans, err := re.Find(ctx, text, 0)
		return spans != nil, err
	}
	m := re.start(ctx, text)
	defer re.finish(m)
	if step := m.matchByDFA(re.root); step != untried {
		return step == matched, m.err
	}
	found := m.search(re.root, 0, anyMatch) != noSpan
	return found, m.err
}

// Find gives the span of the first match at or after byte from, then that of each group; or nil.
func (re *Regexp) Find(ctx context.Context, text string, from int) ([]Span, error) {
	m := re.start(ctx, text)
	defer re.finish(m)
	goal := longestMatch
	if re.root.traits&(shorter|hasBackrefs) != 0 {
		goal = shortestMatch
	}
	for first := from; from <= len(text) && m.err == nil; {
		match := m.search(re.root, from, goal)
		if match == noSpan || from > first && match.Start == len(text) && !m.reachesEnd(re.root, first) {
			break
		}
		if m.divideMatch(re, match) && m.err == nil {
			return m.spans, nil
		}
		from = After(text, match.Start)
	}
	return nil, m.err
}

// reachesEnd reports whether PostgreSQL would try an empty match at the end of the text. When a candidate match fails
// on its back-references, PostgreSQL resumes one character after the candidate's earliest end, but only if text
// remains.
func (m *machine) reachesEnd(root *part, from int) bool {
	for from < len(m.text) {
		candidate := m.search(root, from, anyMatch)
		if candidate == noSpan || candidate.End == len(m.text) {
			return true
		}
		from = After(m.text, candidate.End)
	}
	return false
}

func (re *Regexp) start(ctx context.Context, text string) *machine {
	m := re.machines.Get().(*machine)
	m.ctx, m.text, m.err = ctx, text, nil
	return m
}

func (re *Regexp) finish(m *machine) {
	m.ctx, m.text, m.spans = nil, "", nil
	re.machines.Put(m)
}
