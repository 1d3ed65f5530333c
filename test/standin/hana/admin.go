package hana

import (
	"strings"

	"github.com/pgweave/pgweave/test/standin/internal/vendorsql"
)

// administer runs a statement about synonyms, virtual tables or privileges, and reports whether it was one.
func (c *session) administer(s *vendorsql.Statement) bool {
	switch words := s.Words(); {
	case words == "GRANT CATALOG READ TO "+User:
		c.postgres("INSERT INTO hana.privileges VALUES ('CATALOG READ')")
	case strings.HasPrefix(words, "CREATE SYNONYM ") && len(s.Tokens) == len(strings.Fields("CREATE SYNONYM a . b FOR c . d")):
		c.createAlias("SYNONYM", pathOf(s.Tokens[2:5]), pathOf(s.Tokens[6:]))
	case strings.HasPrefix(words, "CREATE VIRTUAL TABLE ") && len(s.Tokens) == len(strings.Fields("CREATE VIRTUAL TABLE a . b AT source . db . c . d")):
		c.createAlias("VIRTUAL", pathOf(s.Tokens[3:6]), pathOf(s.Tokens[11:])) // the remote source is this server
	default:
		return false
	}
	return true
}

// pathOf reads schema.name.
func pathOf(tokens []vendorsql.Token) []string {
	return []string{fold(tokens[0].Text, tokens[0].Kind == vendorsql.QuotedName), fold(tokens[2].Text, tokens[2].Kind == vendorsql.QuotedName)}
}

// createAlias makes a view that the catalog lists as a SYNONYM or a VIRTUAL table. So none can be written through.
func (c *session) createAlias(kind string, name, base []string) {
	query := `SELECT * FROM "` + strings.Join(base, `"."`) + `"`
	routine := c.sql.Routine(base)
	if routine != nil {
		query = "SELECT 1 FROM DUMMY"
	}
	statements, err := c.sql.Parse(`CREATE VIEW "` + strings.Join(name, `"."`) + `" AS ` + query)
	must(err)
	_, err = c.sql.Exec(c.ctx, statements[0], nil)
	must(err)
	id, _ := c.sql.Table(c.ctx, name)
	baseID, _ := c.sql.Table(c.ctx, base)
	c.sql.Must(c.ctx, "UPDATE standin.tables SET options = '%s' WHERE id = %d", kind, id)
	if kind == "SYNONYM" {
		c.sql.Must(c.ctx, "INSERT INTO hana.synonyms VALUES (%d, %d)", id, baseID)
	}
	if routine != nil {
		c.sql.NameRoutine(name, routine)
	}
}
