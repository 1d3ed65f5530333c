package access

import (
	"slices"
	"strings"

	"github.com/go-ldap/ldap/v3"

	"github.com/pgweave/pgweave/catalog"
)

// GroupName spells a group's cn or DN as a Login has it.
func GroupName(name string) string {
	if dn, err := ldap.ParseDN(name); err == nil {
		name = dn.String()
	}
	return strings.ToLower(name)
}

func rolesOfGroups(directory *catalog.LDAP, groups []string) (roles []string) {
	for group, given := range directory.Groups {
		if slices.Contains(groups, GroupName(group)) {
			roles = append(roles, given...)
		}
	}
	return roles
}
