package engine

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/types"
)

// Many rows have the same day, or the same name from a joined table. So a Scalar that is slow enough is computed once for each
// set of arguments, for as long as that proves to save time.

// A memo has recent results of any Scalars. One thread uses it at a time, so there are about as many as there are cores.
type memo struct {
	// slots is a hash table of offsets in entries, where 0 is none. The bits above an offset are those of its key's hash.
	slots [memoSlots]uint32
	count int
	// entries has for each result a memoHeader, the key, and the result's word or string.
	entries []uint64
	key     []uint64
}

// A memoHeader takes one word.
type memoHeader struct {
	keyWords, stringBytes uint16
	isNull                bool
}

const (
	memoSlots, memoWords = 1 << 16, 1 << 18
	// longestMemoized bounds the bytes of a call's arguments, and also those of its result.
	longestMemoized = 256
)

var (
	memos    = sync.Pool{New: func() any { return &memo{entries: make([]uint64, 1, memoWords)} }}
	memoSeed = rand.Uint64()
	// lastMemoID counts through the process's life, so that no Scalar finds the results of another, or of another statement.
	lastMemoID atomic.Uint64
)

// resultOf gives a Scalar's result for a row of the frame. It is valid until the next call.
func (m *memo) resultOf(f *frame, id uint64, row int) (v types.Value, isHit bool, err error) {
	if !m.setKey(f, id, row) {
		v, err = f.eval(row)
		return v, false, err
	}
	hash := memoSeed
	for _, word := range m.key {
		high, low := bits.Mul64(hash^word, 0x9e3779b97f4a7c15)
		hash = high ^ low
	}
	slot, tag := hash>>32%memoSlots, uint32(hash)&^(memoWords-1)
	for ; m.slots[slot] != 0; slot = (slot + 1) % memoSlots {
		offset := m.slots[slot] ^ tag
		if offset >= memoWords {
			continue
		}
		header, key := (*memoHeader)(unsafe.Pointer(&m.entries[offset])), m.entries[offset+1:]
		switch result := key[header.keyWords:]; {
		case !slices.Equal(key[:header.keyWords], m.key):
		case header.isNull:
			return types.Null, true, nil
		case header.stringBytes == 0:
			return types.NewInt(int64(result[0])), true, nil
		default:
			return types.NewStr(unsafe.String((*byte)(unsafe.Pointer(&result[0])), header.stringBytes)), true, nil
		}
	}
	if v, err = f.eval(row); err == nil && len(v.Str()) <= longestMemoized {
		m.add(slot, tag, v)
	}
	return v, false, err
}

// setKey makes words that are the same only for the same Scalar and arguments. It returns false if they would be too many.
func (m *memo) setKey(f *frame, id uint64, row int) bool {
	key := m.key[:0]
	key = append(key, id, 0)
	for i := range f.columns {
		switch c := &f.columns[i]; {
		case i == 64 || c.id == duckdb.TypeList:
			return false
		case c.valid.isNull(row):
			key[1] |= 1 << i
		case c.wide != nil:
			key = append(key, c.wide[row].low, uint64(c.wide[row].high))
		case c.texts == nil:
			key = append(key, uint64(c.copied.Words[row]))
		case c.texts[row].length > longestMemoized:
			return false
		default:
			key = appendAsWords(append(key, uint64(c.texts[row].length)), c.texts[row].shared())
		}
	}
	m.key = key
	return 8*len(key) <= longestMemoized
}

// appendAsWords fills up the last word with zeros.
func appendAsWords(dst []uint64, text string) []uint64 {
	if text == "" {
		return dst
	}
	start, count := len(dst), (len(text)+7)/8
	dst = slices.Grow(dst, count)[:start+count]
	dst[len(dst)-1] = 0
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&dst[start])), len(text)), text)
	return dst
}

// add empties a memo that is full, and otherwise stores a result under the last key.
func (m *memo) add(slot uint64, tag uint32, v types.Value) {
	offset := len(m.entries)
	if m.count == memoSlots/2 || offset+longestMemoized > memoWords {
		clear(m.slots[:])
		m.entries, m.count = m.entries[:1], 0
		return
	}
	if m.entries = append(append(m.entries, 0), m.key...); v.Str() == "" {
		m.entries = append(m.entries, uint64(v.Int()))
	} else {
		m.entries = appendAsWords(m.entries, v.Str())
	}
	*(*memoHeader)(unsafe.Pointer(&m.entries[offset])) = memoHeader{uint16(len(m.key)), uint16(len(v.Str())), v.IsNull()}
	m.slots[slot] = tag | uint32(offset)
	m.count++
}

// A memoTrial decides whether one Scalar of an execution uses a memo. It judges a round of rows at a time.
type memoTrial struct {
	mu sync.Mutex // guards the rest
	// id is the Scalar's in memos, or 0 while it does not use them.
	id uint64
	// rows counts all rows, and no trial starts before there are nextTrial. rounds counts those of this trial.
	rows, nextTrial, rounds int
	// cost is the time that a row takes without a memo, and lastCost the time that it took in the last round.
	cost, lastCost time.Duration
	round          struct {
		rows, hits int
		spent      time.Duration
	}
}

const (
	roundRows = 2048
	// leastMemoizedCost is about twice the time of a row that a memo has.
	leastMemoizedCost = 70 * time.Nanosecond
	// fillingRounds is how long a memo is given to fill. Its share of hits must meanwhile rise evenly to a half.
	fillingRounds = 24
)

func (t *memoTrial) memoID() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.id
}

// note is told of each chunk, with the memoID that it used.
func (t *memoTrial) note(id uint64, rows, hits int, spent time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows += rows
	round := &t.round
	if id != t.id {
		return
	}
	round.rows, round.hits, round.spent = round.rows+rows, round.hits+hits, round.spent+spent
	if round.rows < roundRows {
		return
	}
	// The quicker of two rounds counts, since a thread may have lost its core in one.
	last := round.spent / time.Duration(round.rows)
	cost := min(last, t.lastCost)
	t.lastCost = last
	t.rounds++
	switch isFilling := t.rounds <= fillingRounds; {
	case t.id == 0:
		if t.cost = cost; cost >= leastMemoizedCost && t.rows >= t.nextTrial {
			t.id, t.rounds = lastMemoID.Add(1), 0
		}
	case isFilling && 2*fillingRounds*round.hits < t.rounds*round.rows, !isFilling && cost > t.cost:
		t.id, t.nextTrial = 0, 4*t.rows
	}
	round.rows, round.hits, round.spent = 0, 0, 0
}
