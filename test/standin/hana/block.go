package hana

import (
	"regexp"

	"github.com/pgweave/pgweave/test/standin/internal/vendorsql"
)

// handled matches a nested block whose handler adds a text to a variable if its one query fails.
var handled = regexp.MustCompile(`(?s)BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION \w+ = :\w+ \|\| '([^']*)'; (SELECT .*?) INTO \w+ (FROM .*?); END;\n`)

// runBlock runs the one kind of anonymous block that the stand-in knows, which ends by selecting that variable. It gives a
// query for that result. As at the server, no handler catches an error in compiling.
func (c *session) runBlock(block string) string {
	c.requireIdle()
	variable := ""
	for _, parts := range handled.FindAllStringSubmatch(block, -1) {
		query := c.parseText(parts[2] + " " + parts[3])
		_, _, err := c.sql.Describe(c.ctx, query, nil)
		must(err)
		if _, err := c.sql.Exec(c.ctx, query, nil); err != nil {
			variable += parts[1]
		}
	}
	return "SELECT " + vendorsql.Quote(variable) + " AS v FROM SYS.DUMMY"
}
