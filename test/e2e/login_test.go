package e2e_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgweave/pgweave/test/internal/harness"
	"github.com/pgweave/pgweave/test/pgtest"
)

// newCertificate writes a self-signed one for loopback, and its key.
func newCertificate(t *testing.T, cert, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = rand.Text()
	signed, signErr := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	packed, packErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(signErr, packErr, os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), 0o600),
		os.WriteFile(key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: packed}), 0o600)); err != nil {
		t.Fatal(err)
	}
}

// psqlAs gives the user whom libpq got in as, or its error.
func psqlAs(t *testing.T, dsn string) string {
	out, _ := exec.Command(pgtest.Program(t, "psql"), "-XAtw", "-c", "SELECT current_user", dsn).CombinedOutput()
	return strings.TrimSpace(string(out))
}

func smallSource(t *testing.T) string {
	dsn := pgtest.NewDatabase(t)
	pgtest.Exec(t, dsn, "CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS n")
	return harness.Catalog(map[string]string{"s": harness.PostgresSource("s", dsn)})
}

func TestTLSAndChannelBinding(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cert, key, first := filepath.Join(dir, "server.crt"), filepath.Join(dir, "server.key"), filepath.Join(dir, "first.crt")
	newCertificate(t, cert, key)
	server := harness.Serve(t, harness.Binary(t), smallSource(t)+fmt.Sprintf("users: {ana: {password: \"p\u00e4ss\"}}\ntls: {cert: %q, key: %q}", cert, key))
	bound := server.DSNOf("ana", "pa\u0308ss") + "?sslmode=verify-full&channel_binding=require&sslrootcert="
	ways := []string{cert}
	if pgtest.Major() >= 17 {
		ways = append(ways, cert+"&sslnegotiation=direct")
	}
	for _, way := range ways {
		if got := psqlAs(t, bound+way); got != "ana" {
			t.Error(got)
		}
	}

	if err := os.Rename(cert, first); err != nil {
		t.Fatal(err)
	}
	if got := psqlAs(t, bound+first); got != "ana" {
		t.Errorf("in the middle of a renewal: %s", got)
	}
	newCertificate(t, cert, key)
	if renewed, old := psqlAs(t, bound+cert), psqlAs(t, bound+first); renewed != "ana" || !strings.Contains(old, "certificate verify failed") {
		t.Errorf("after a renewal: %s; trusting the old certificate: %s", renewed, old)
	}
}

func TestUnknownUserFailsAsAWrongPasswordDoes(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, harness.Binary(t), smallSource(t)+"users: {ana: {password: pw}, bob: {}}\nlimits: {login_timeout: 5s}")
	want := psqlAs(t, server.DSNOf("ana", "wrong"))
	for _, name := range []string{"eve", "bob"} {
		if got := psqlAs(t, server.DSNOf(name, "pw")); !strings.Contains(got, "password authentication failed") || strings.ReplaceAll(got, name, "ana") != want {
			t.Errorf("%s: %s\nana: %s", name, got, want)
		}
	}
	u, _ := url.Parse(server.DSN())
	silent, err := net.Dial("tcp", u.Host)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	_ = silent.SetDeadline(time.Now().Add(time.Minute))
	if farewell, err := io.ReadAll(silent); err != nil || !strings.Contains(string(farewell), "did not log in within 5s") {
		t.Errorf("a silent client got %q, %v", farewell, err)
	}
}

const directoryEntries = `dn: dc=example,dc=com
objectClass: domain

dn: ou=people,dc=example,dc=com
objectClass: organizationalUnit

dn: uid=ana,ou=people,dc=example,dc=com
objectClass: account
objectClass: simpleSecurityObject
userPassword: ana-pw

dn: uid=bo,ou=people,dc=example,dc=com
objectClass: account
objectClass: simpleSecurityObject
userPassword: bo-pw

dn: uid=root,ou=people,dc=example,dc=com
objectClass: account
objectClass: simpleSecurityObject
userPassword: directory-pw

dn: cn=BI-Analysts,dc=example,dc=com
objectClass: groupOfNames
member: uid=ana,ou=people,dc=example,dc=com
`

// startDirectory runs slapd. As Active Directory does, it takes a name with an empty password for an anonymous bind.
func startDirectory(t *testing.T) (plain, secure, authority string) {
	found, err := exec.Command("../tool.sh", "slapd").Output()
	if err != nil {
		t.Fatalf("the test needs OpenLDAP's slapd: %v", err)
	}
	slapd, dir := strings.TrimSpace(string(found)), t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	newCertificate(t, in("crt"), in("key"))
	config := fmt.Sprintf("include /etc/ldap/schema/core.schema\ninclude /etc/ldap/schema/cosine.schema\nallow bind_anon_dn\nTLSCertificateFile %s\n"+
		"TLSCertificateKeyFile %s\ndatabase ldif\nsuffix dc=example,dc=com\ndirectory %s\n", in("crt"), in("key"), in("db"))
	plainPort, plainErr := pgtest.FreePort()
	securePort, secureErr := pgtest.FreePort()
	if err := errors.Join(plainErr, secureErr, os.Mkdir(in("db"), 0o700), os.WriteFile(in("conf"), []byte(config), 0o600)); err != nil {
		t.Fatal(err)
	}
	fill := exec.Command(slapd, "-T", "add", "-f", in("conf"))
	fill.Stdin = strings.NewReader(directoryEntries)
	if out, err := fill.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	plain, secure = fmt.Sprint("ldap://127.0.0.1:", plainPort), fmt.Sprint("ldaps://127.0.0.1:", securePort)
	server := exec.CommandContext(t.Context(), slapd, "-d", "0", "-f", in("conf"), "-h", plain+" "+secure)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	eventually(t, "slapd listens", func() bool {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", securePort))
		return err == nil && conn.Close() == nil
	})
	return plain, secure, in("crt")
}

func TestLDAP(t *testing.T) {
	t.Parallel()
	plain, secure, authority := startDirectory(t)
	source := smallSource(t)
	catalog := func(keys string) string {
		return source + `users: {root: {password: pw, roles: [owner]}}
roles: {analyst: {select: [s.*]}, owner: {admin: true}}
auth: {ldap: {user_dn: "uid={user},ou=people,dc=example,dc=com", groups: {bi-analysts: analyst}, url: ` + keys + "}}"
	}
	server := harness.Serve(t, harness.Binary(t), catalog(plain))
	outcome := func(user, password string) string {
		conn, err := pgconn.Connect(t.Context(), server.DSNOf(user, password)+"?sslmode=disable")
		if err != nil {
			return codeOf(err)
		}
		defer func() { _ = conn.Close(t.Context()) }()
		a := ask(t, conn, "TABLE s.t")
		return fmt.Sprint(a.Rows, a.Code())
	}
	for _, c := range [][3]string{
		{"ana", "ana-pw", "[[1]]"}, {"bo", "bo-pw", "[]" + denied}, {"root", "pw", "[[1]]"},
		{"ana", "", "28P01"}, {"bo", "ana-pw", "28P01"}, {"eve", "pw", "28P01"}, {"root", "directory-pw", "28P01"}, {"ana ", "ana-pw", "28P01"}, {"*", "ana-pw", "28P01"},
	} {
		if got := outcome(c[0], c[1]); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
	// With a ca, ldap:// uses StartTLS on loopback too. Without one, nobody vouches for the certificate.
	for _, c := range [][2]string{{secure + ", ca: " + authority, "[[1]]"}, {plain + ", ca: " + authority, "[[1]]"}, {secure, "57P03"}} {
		if refusal := server.Reload(catalog(c[0])); refusal != "" {
			t.Fatal(refusal)
		}
		if got := outcome("ana", "ana-pw"); got != c[1] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}
