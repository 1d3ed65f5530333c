package mysql

import (
	"fmt"
	"strings"
	"testing"
)

func TestDSNs(t *testing.T) {
	for dsn, want := range map[string]string{
		"mysql://ana:s%40cret@db/shop":                                  "ana s@cret tcp db shop preferred",
		"mariadb://ana@db:3307?ssl-mode=VERIFY_IDENTITY":                "ana  tcp db:3307  true",
		"mysql+pymysql://ana:secret@db/shop?charset=utf8":               "ana secret tcp db shop preferred",
		"jdbc:mysql://db/shop?user=ana&password=secret&useSSL=false":    "ana secret tcp db shop false",
		"mysql://ana@/shop?socket=/run/my.sock":                         "ana  unix /run/my.sock shop preferred",
		"ana:s?c/r@t@tcp(db:3306)/shop?parseTime=true&tls=skip-verify":  "ana s?c/r@t tcp db:3306 shop skip-verify",
		"ana:s?cret@unix(/run/my.sock)/shop":                            "ana s?cret unix /run/my.sock shop preferred",
		"mysql://ana:1/secret@db/shop":                                  "percent-encoded",
		"mysql://ana:secret@db/shop?allowAllFiles=true":                 "no such key",
		"mysql://ana:secret@db/shop?sslmode=secret":                     "it must be disabled",
		"mysql://ana:secret@db/shop?ssl-ca=" + t.TempDir() + "/missing": "ssl-ca must be",
		"host=db password=secret":                                       "must look like",
	} {
		o, err := parseDSN(dsn)
		if err != nil {
			if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("%s: %v", dsn, err)
			}
		} else if c := o.config; fmt.Sprintln(c.User, c.Passwd, c.Net, c.Addr, c.DBName, c.TLSConfig) != want+"\n" {
			t.Errorf("%s: got %+v", dsn, c)
		}
	}
}
