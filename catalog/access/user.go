// Package access says what a user may see and do, by the catalog's roles. It enforces nothing: the binder and the session ask it.
package access

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/sqlerr"
)

// A User is a name with its roles under one catalog. It never changes.
type User struct {
	Name string

	catalog  *catalog.Catalog
	isAdmin  bool
	hasRules bool
	// held has the roles that the user was given, and roles also those that they inherit.
	held       []*role
	roles      []role
	attributes map[string]string
}

type role struct {
	name string
	*catalog.Role
	parents []*role
	// selects and writes have the inherited grants too.
	selects, writes []catalog.Pattern
}

// Identity is equal for two users of one catalog only if they have the same name, roles and attributes.
func (u *User) Identity() string {
	return fmt.Sprintf("%q %t %q %q", u.Name, u.isAdmin, u.HeldRoles(), u.attributes)
}

// Nobody has a name and no grant.
func Nobody(c *catalog.Catalog, name string) *User { return &User{Name: name, catalog: c} }

// Named gives one of the catalog's users, or nil.
func Named(c *catalog.Catalog, name string) *User {
	if c.Users[name] == nil {
		return nil
	}
	return newUser(c, name, nil)
}

func newUser(c *catalog.Catalog, name string, roles []string) *User {
	u := &User{Name: name, catalog: c}
	if entry := c.Users[name]; entry != nil {
		roles, u.attributes = append(roles, entry.Roles...), entry.Attributes
	}
	all := c.WithInherited(roles...)
	u.roles = make([]role, len(all))
	named := func(names []string) (found []*role) {
		for i, name := range all {
			if slices.Contains(names, name) {
				found = append(found, &u.roles[i])
			}
		}
		return found
	}
	for i, name := range all {
		r := role{name: name, Role: c.Roles[name], parents: named(c.Roles[name].Inherits)}
		for _, inherited := range c.WithInherited(name) {
			r.selects, r.writes = append(r.selects, c.Roles[inherited].Select...), append(r.writes, c.Roles[inherited].Write...)
		}
		u.roles[i], u.isAdmin, u.hasRules = r, u.isAdmin || r.Admin, u.hasRules || r.HasRules()
	}
	u.held = named(roles)
	return u
}

// IsAdmin holds too for a nil User, which stands for the server itself.
func (u *User) IsAdmin() bool { return u == nil || u.isAdmin }

// HeldRoles lists in order the roles that the user was given.
func (u *User) HeldRoles() []string {
	names := make([]string, len(u.held))
	for i, r := range u.held {
		names[i] = r.name
	}
	return names
}

// HasRules reports whether one of the user's roles has a row filter, a mask or a hidden column.
func (u *User) HasRules() bool { return !u.IsAdmin() && u.hasRules }

// HidesColumns reports whether one of the user's roles has `hide`.
func (u *User) HidesColumns() bool {
	return !u.IsAdmin() && slices.ContainsFunc(u.roles, func(r role) bool { return len(r.Hide) > 0 })
}

// Roles lists the user's roles in order, with those that they inherit.
func (u *User) Roles() []string {
	names := make([]string, len(u.roles))
	for i, r := range u.roles {
		names[i] = r.name
	}
	return names
}

// Attribute is what pgweave.attribute gives.
func (u *User) Attribute(name string) (string, error) {
	value, ok := u.attributes[name]
	if !ok {
		return "", sqlerr.New(sqlerr.UndefinedObject, `user "%s" has no attribute "%s"`, u.Name, name)
	}
	return value, nil
}

// impersonate gives the user that SET SESSION AUTHORIZATION makes of this one. Only an admin learns which users exist.
func (u *User) impersonate(name string) (*User, error) {
	var allowed []string
	for _, r := range u.roles {
		allowed = append(allowed, r.Impersonate...)
	}
	switch other := Named(u.catalog, name); {
	case name == u.Name:
		return u, nil
	case u.isAdmin && other == nil:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `role "%s" does not exist`, name)
	case u.isAdmin, other != nil && allowed != nil && !slices.ContainsFunc(other.held, func(r *role) bool { return !slices.Contains(allowed, r.name) }):
		return other, nil
	}
	return nil, sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set session authorization "%s"`, name)
}

// A Quota bounds what all holders of a role use together, or with no Role all clients. Zero is no bound.
type Quota struct {
	Role                        string
	Connections, RunningQueries int
}

// Quotas lists those that the user counts towards.
func (u *User) Quotas() []Quota {
	quotas := []Quota{{Connections: u.catalog.Limits.Connections, RunningQueries: u.catalog.Limits.RunningQueries}}
	for _, r := range u.roles {
		quotas = append(quotas, Quota{Role: r.name, Connections: r.Limits.Connections, RunningQueries: r.Limits.RunningQueries})
	}
	return quotas
}

// Timeouts are the longest that a user's session may take over each thing.
type Timeouts struct{ Statement, Queue, Idle, IdleInTransaction time.Duration }

// Timeouts gives for each the longest that a role sets, or else the server's.
func (u *User) Timeouts() Timeouts {
	var statement, idle, inTransaction catalog.Duration
	for _, r := range u.roles {
		statement, idle = max(statement, r.Limits.StatementTimeout), max(idle, r.Limits.IdleTimeout)
		inTransaction = max(inTransaction, r.Limits.IdleInTransactionTimeout)
	}
	limits := u.catalog.Limits
	return Timeouts{
		Statement: time.Duration(cmp.Or(statement, limits.StatementTimeout)), Queue: time.Duration(limits.QueueTimeout),
		Idle: time.Duration(cmp.Or(idle, limits.IdleTimeout)), IdleInTransaction: time.Duration(cmp.Or(inTransaction, limits.IdleInTransactionTimeout)),
	}
}
