package login

import (
	"net/netip"
	"testing"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/internal/sqlerr"
)

func TestClientsBeyondLoopback(t *testing.T) {
	users := map[string]*catalog.User{"ana": {Password: catalog.Secret(Verifier("pw"))}}
	directory := &catalog.Auth{LDAP: &catalog.LDAP{URL: "ldaps://127.0.0.1:1", UserDN: "uid={user}"}}
	for name, c := range map[string]struct {
		catalog          catalog.Catalog
		encrypted, letIn bool
	}{
		"no users":                   {catalog.Catalog{}, true, false},
		"in clear":                   {catalog.Catalog{Users: users}, false, false},
		"over TLS":                   {catalog.Catalog{Users: users}, true, true},
		"TLS is not required":        {catalog.Catalog{Users: users, TLS: &catalog.TLS{}}, false, true},
		"LDAP's password stays safe": {catalog.Catalog{Auth: directory, TLS: &catalog.TLS{}}, false, false},
	} {
		checker, err := New(&c.catalog, Options{Throttle: &Throttle{}})
		if err != nil {
			t.Fatal(err)
		}
		_, err = checker.Check(t.Context(), Attempt{Name: "ana", Client: netip.MustParseAddr("192.0.2.1"), Encrypted: c.encrypted, Challenge: Typed("pw")})
		if c.letIn && err != nil || !c.letIn && !sqlerr.Is(err, sqlerr.InvalidAuthorization) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
