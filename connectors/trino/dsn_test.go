package trino

import (
	"fmt"
	"strings"
	"testing"
)

func TestDSNs(t *testing.T) {
	for dsn, want := range map[string]string{
		"trino://lake":                                        "http://lake:8080 . pgweave  []",
		"http://ana@lake:8081/Hive/web/":                      "http://lake:8081 hive.web ana  []",
		"https://ana:p%40ss@lake?catalog=hive":                "https://lake hive.default ana Basic YW5hOnBAc3M= []",
		"trino://ana:p@lake:8443/hive?session_user=bo":        "https://lake:8443 hive.default bo Basic YW5hOnA= []",
		"jdbc:trino://lake:443?accessToken=t":                 "https://lake:443 .  Bearer t []",
		"jdbc:trino://[::1]:80?sessionProperties=a:1;h.b:x,y": "http://[::1]:80 . pgweave  [a=1 h.b=x%2Cy]",
	} {
		e, err := parseDSN(" " + dsn + "\n")
		if err != nil {
			t.Errorf("%s: %v", dsn, err)
			continue
		}
		h := e.header
		if got := fmt.Sprint(e.origin, " ", e.catalog, ".", e.schema, " ", h.Get("X-Trino-User"), " ", h.Get("Authorization"), " ", h.Values("X-Trino-Session")); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", dsn, got, want)
		}
	}
}

func TestBadDSNsKeepTheirSecrets(t *testing.T) {
	for dsn, want := range map[string]string{
		"lake:8080":                                  "must look like",
		"trino://ana:hush/hush@lake":                 "must look like",
		"trino://ana:12/hush@lake":                   "must look like",
		"trino://ana:12?hush@lake":                   "must look like",
		"http://ana:hush@lake":                       "only sent over https",
		"jdbc:trino://lake?password=hush&SSL=false":  "only sent over https",
		"trino://lake?KerberosPrincipal=hush":        `key "KerberosPrincipal" is not supported`,
		"trino://lake?extraCredentials=hush":         "name:value",
		"trino://lake?accessToken=hush%0D%0AHost:+x": "control character",
		"https://lake?SSLTrustStorePath=dsn.go":      "no certificate in PEM form",
	} {
		if _, err := parseDSN(dsn); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want %q", dsn, err, want)
		}
	}
}
