// Package login checks who a client is, against the catalog's users and its directory.
// A user who does not exist fails just as a wrong password does.
package login

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/netip"
	"strings"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/internal/access"
	"github.com/pgweave/pgweave/internal/sqlerr"
	"github.com/pgweave/pgweave/wire"
)

// Options is what outlasts a catalog.
type Options struct {
	// Key makes the salts of plain passwords and of unknown users, which must not change from one attempt to the next.
	Key      []byte
	Throttle *Throttle
	Log      *slog.Logger
}

// A Checker lets clients in under one catalog.
type Checker struct {
	Options
	catalog   *catalog.Catalog
	verifiers map[string]wire.Verifier
	// Each of these is nil where the catalog has none.
	directory   *directory
	certificate *certificate
}

// New reads the files that the catalog names. It fails with catalog.Mistakes.
func New(c *catalog.Catalog, o Options) (*Checker, error) {
	checker := &Checker{Options: o, catalog: c, verifiers: map[string]wire.Verifier{}}
	var mistakes catalog.Mistakes
	var err error
	for name, user := range c.Users {
		if password := string(user.Password); strings.HasPrefix(password, verifierPrefix) {
			if checker.verifiers[name], err = parseVerifier(password); err != nil {
				mistakes.Add(user.Place.Of("password"), "user %q: %v", name, err)
			}
		} else if password != "" {
			checker.verifiers[name] = derive(password, checker.salt(name), iterations)
		}
	}
	if c.Auth != nil {
		if checker.directory, err = newDirectory(c.Auth.LDAP); err != nil {
			mistakes.Add(c.Auth.LDAP.Place, "auth.ldap: %v", err)
		}
	}
	if c.TLS != nil && c.TLS.Cert != "" {
		if checker.certificate, err = loadCertificate(c.TLS, o.Log); err != nil {
			mistakes.Add(c.TLS.Place, "tls: %v", err)
		}
	}
	return checker, mistakes.Err()
}

func (c *Checker) salt(name string) []byte { return sign(c.Key, name)[:saltBytes] }

// Certificate is the server's as its files now are, or nil.
func (c *Checker) Certificate() *tls.Certificate {
	if c.certificate == nil {
		return nil
	}
	return c.certificate.current()
}

// An Attempt is a client that says who it is.
type Attempt struct {
	Name      string
	Client    netip.Addr
	Encrypted bool
	Challenge wire.Challenge
}

// Typed is the Challenge of a client that has given its password already.
type Typed string

// SCRAM checks the password against a verifier.
func (t Typed) SCRAM(v wire.Verifier) (bool, error) { return verifies(v, string(t)), nil }

// Password gives the password.
func (t Typed) Password() (string, error) { return string(t), nil }

// Check lets a client in or says why not. An error of the Challenge is passed on as it is.
func (c *Checker) Check(ctx context.Context, a Attempt) (access.Login, error) {
	verifier, hasPassword := c.verifiers[a.Name]
	usesDirectory := !hasPassword && c.directory != nil
	switch isNear := a.Client.IsLoopback(); {
	case c.catalog.IsOpen() && isNear:
		return access.Login{Name: a.Name, Method: access.Open}, nil
	case c.catalog.IsOpen():
		return access.Login{}, sqlerr.New(sqlerr.InvalidAuthorization, "a catalog without users is only served on loopback")
	case !isNear && !a.Encrypted && (c.catalog.RequiresTLS() || usesDirectory):
		return access.Login{}, sqlerr.New(sqlerr.InvalidAuthorization, "a connection from %s must use TLS", a.Client).WithHint("Set sslmode to require or verify-full.")
	}
	login := access.Login{Name: a.Name, Method: access.Password}
	var proved bool
	var err error
	if usesDirectory {
		login.Method = access.LDAP
		login.Groups, proved, err = c.askDirectory(ctx, a)
	} else {
		if !hasPassword {
			verifier = wire.Verifier{Iterations: iterations, Salt: c.salt(a.Name)} // no proof gives an empty key
		}
		proved, err = a.Challenge.SCRAM(verifier)
	}
	if err == nil {
		err = c.Throttle.settle(ctx, a, proved)
	}
	if err == nil && !proved {
		err = sqlerr.New(sqlerr.InvalidPassword, `password authentication failed for user "%s"`, a.Name)
	}
	return login, err
}

func (c *Checker) askDirectory(ctx context.Context, a Attempt) (groups []string, proved bool, err error) {
	password, err := a.Challenge.Password()
	if err != nil {
		return nil, false, err
	}
	if groups, proved, err = c.directory.check(ctx, a.Name, password); err != nil {
		c.Log.Error("cannot ask the directory", "error", err)
		return nil, false, sqlerr.New(sqlerr.CannotConnectNow, "the directory of users cannot be asked now").WithHint("The server's log says why.")
	}
	return groups, proved, nil
}
