package engine

import (
	"sync"
	"sync/atomic"

	"github.com/pgweave/pgweave/pg/builtin/fn"
)

// A mergerTable holds Mergers by their places, which count from 1. Threads find theirs without a lock, so its pages never
// move. DuckDB lets only one thread at a time change a state, and so its Merger.
type mergerTable struct {
	pages atomic.Pointer[[]*mergerPage]

	mu         sync.Mutex // guards the fields below, and changes to pages
	used       uint64
	freePlaces []uint64
}

const mergersPerPage = 64

type mergerPage [mergersPerPage]fn.Merger

// placeBytes is what a Merger's place takes, with its entry in freePlaces.
const placeBytes = 48

func (t *mergerTable) at(place uint64) *fn.Merger {
	return &(*t.pages.Load())[(place-1)/mergersPerPage][(place-1)%mergersPerPage]
}

func (t *mergerTable) add(m fn.Merger) (place uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(t.freePlaces) - 1; last >= 0 {
		place, t.freePlaces = t.freePlaces[last], t.freePlaces[:last]
	} else {
		if t.used%mergersPerPage == 0 {
			var pages []*mergerPage
			if t.used > 0 {
				pages = *t.pages.Load()
			}
			t.pages.Store(new(append(pages, new(mergerPage))))
		}
		t.used++
		place = t.used
	}
	*t.at(place) = m
	return place
}

func (t *mergerTable) remove(place uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*t.at(place) = nil
	t.freePlaces = append(t.freePlaces, place)
}
