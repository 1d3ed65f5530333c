package rules

import "github.com/pgweave/pgweave/planner/plan"

// NonNullColumns returns the columns that cannot be NULL in a row that passes all the conditions.
func NonNullColumns(conditions ...plan.Expr) plan.ColumnSet { return nonNullColumns(conditions...) }
