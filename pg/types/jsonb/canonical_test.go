package jsonb_test

import (
	"math/rand/v2"
	"testing"

	"github.com/pgweave/pgweave/pg/types/jsonb"
)

func TestCanonicalTextIsWhatTheParserWrites(t *testing.T) {
	docs := []string{
		`{"a": 1, "b": [true, null, "x\n\"y"], "ab": {"": -0.50, "c": {}}}`, `[0, 10, 0.0, -1.25, [], [[false]]]`, `{"a ": 1, "a!": 2, "aa": "é"}`, `"a\\"`, `-10`,
	}
	const edits = `{}[]",: \/0-1.eabu` + "\n"
	random, canonical := rand.New(rand.NewPCG(1, 2)), 0
	for range 100_000 {
		text := docs[random.IntN(len(docs))]
		for range random.IntN(3) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + edits[random.IntN(len(edits)):][:random.IntN(2)] + text[min(at+random.IntN(2), len(text)):]
		}
		if !jsonb.IsCanonical(text) {
			continue
		}
		canonical++
		// The blank keeps Parse from taking the short way.
		if parsed, err := jsonb.Parse(" " + text); err != nil || string(parsed) != text {
			t.Fatalf("%s is parsed as %s, %v", text, parsed, err)
		}
	}
	if canonical < 30_000 {
		t.Errorf("only %d texts were canonical", canonical)
	}
}
