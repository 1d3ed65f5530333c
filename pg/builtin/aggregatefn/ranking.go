package aggregatefn

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
)

// A ranking gives values by their place in sorted order. Values that are words need not come sorted, since to find a few places
// takes less time than to sort.
type ranking struct {
	settings *types.Settings
	values   types.Vector
	// order is set while the values are not sorted.
	order *fn.SortTerm
	// selections counts the places that have been asked for in that time.
	selections int
}

func newRanking(c *fn.Call, t types.Type) ranking {
	return ranking{settings: &c.Settings, values: types.NewVector(t)}
}

func (r *ranking) takeUnsorted(order fn.SortTerm, rows int) bool {
	if r.values.Type.OID.IsWord() {
		r.order, r.values.Words, r.values.Nulls = &order, make([]int64, 0, rows), make([]bool, 0, rows)
	}
	return r.order != nil
}

func (r *ranking) len() int { return len(r.values.Words) }

// nth counts from 0.
func (r *ranking) nth(place int) types.Value {
	const mostSelections = 16
	words, isFloat := r.values.Words, r.values.Type.OID.IsFloat()
	if r.order != nil && (r.selections == mostSelections || r.selections == 0 && isFloat && slices.ContainsFunc(words, hasUnequalPeers)) {
		r.sort()
	}
	if r.order == nil {
		return r.values.Value(place)
	}
	r.selections++
	if r.order.Descending {
		place = len(words) - 1 - place
	}
	if isFloat {
		flipNegatives(words)
		selectPlace(words, place)
		flipNegatives(words)
	} else {
		selectPlace(words, place)
	}
	return r.values.Value(place)
}

func (r *ranking) sort() {
	t, descending := r.values.Type, r.order.Descending
	slices.SortStableFunc(r.values.Words, types.Stoppable(r.settings, func(a, b int64) int {
		if descending {
			a, b = b, a
		}
		return types.Compare(t, types.NewInt(a), types.NewInt(b))
	}))
	r.order = nil
}

// hasUnequalPeers holds for the floats that are equal to one with other bits: -0 and NaN.
func hasUnequalPeers(word int64) bool {
	return word == math.MinInt64 || math.IsNaN(types.NewInt(word).Float())
}

// flipNegatives makes the bits of floats sort as integers. Doing it again undoes it.
func flipNegatives(words []int64) {
	for i, word := range words {
		words[i] = word ^ word>>63&math.MaxInt64
	}
}

// selectPlace puts at one place the word that a sort would. This is Hoare's quickselect.
func selectPlace(words []int64, place int) {
	for low, high := 0, len(words)-1; low < high; {
		pivot := words[low+rand.IntN(high-low+1)]
		i, j := low, high
		for i <= j {
			for words[i] < pivot {
				i++
			}
			for words[j] > pivot {
				j--
			}
			if i <= j {
				words[i], words[j] = words[j], words[i]
				i, j = i+1, j-1
			}
		}
		if j < place {
			low = i
		}
		if place < i {
			high = j
		}
	}
}
