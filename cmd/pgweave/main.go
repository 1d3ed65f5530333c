// Command pgweave serves many databases as one PostgreSQL.
package main

import (
	"context"
	"os"

	"github.com/pgweave/pgweave"
	"github.com/pgweave/pgweave/connectors/duckdb"
	"github.com/pgweave/pgweave/connectors/files"
	"github.com/pgweave/pgweave/connectors/hana"
	"github.com/pgweave/pgweave/connectors/http"
	"github.com/pgweave/pgweave/connectors/mssql"
	"github.com/pgweave/pgweave/connectors/mysql"
	"github.com/pgweave/pgweave/connectors/postgres"
	"github.com/pgweave/pgweave/connectors/redshift"
	"github.com/pgweave/pgweave/connectors/trino"
)

func main() {
	os.Exit(pgweave.Main(context.Background(), os.Args[1:],
		postgres.Connector(), mssql.Connector(), hana.Connector(), redshift.Connector(), mysql.Connector(), trino.Connector(),
		duckdb.Connector(), files.Connector(), http.Connector()))
}
