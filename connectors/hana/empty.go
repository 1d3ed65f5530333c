package hana

import (
	"slices"

	"github.com/pgweave/pgweave/connectors"
)

// The server's dates and times have an empty value, such as 0000-00-00, which is not NULL and is less than any other. It is served
// as NULL, in a primary key too: each such column is read through a CASE, so no rule ever meets that value.

const (
	readFilledDate = "CASE WHEN {0} >= DATE '0001-01-01' THEN {0} END"
	readFilledTime = "CASE WHEN {0} >= TIME '00:00:00' THEN {0} END"
)

func mayBeEmpty(c connectors.Column) bool {
	return slices.Contains([]string{"DATE", "TIME", "SECONDDATE", "TIMESTAMP"}, c.Native)
}

func mayHaveEmptyKey(t *connectors.Table) bool {
	return slices.ContainsFunc(t.PrimaryKey, func(place int) bool { return mayBeEmpty(t.Columns[place]) })
}
