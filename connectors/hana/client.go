package hana

import (
	"context"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
)

// S/4HANA's CDS views show the rows of the SAP client that a session variable names. Where it is not set they have no rows,
// and raise no error.

const (
	clientVariable = "CDS_CLIENT"

	noClient = "it reads the session variable " + clientVariable + `, which is not set. Give the source a filter such as {mandt: "100"}, or set that variable under "variables"`

	// The server is asked whether the variable is set, since it may be one of the user's own parameters.
	missesClient       = "SESSION_CONTEXT('" + clientVariable + "') IS NULL AND v.DEFINITION LIKE '%''" + clientVariable + "''%'"
	lackingClientQuery = `SELECT SCHEMA_NAME, VIEW_NAME FROM SYS.VIEWS AS v WHERE VIEW_NAME IN ({names}) AND ` + missesClient + `
UNION ALL SELECT d.DEPENDENT_SCHEMA_NAME, d.DEPENDENT_OBJECT_NAME FROM SYS.OBJECT_DEPENDENCIES AS d
JOIN SYS.VIEWS AS v ON v.SCHEMA_NAME = d.BASE_SCHEMA_NAME AND v.VIEW_NAME = d.BASE_OBJECT_NAME
WHERE d.DEPENDENT_OBJECT_NAME IN ({names}) AND ` + missesClient
)

// defaultClient takes the client from the source's filter on MANDT, unless the variables name one.
func defaultClient(variables map[string]string, entry connectors.SourceEntry) {
	for column, value := range entry.Filter {
		if variables[clientVariable] == "" && strings.EqualFold(string(column), "mandt") {
			variables[clientVariable] = value
		}
	}
}

// lackingClient gives the schema and the name of whatever has one of these names, and reads the variable while that is not set.
func (c *conn) lackingClient(ctx context.Context, names []string) (found []sqlkit.Record, err error) {
	if c.source.logins[0].SessionVariables[clientVariable] != "" {
		return nil, nil
	}
	for some := range slices.Chunk(names, namesAtOnce) {
		records, err := c.Ask(ctx, c.Fill(lackingClientQuery, []string{""}, some...))
		if err != nil {
			return nil, err
		}
		found = append(found, records...)
	}
	return found, nil
}

// refuseWithoutClient withholds such views. It runs while every view still has Regroups.
func (c *conn) refuseWithoutClient(ctx context.Context, tables []connectors.Table) error {
	var names []string
	views := map[[2]string]*connectors.Table{}
	for i, t := range tables {
		if regroups(t.Columns) {
			names, views[[2]string(t.Remote)] = append(names, t.Remote[1]), &tables[i]
		}
	}
	found, err := c.lackingClient(ctx, names)
	for _, r := range found {
		if view := views[[2]string(r)]; view != nil {
			view.Withheld, view.Unwritable = noClient, noClient
		}
	}
	return err
}
