package access

import (
	"cmp"

	"github.com/pgweave/pgweave/internal/sqlerr"
)

// The classes of error that can quote a row, and the commonest codes among them, with what may be said of each.
var withoutValues = map[sqlerr.Code]string{
	"21": "more than one row where one is allowed", "22": "a value cannot be computed", "23": "a row violates a constraint",
	"54": "a value exceeds a limit", "HV": "a source reported an error", "P0": "a source raised an error", "XX": "internal error",
	"22001": "value too long for its type", "22003": "numeric value out of range", "22007": "invalid date or time format",
	"22008": "date or time out of range", "22012": "division by zero", "2201B": "invalid regular expression",
	"22P02": "invalid input syntax", "22P04": "bad COPY data", "23502": "null value violates a not-null constraint",
	"23503": "a row violates a foreign key constraint", "23505": "duplicate key value violates a unique constraint",
	"23514": "a row violates a check constraint",
}

// Withhold takes the values out of the error of a statement that ran under a row filter or a mask.
// A view, a mask or a source's constraint can fail on what its user may not see.
func Withhold(err error) *sqlerr.Error {
	e := sqlerr.From(err)
	message := cmp.Or(withoutValues[e.Code], withoutValues[e.Code[:2]])
	if message == "" {
		return e
	}
	return sqlerr.New(e.Code, "%s", message).WithDetail("Values are left out of this message, since a row filter or a mask applies.").
		WithHint("An admin finds the whole message in pgweave.queries.")
}
