package hana

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/connectors"
)

var (
	_ connectors.SampleReader = (*conn)(nil)
	_ connectors.BatchTester  = (*conn)(nil)
)

func (c *conn) SampleColumn(name string, t connectors.Type) connectors.Column {
	spelt, _ := typeName(t)
	native, _, _ := strings.Cut(spelt, "(")
	size, scale, isFixed := t.Digits()
	if !isFixed {
		size = maxLength
	}
	column, _ := columnOf(native, size, scale, isFixed)
	column.Remote = names.Unquote(name)
	return column
}

func (c *conn) QuerySample(ctx context.Context, sql string, columns []connectors.Type) (connectors.Rows, error) {
	defer c.session.readConstants()()
	return c.Query(ctx, sql, columns)
}

// readConstants has queries sent without being prepared, until the function that it returns is called.
func (s *session) readConstants() (stop func()) {
	s.readsConstants = true
	return func() { s.readsConstants = false }
}

// tryBlock adds a query's number to the variable failed if the query fails. DISTINCT has the server compute every column.
const tryBlock = "BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION failed = :failed || '%d '; SELECT COUNT(*) INTO n FROM (SELECT DISTINCT * FROM (%s) AS q) AS d; END;\n"

// Fail sends one anonymous block, in which each query has a handler of its own.
func (c *conn) Fail(ctx context.Context, queries []string) ([]bool, error) {
	var block strings.Builder
	block.WriteString("DO BEGIN DECLARE failed NVARCHAR(5000) = ''; DECLARE n BIGINT;\n")
	for i, sql := range queries {
		fmt.Fprintf(&block, tryBlock, i, sql)
	}
	block.WriteString("SELECT :failed AS numbers FROM SYS.DUMMY; END")
	defer c.session.readConstants()()
	answer, err := c.AskOne(ctx, block.String())
	if err != nil {
		return nil, err
	}
	failed, numbers := make([]bool, len(queries)), strings.Fields(answer[0])
	for i := range failed {
		failed[i] = slices.Contains(numbers, strconv.Itoa(i))
	}
	return failed, nil
}
