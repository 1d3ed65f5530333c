package hana

import (
	"testing"

	"github.com/pgweave/pgweave/connectors/internal/conntest"
	standin "github.com/pgweave/pgweave/test/standin/hana"
)

func BenchmarkRead(b *testing.B) {
	const sql = `SELECT n, CAST(n AS BIGINT) * 1000003, CAST(n AS SMALLINT), CAST(n / 7 AS DECIMAL(12,2)), CAST(n AS DOUBLE),
		'Customer ' || n, 'web', ADD_DAYS(DATE '2000-01-01', n), ADD_NANO100(TIMESTAMP '2024-01-01 00:00:00', CAST(n AS BIGINT) * 12345670),
		CASE WHEN MOD(n, 3) = 0 THEN TRUE WHEN MOD(n, 3) = 1 THEN FALSE END FROM (SELECT x.n FROM digits, ` + conntest.Numbers + " x) y"
	server := standin.Start(b)
	connect(b, server.DSN(), conntest.Digits()...)
	conntest.Replay(b, Connector(), server, sql, conntest.DriverAlone(b, sql))
}
