package plan

import (
	"fmt"
	"strings"

	"github.com/pgweave/pgweave/pg/lists"
)

// A KeyChoice says that a Remote's row is needed only if it passes one of the arms.
type KeyChoice []KeyArm

// A KeyArm is conditions on the Remote's own columns, and KeyFilters, which must all hold. The Op of these may also be an
// inequality, which then holds for some key.
type KeyArm struct {
	Own  []Expr
	Keys []KeyFilter
}

// IsEmpty reports whether every row passes the arm.
func (a KeyArm) IsEmpty() bool { return len(a.Own)+len(a.Keys) == 0 }

// Keys lists the KeyFilters of all the arms.
func (c KeyChoice) Keys() (keys []KeyFilter) {
	for _, arm := range c {
		keys = append(keys, arm.Keys...)
	}
	return keys
}

// String is for EXPLAIN.
func (c KeyChoice) String() string {
	return lists.Join(c, ", or ", func(arm KeyArm) string {
		tests := lists.Map(arm.Own, Describe)
		for _, f := range arm.Keys {
			tests = append(tests, fmt.Sprintf("%s %s some %s from %s%s",
				Describe(f.Value), f.Op.Name, Describe(f.Key), f.From.Source, clause(" where ", Describe(f.Where))))
		}
		return strings.Join(tests, " and ")
	})
}
