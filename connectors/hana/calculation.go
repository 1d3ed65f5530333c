package hana

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
)

var _ connectors.TableDescriber = (*conn)(nil)

// A calculation view groups by only the columns that a statement uses. So do the analytic and attribute views that came before it,
// and any SQL view, synonym, table function or subquery over one, since the server prunes their columns. A virtual table may stand
// for one on another server, which the catalog does not tell.

// fixRows gives such a relation the rows of SELECT * in every statement. It is read under a window that is partitioned by
// every column, and whose result is tested. Conditions can still pass through that window.
func fixRows(item string, columns []connectors.Column) string {
	keys := sqlkit.JoinEach(columns, func(c connectors.Column) string {
		name := connectors.QuoteName(c.Remote)
		if c.Form.OnlySent {
			return "CASE WHEN " + name + " IS NULL THEN 0 END" // the server cannot group by a LOB
		}
		return name
	}, ", ")
	return `(SELECT * FROM (SELECT v.*, COUNT(*) OVER (PARTITION BY ` + keys + `) AS "pgweave_peers" FROM ` + item + ` AS v) AS w WHERE "pgweave_peers" > 0)`
}

func regroups(columns []connectors.Column) bool { return len(columns) > 0 && columns[0].Regroups }

func setRegroups(columns []connectors.Column, to bool) {
	for i := range columns {
		columns[i].Regroups = to
	}
}

const (
	seesAllQuery = "SELECT 1 FROM SYS.EFFECTIVE_PRIVILEGES WHERE USER_NAME = CURRENT_USER AND PRIVILEGE IN ('CATALOG READ', 'DATA ADMIN')"

	virtualTables = "SYS.TABLES AS v WHERE v.TABLE_TYPE = 'VIRTUAL'"
	// The catalog does not tell what these read.
	unknownRelations = ` UNION ALL SELECT TABLE_NAME FROM ` + virtualTables + ` AND TABLE_NAME IN ({names})
UNION ALL SELECT SYNONYM_NAME FROM SYS.SYNONYMS AS s WHERE SYNONYM_NAME IN ({names}) AND (COALESCE(OBJECT_TYPE, '') <> 'TABLE'
OR EXISTS (SELECT 1 FROM ` + virtualTables + ` AND v.SCHEMA_NAME = s.OBJECT_SCHEMA AND v.TABLE_NAME = s.OBJECT_NAME))`
	// The dependencies include the indirect ones. A view that is not listed is in another database.
	overModelsQuery = `SELECT VIEW_NAME FROM SYS.VIEWS WHERE VIEW_NAME IN ({names}) AND VIEW_TYPE <> 'ROW'
UNION ALL SELECT d.DEPENDENT_OBJECT_NAME FROM SYS.OBJECT_DEPENDENCIES AS d
LEFT JOIN SYS.VIEWS AS b ON b.SCHEMA_NAME = d.BASE_SCHEMA_NAME AND b.VIEW_NAME = d.BASE_OBJECT_NAME
WHERE d.DEPENDENT_OBJECT_NAME IN ({names}) AND (d.BASE_OBJECT_TYPE = 'VIEW' AND COALESCE(b.VIEW_TYPE, '') <> 'ROW'
OR EXISTS (SELECT 1 FROM ` + virtualTables + ` AND v.SCHEMA_NAME = d.BASE_SCHEMA_NAME AND v.TABLE_NAME = d.BASE_OBJECT_NAME))` + unknownRelations
	overAnythingQuery = `SELECT VIEW_NAME FROM SYS.VIEWS WHERE VIEW_NAME IN ({names})
UNION ALL SELECT FUNCTION_NAME FROM SYS.FUNCTIONS WHERE FUNCTION_NAME IN ({names})` + unknownRelations
)

// regrouping gives those of some names that, in some schema, may stand for a calculation view or read one. A login that is shown
// only a part of the dependencies cannot rule that out for any view or function.
func (c *conn) regrouping(ctx context.Context, names []string) (map[string]bool, error) {
	if len(names) == 0 {
		return nil, nil
	}
	seesAll, err := c.AskOptional(ctx, "the login's privileges", seesAllQuery)
	if err != nil {
		return nil, err
	}
	query, found := overAnythingQuery, map[string]bool{}
	if len(seesAll) > 0 {
		query = overModelsQuery
	}
	for some := range slices.Chunk(names, namesAtOnce) {
		records, err := c.Ask(ctx, c.Fill(query, []string{""}, some...))
		if err != nil {
			return nil, err
		}
		for _, r := range records {
			found[r[0]] = true
		}
	}
	return found, nil
}

// clearPlainViews takes Regroups from the views that are known to read no calculation view.
func (c *conn) clearPlainViews(ctx context.Context, tables []connectors.Table) error {
	var views []string
	for _, t := range tables {
		if regroups(t.Columns) {
			views = append(views, t.Remote[1])
		}
	}
	found, err := c.regrouping(ctx, views)
	for _, t := range tables {
		if !found[t.Remote[1]] {
			setRegroups(t.Columns, false)
		}
	}
	return err
}

// token matches a string, a comment or a name.
var token = regexp.MustCompile(`(?s)'[^']*'|--[^\n]*|/\*.*?\*/|(?:"[^"]*")+|[\pL_#][\pL\pN_#$]*`)

// DescribeTable has the columns regroup if any word of the query may name what reads a calculation view.
func (c *conn) DescribeTable(ctx context.Context, sql string) ([]connectors.Column, error) {
	columns, err := c.Describe(ctx, sql)
	if err != nil {
		return nil, err
	}
	var words []string
	for _, word := range token.FindAllString(sql, -1) {
		if !strings.ContainsAny(word[:1], "'-/") {
			words = append(words, names.Unquote(word))
		}
	}
	slices.Sort(words)
	words = slices.Compact(words)
	if views, err := c.lackingClient(ctx, words); err != nil {
		return nil, err
	} else if len(views) > 0 {
		return nil, connectors.Errorf(connectors.FeatureNotSupported, "%s cannot be read: %s", views[0][1], noClient)
	}
	found, err := c.regrouping(ctx, words)
	setRegroups(columns, len(found) > 0)
	return columns, err
}
