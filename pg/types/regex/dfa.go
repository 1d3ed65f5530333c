package regex

import (
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"
)

// A dfa remembers the steps that a machine has taken, so that to tell whether a text matches takes one look-up for each byte.
// It serves a program whose steps depend only on the character, and on whether that is the text's last.
type dfa struct {
	// states[0] is the state at the start of a text that is not empty.
	states []*dfaState
	byKey  map[string]dfaStep
}

// A dfaState is a set of threads. It has the step for each ASCII character, before the end of a text and at its end.
type dfaState struct {
	threads    []thread
	next, last [utf8.RuneSelf]dfaStep
}

// A dfaStep is one of these, or else firstState plus a state's place.
type dfaStep uint8

const (
	untried dfaStep = iota
	matched
	failed
	firstState
)

const (
	mostDFAStates = math.MaxUint8 - int(firstState)
	// A dfa is made only for a small program, and only once a machine has had some texts.
	mostStatesForDFA, textsBeforeDFA = 256, 32
	// longestForDFA needs no look at the context.
	longestForDFA = 1 << 16
	// The step for a character outside ASCII is not kept, and takes longer than it would without a dfa.
	mostOtherCharacters = 4
)

// matchByDFA gives matched or failed, or untried if the dfa does not serve.
func (m *machine) matchByDFA(root *part) dfaStep {
	if m.texts++; m.texts < textsBeforeDFA || m.looksAround || len(m.states) > mostStatesForDFA || m.text == "" || len(m.text) > longestForDFA {
		return untried
	}
	step := firstState
	if m.dfa.states == nil {
		r := m.begin(0, root.exit)
		r.reach(root.entry, 0)
		step = m.dfa.stepTo(r)
		r.end()
	}
	for at, others := 0, 0; step >= firstState; {
		state, char := m.dfa.states[step-firstState], m.text[at]
		steps := &state.next
		if at == len(m.text)-1 {
			steps = &state.last
		}
		if char >= utf8.RuneSelf {
			if others++; others > mostOtherCharacters {
				return untried
			}
			step, at = m.tryStep(root, state, at), After(m.text, at)
			continue
		}
		if steps[char] == untried {
			steps[char] = m.tryStep(root, state, at)
		}
		step, at = steps[char], at+1
	}
	return step
}

func (m *machine) tryStep(root *part, from *dfaState, at int) dfaStep {
	r := m.begin(at, root.exit)
	defer r.end()
	r.threads = append(r.threads, from.threads...)
	r.step(false, 0)
	r.reach(root.entry, 0)
	return m.dfa.stepTo(r)
}

func (d *dfa) stepTo(r *threadSet) dfaStep {
	switch {
	case r.arrival >= 0:
		return matched
	case r.at == len(r.text):
		return failed
	}
	key := make([]byte, 0, 64)
	for _, t := range r.threads {
		key = binary.AppendUvarint(key, uint64(t.state))
	}
	step := d.byKey[string(key)]
	if step == untried && len(d.states) < mostDFAStates {
		if d.byKey == nil {
			d.byKey = map[string]dfaStep{}
		}
		step = firstState + dfaStep(len(d.states))
		d.states, d.byKey[string(key)] = append(d.states, &dfaState{threads: slices.Clone(r.threads)}), step
	}
	return step
}
