package planner

import (
	"hash/maphash"

	"github.com/dgraph-io/ristretto/v2"

	"github.com/pgweave/pgweave/engine/budget"
)

// A memo is a ristretto cache whose keys are any comparable values, and whose entries are charged to a quota.
type memo[K comparable, V any] struct {
	*ristretto.Cache[uint64, *entry[K, V]]
	seed  maphash.Seed
	quota *budget.Quota
}

type entry[K comparable, V any] struct {
	key   K
	value V
	bytes int64
}

// newMemo makes one that holds up to so many bytes.
func newMemo[K comparable, V any](quota *budget.Quota, bytes int64) memo[K, V] {
	const counters, buffered = 50_000, 64
	cache, err := ristretto.NewCache(&ristretto.Config[uint64, *entry[K, V]]{
		NumCounters: counters, MaxCost: max(bytes, 1), BufferItems: buffered,
		OnExit: func(e *entry[K, V]) {
			if e != nil {
				quota.Give(e.bytes)
			}
		},
	})
	if err != nil {
		panic(err) // only a zero among those numbers is refused
	}
	return memo[K, V]{Cache: cache, seed: maphash.MakeSeed(), quota: quota}
}

func (m memo[K, V]) get(key K) (V, bool) {
	found, ok := m.Get(maphash.Comparable(m.seed, key))
	if !ok || found.key != key {
		return *new(V), false
	}
	return found.value, true
}

// put may keep nothing. What it keeps is there for the next get.
func (m memo[K, V]) put(key K, value V, bytes int) {
	const overhead = 512
	e := &entry[K, V]{key: key, value: value, bytes: int64(bytes + overhead)}
	if !m.quota.Take(e.bytes) {
		return
	}
	if !m.Set(maphash.Comparable(m.seed, key), e, e.bytes) {
		m.quota.Give(e.bytes)
	}
	m.Wait()
}
