package exec

import (
	"fmt"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A keyArm is a plan.KeyArm with the sets that gather its keys.
type keyArm struct {
	own  []plan.Expr
	keys []*keySet
}

// connectChoices has the fragments that start together with f gather the keys of its plan.KeyChoices. An arm does without the
// keys of any other, and so passes more rows.
func (f *fragment) connectChoices(together []*fragment) {
	for _, choice := range f.remote.Choices {
		arms := make([]keyArm, len(choice))
		for i, arm := range choice {
			arms[i].own = arm.Own
			for _, filter := range arm.Keys {
				if at := slices.IndexFunc(together, func(other *fragment) bool { return other.remote == filter.From }); at >= 0 {
					keys := &keySet{KeyFilter: filter, from: together[at], values: map[types.Value]bool{}}
					arms[i].keys, keys.from.keyOutputs = append(arms[i].keys, keys), append(keys.from.keyOutputs, keys)
				}
			}
		}
		f.choices = append(f.choices, arms)
	}
}

// addChoice waits for the keys of a choice, and adds it as an OR. It reports whether any row can still match.
func (n *narrowing) addChoice(arms []keyArm) bool {
	var tests []plan.Expr
	count := 0
	for _, arm := range arms {
		conditions, isPossible := slices.Clone(arm.own), true
		for _, keys := range arm.keys {
			if !keys.await() {
				continue
			}
			if keys.least.IsNull() {
				isPossible = false
			} else if condition := keys.condition(n.dialect.MaxKeys); condition != nil {
				conditions, count = append(conditions, condition), count+len(keys.values)
			}
		}
		switch {
		case !isPossible:
		case len(conditions) == 0:
			n.notes = append(n.notes, "too many rows to send their keys")
			return true
		default:
			tests = append(tests, plan.And(conditions...))
		}
	}
	switch {
	case tests == nil:
		n.notes = append(n.notes, "not sent, for want of keys")
	case !n.add(plan.Or(tests...)):
		n.notes = append(n.notes, "sent no keys")
	case count == 0:
		n.notes = append(n.notes, "sent the keys' range")
	default:
		n.notes = append(n.notes, fmt.Sprintf("sent keys=%d", count))
	}
	return tests != nil
}

// condition gives one test for all the keys, or nil. A list that is longer than longest goes as an array.
func (k *keySet) condition(longest int) plan.Expr {
	t := k.Key.Type()
	switch op := k.Op.Name; {
	case op == ">" || op == ">=":
		return plan.Predicate(k.Op, k.Value, &plan.Const{Value: k.least, Typ: t})
	case op == "<" || op == "<=":
		return plan.Predicate(k.Op, k.Value, &plan.Const{Value: k.greatest, Typ: t})
	case k.values == nil:
		return k.span()
	case len(k.values) > longest:
		return plan.Predicate(builtin.AnyOf.With(k.Op), k.Value, &plan.Const{Value: types.NewList(k.sorted()), Typ: t.OID.Array().Type()})
	}
	return k.lists(longest)[0]
}
