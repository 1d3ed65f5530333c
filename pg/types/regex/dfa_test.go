package regex_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pgweave/pgweave/pg/types/regex"
)

// Matches uses a DFA once it has had some texts, and Find never does.
func TestMatchesAgreesWithFind(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(most int, pieces ...string) string {
		var text strings.Builder
		for range random.IntN(most + 1) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	for range 400 {
		pattern := draw(5, "a", "b", "é", ".", "[^a]", "a*", "b+", "(a|bb)", "(^|a)", "(b|$)", "^", "$", "|", `\y`, "(?=b)", "a.{8}", "(?:ab)*?")
		var flags regex.Flags
		flags.Set(rune("ccin"[random.IntN(4)]))
		re, err := regex.Compile(pattern, flags)
		if err != nil {
			t.Fatal(pattern, err)
		}
		for range 200 {
			text := draw(random.IntN(30), "a", "a", "b", "b", "B", "é", " ", "\n")
			spans, _ := re.Find(t.Context(), text, 0)
			if matches, err := re.Matches(t.Context(), text); err != nil || matches != (spans != nil) {
				t.Fatalf("%q ~ %q gives %t, %v", text, pattern, matches, err)
			}
		}
	}
}
