package arrayfn

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

func recordDefs() []fn.Def {
	return []fn.Def{
		recordComparison("=", 0), recordComparison("<>", -1, 1),
		recordComparison("<", -1), recordComparison("<=", -1, 0),
		recordComparison(">", 1), recordComparison(">=", 0, 1),
	}
}

// recordComparison defines an operator that is true if the comparison's sign is among holds.
func recordComparison(name string, holds ...int) fn.Def {
	return fn.Def{Sig: name + "(record,record)", Eval: func(c *fn.Call, args []types.Value) (types.Value, error) {
		order, err := compareRecords(c, args[0].Fields(), args[1].Fields())
		return types.NewBool(slices.Contains(holds, min(max(order, -1), 1))), err
	}}
}

// compareRecords takes NULL as equal to itself and above all else, unlike a comparison of two ROW constructors.
func compareRecords(c *fn.Call, left, right []types.Field) (int, error) {
	for i := range min(len(left), len(right)) {
		if left[i].OID != right[i].OID {
			return 0, sqlerr.New(sqlerr.DatatypeMismatch,
				"cannot compare dissimilar column types %s and %s at record column %d", left[i].OID, right[i].OID, i+1)
		}
		if order, err := compareFields(c, left[i].OID, left[i].Value, right[i].Value); order != 0 || err != nil {
			return order, err
		}
	}
	if len(left) != len(right) {
		return 0, sqlerr.New(sqlerr.DatatypeMismatch, "cannot compare record types with different numbers of columns")
	}
	return 0, nil
}

func compareFields(c *fn.Call, t types.OID, a, b types.Value) (int, error) {
	switch err := checkOrdered(t); {
	case err != nil || a == b:
		return 0, err
	case a.IsNull():
		return 1, nil
	case b.IsNull():
		return -1, nil
	case t.IsRecord():
		return compareRecords(c, a.Fields(), b.Fields())
	}
	return c.Compare(t.Type(), a, b), nil
}
