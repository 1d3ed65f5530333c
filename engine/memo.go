package engine

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pgweave/pgweave/pg/types"
)

// Many rows have the same day, or the same name from a joined table. So a Scalar that is slow enough is computed once for each
// set of arguments, for as long as that proves to save time.

// A memo has recent results of any Scalars. One thread uses it at a time, so there are about as many as there are cores.
type memo struct {
	// slots is a hash table of offsets in entries, where 0 is none.
	slots [memoSlots]uint32
	count int
	// entries has for each result the lengths of its key and of its value in two bytes each, the key, and the packed value.
	entries []byte
	key     []byte
}

const (
	memoSlots = 1 << 16
	memoBytes = 1 << 20
	// longestMemoized bounds the arguments of a call, and also its result.
	longestMemoized = 256
)

var (
	memos    = sync.Pool{New: func() any { return &memo{entries: make([]byte, 1, memoBytes)} }}
	memoSeed = maphash.MakeSeed()
	// lastMemoID counts through the process's life, so that no Scalar finds the results of another, or of another statement.
	lastMemoID atomic.Uint64
)

// resultOf gives a Scalar's result for a row of the frame. It is valid until the next call.
func (m *memo) resultOf(f *frame, id uint64, row int) (v types.Value, isHit bool, err error) {
	m.key = binary.LittleEndian.AppendUint64(m.key[:0], id)
	for i := range f.columns {
		var ok bool
		if m.key, ok = f.columns[i].appendIdentity(m.key, row, longestMemoized); !ok || len(m.key) > longestMemoized {
			v, err = f.eval(row)
			return v, false, err
		}
	}
	slot := maphash.Bytes(memoSeed, m.key) % memoSlots
	for ; m.slots[slot] != 0; slot = (slot + 1) % memoSlots {
		entry := m.entries[m.slots[slot]:]
		keyEnd := 4 + int(binary.LittleEndian.Uint16(entry))
		if bytes.Equal(entry[4:keyEnd], m.key) {
			return types.UnpackAt(sharedString(entry[keyEnd:][:binary.LittleEndian.Uint16(entry[2:])]), 0), true, nil
		}
	}
	if v, err = f.eval(row); err == nil && len(v.Str()) <= longestMemoized {
		m.add(slot, v)
	}
	return v, false, err
}

// add empties a memo that is full, and otherwise stores a result under the last key.
func (m *memo) add(slot uint64, v types.Value) {
	start := len(m.entries)
	if m.count == memoSlots/2 || start+3*longestMemoized > memoBytes {
		clear(m.slots[:])
		m.entries, m.count = m.entries[:1], 0
		return
	}
	m.entries = types.AppendPacked(append(append(m.entries, 0, 0, 0, 0), m.key...), v)
	binary.LittleEndian.PutUint16(m.entries[start:], uint16(len(m.key)))
	binary.LittleEndian.PutUint16(m.entries[start+2:], uint16(len(m.entries)-start-4-len(m.key)))
	m.slots[slot] = uint32(start)
	m.count++
}

// A memoTrial decides whether one Scalar of an execution uses a memo. It judges a round of rows at a time.
type memoTrial struct {
	mu sync.Mutex // guards the rest
	// id is the Scalar's in memos, or 0 while it does not use them.
	id uint64
	// rows counts all rows, and no trial starts before there are nextTrial. rounds counts those of this trial.
	rows, nextTrial, rounds int
	// cost is the time that a row takes without a memo.
	cost  time.Duration
	round struct {
		rows, hits int
		spent      time.Duration
	}
}

const (
	roundRows = 2048
	// lookupCost is about what a memo adds to a row's time, and writeCost the part of that time that no memo saves.
	lookupCost, writeCost = 30 * time.Nanosecond, 20 * time.Nanosecond
	// In its first fillingRounds, a memo is still being filled. One hit in rowsPerEarlyHit is then enough to go on.
	fillingRounds, rowsPerEarlyHit = 8, 24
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
	if t.id == 0 {
		t.cost = round.spent / time.Duration(round.rows)
		if t.cost > writeCost+2*lookupCost && t.rows >= t.nextTrial {
			t.id, t.rounds = lastMemoID.Add(1), 0
		}
	} else {
		t.rounds++
		// Without a memo, two cores might share the rows.
		pays := 2*round.hits > round.rows && time.Duration(round.hits)*(t.cost-writeCost) > time.Duration(round.rows)*lookupCost
		if !pays && (t.rounds > fillingRounds || round.hits*rowsPerEarlyHit < round.rows) {
			t.id, t.nextTrial = 0, 8*t.rows
		}
	}
	round.rows, round.hits, round.spent = 0, 0, 0
}
