package engine

import (
	"context"
	"fmt"

	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/pg/types"
)

var useQuery = &Statement{
	SQL:     "SELECT sum(memory_usage_bytes)::BIGINT, sum(temporary_storage_bytes)::BIGINT FROM duckdb_memory()",
	Columns: []types.Type{types.Int8.Type(), types.Int8.Type()},
}

// Use implements budget.Member. It queries DuckDB only while statements are running, and once more after the last has
// ended.
func (e *Engine) Use(ctx context.Context) (budget.Use, bool) {
	statements := e.statements()
	if statements == 0 && !e.wasBusy {
		return budget.Use{}, false
	}
	rows, err := e.Collect(ctx, useQuery)
	e.wasBusy = statements > 0 || err != nil
	if err != nil {
		return budget.Use{}, false
	}
	return budget.Use{Amount: budget.Amount{Memory: rows[0][0].Int(), Spill: rows[0][1].Int()}, Statements: statements}, true
}

// Limit implements budget.Member. DuckDB spills what it must to get under it.
func (e *Engine) Limit(ctx context.Context, limit budget.Amount) error {
	return e.Exec(ctx, fmt.Sprintf("SET GLOBAL max_temp_directory_size = '%dB'; SET GLOBAL memory_limit = '%dB'", limit.Spill, limit.Memory))
}
