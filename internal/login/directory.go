package login

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/go-ldap/ldap/v3"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/internal/access"
)

const directoryTimeout = 10 * time.Second

// A directory checks a password by binding as its user, who then reads their own groups. pgweave has no login there.
type directory struct {
	*catalog.LDAP
	address   string
	isLDAPS   bool
	tls       *tls.Config
	groupBase string
}

func newDirectory(config *catalog.LDAP) (*directory, error) {
	u, err := url.Parse(config.URL)
	if err != nil {
		return nil, err
	}
	d := &directory{LDAP: config, isLDAPS: u.Scheme == "ldaps", tls: &tls.Config{ServerName: u.Hostname(), MinVersion: tls.VersionTLS12}}
	d.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[bool]string{true: ldap.DefaultLdapsPort, false: ldap.DefaultLdapPort}[d.isLDAPS]))
	dn, err := ldap.ParseDN(d.entryOf("user"))
	if err != nil {
		return nil, fmt.Errorf("user_dn is not a DN such as uid={user},ou=people,dc=example,dc=com: %w", err)
	}
	dn.RDNs = slices.DeleteFunc(dn.RDNs, func(r *ldap.RelativeDN) bool { return !strings.EqualFold(r.Attributes[0].Type, "dc") })
	if d.groupBase = cmp.Or(config.GroupBase, dn.String()); config.CA == "" {
		return d, nil
	}
	authorities, err := os.ReadFile(config.CA)
	if d.tls.RootCAs = x509.NewCertPool(); err == nil && !d.tls.RootCAs.AppendCertsFromPEM(authorities) {
		err = fmt.Errorf("%s has no certificate in PEM", config.CA)
	}
	return d, err
}

func (d *directory) entryOf(name string) string {
	return strings.ReplaceAll(d.UserDN, "{user}", ldap.EscapeDN(name))
}

// check fails only where the directory gives no answer.
func (d *directory) check(ctx context.Context, name, password string) (groups []string, proved bool, err error) {
	// A bind without a password is an anonymous one, and succeeds. Directories overlook stray blanks in a name.
	if password == "" || name != strings.Join(strings.Fields(name), " ") || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return nil, false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, directoryTimeout)
	defer cancel()
	conn, err := d.connect(ctx)
	if err != nil {
		return nil, false, err
	}
	defer func() { _ = conn.Close() }()
	err = conn.Bind(d.entryOf(name), password)
	if ldap.IsErrorAnyOf(err, ldap.LDAPResultInvalidCredentials, ldap.LDAPResultNoSuchObject, ldap.LDAPResultInvalidDNSyntax,
		ldap.LDAPResultInappropriateAuthentication, ldap.LDAPResultUnwillingToPerform, ldap.LDAPResultConstraintViolation) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	groups, err = d.groupsOf(conn, name)
	return groups, err == nil, err
}

// connect gives a connection that is encrypted or on loopback, and that ends with ctx.
func (d *directory) connect(ctx context.Context) (*ldap.Conn, error) {
	socket, err := (&net.Dialer{}).DialContext(ctx, "tcp", d.address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	conn := ldap.NewConn(socket, false)
	if d.isLDAPS {
		conn = ldap.NewConn(tls.Client(socket, d.tls), true)
	}
	conn.Start()
	if peer, _ := netip.ParseAddrPort(socket.RemoteAddr().String()); !d.isLDAPS && (d.CA != "" || !peer.Addr().Unmap().IsLoopback()) {
		if err := conn.StartTLS(d.tls); err != nil {
			_ = conn.Close()
			return nil, err
		}
	}
	return conn, nil
}

func (d *directory) groupsOf(conn *ldap.Conn, name string) (groups []string, err error) {
	if len(d.Groups) == 0 {
		return nil, nil
	}
	filter := fmt.Sprintf("(|(member=%[1]s)(uniqueMember=%[1]s)(memberUid=%[2]s))", ldap.EscapeFilter(d.entryOf(name)), ldap.EscapeFilter(name))
	found, err := conn.Search(&ldap.SearchRequest{BaseDN: d.groupBase, Scope: ldap.ScopeWholeSubtree, Filter: filter, Attributes: []string{"cn"}})
	if err != nil {
		return nil, fmt.Errorf("searching %q for groups: %w", d.groupBase, err)
	}
	for _, group := range found.Entries {
		groups = append(groups, access.GroupName(group.DN))
		for _, cn := range group.GetEqualFoldAttributeValues("cn") {
			// Else a group could be named after another's DN.
			if !strings.Contains(cn, "=") {
				groups = append(groups, access.GroupName(cn))
			}
		}
	}
	return groups, nil
}
