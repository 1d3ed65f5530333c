package cost

import "testing"

func TestHistoryIsBounded(t *testing.T) {
	var h History
	for signature := uint64(1); signature <= 3*mostFacts; signature++ {
		h.put(factKey{user: "ana", signature: signature}, 7)
	}
	if len(h.facts) != mostFacts {
		t.Errorf("it has %d facts, want %d", len(h.facts), mostFacts)
	}
	if rows, ok := h.Of("ana").Rows(3 * mostFacts); !ok || rows != 7 {
		t.Errorf("the newest fact is %v, %t", rows, ok)
	}
}
