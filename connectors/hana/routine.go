package hana

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
)

var _ connectors.RoutineFinder = (*conn)(nil)

// Each query of parameters gives a name, a type, a length, a scale and whether there is a default.
const (
	kindQuery = `SELECT VIEW_TYPE FROM SYS.VIEWS WHERE SCHEMA_NAME = {schema} AND VIEW_NAME = {names}
UNION ALL SELECT FUNCTION_USAGE_TYPE FROM SYS.FUNCTIONS WHERE SCHEMA_NAME = {schema} AND FUNCTION_NAME = {names}`

	parameterFields         = "SELECT PARAMETER_NAME, DATA_TYPE_NAME, LENGTH, SCALE, HAS_DEFAULT_VALUE"
	viewParametersQuery     = parameterFields + " FROM SYS.VIEW_PARAMETERS WHERE SCHEMA_NAME = {schema} AND VIEW_NAME = {names} ORDER BY POSITION"
	functionParametersQuery = parameterFields + ` FROM SYS.FUNCTION_PARAMETERS
WHERE SCHEMA_NAME = {schema} AND FUNCTION_NAME = {names} AND PARAMETER_TYPE = 'IN' ORDER BY POSITION`
	// Input parameters have neither types nor positions here, so those that need a value come first, by name. $$client$$ is left
	// out, since by it a user could read another SAP client's rows.
	placeholdersQuery = `SELECT PARAMETER_NAME, 'NVARCHAR', 0, 0, CASE WHEN IS_MANDATORY = 'TRUE' AND COALESCE(DEFAULT_VALUE, '') = '' THEN 'FALSE' ELSE 'TRUE' END
FROM SYS.CS_VIEW_PARAMETERS WHERE SCHEMA_NAME = {schema} AND OBJECT_NAME = {names} AND LOWER(PARAMETER_NAME) <> '$$client$$' ORDER BY 5, 1`
)

// placeholderType is the Native of a calculation view's input parameter.
const placeholderType = "PLACEHOLDER"

const routineLimits = "HANA takes it in FROM, without WITH ORDINALITY, and with constant arguments that its types can hold. " +
	"An input parameter of a calculation view cannot be NULL, or have a quote, a backslash or $$."

// Routines describes a table function, a SQL view with parameters or a calculation view.
func (c *conn) Routines(ctx context.Context, spelt, name string) ([]connectors.Routine, error) {
	schema, err := names.SplitSchema(spelt)
	if err != nil {
		return nil, err
	}
	object := &connectors.Table{Remote: []string{schema[0], name}}
	if synonyms, err := c.synonyms(ctx, schema[0], []string{name}); err != nil {
		return nil, err
	} else if len(synonyms) == 1 && !synonyms[0].isForeign {
		object.Remote = []string{synonyms[0].schema, synonyms[0].object}
	}
	kinds, err := c.Ask(ctx, c.About(kindQuery, object))
	if err != nil || len(kinds) == 0 {
		return nil, err
	}
	kind := kinds[0][0]
	query, ok := map[string]string{"TABLE": functionParametersQuery, "ROW": viewParametersQuery, "CALC": placeholdersQuery}[kind]
	if !ok {
		return nil, connectors.Errorf(connectors.FeatureNotSupported, "%s is of the kind %s, and only table functions, SQL views and calculation views can be called", name, kind)
	}
	r := connectors.Routine{Kind: connectors.Function, Limits: routineLimits}
	r.Table = &connectors.Table{Remote: []string{schema[0], name}, Derived: kind != "TABLE"}
	if err := c.addParameters(ctx, &r, c.About(query, object), kind == "CALC"); err != nil {
		return nil, err
	}
	r.Table.Columns, err = c.resultOf(ctx, &r, object)
	if err != nil {
		return nil, err
	}
	return []connectors.Routine{r}, nil
}

func (c *conn) addParameters(ctx context.Context, r *connectors.Routine, query string, arePlaceholders bool) error {
	records, err := c.Ask(ctx, query)
	for _, record := range records {
		p, _ := columnOf(record[1], record.Int(2), record.Int(3), record[3] != "")
		if _, ok := typeName(p.Type); !ok {
			return connectors.Errorf(connectors.FeatureNotSupported, "parameter %s is of type %s, which no query can give", record[0], record[1])
		}
		if p.Remote, p.Name = record[0], record[0]; arePlaceholders {
			p.Name, p.Native = strings.Trim(p.Name, "$"), placeholderType
		}
		if r.Parameters = append(r.Parameters, p); record[4] == "TRUE" {
			r.Defaults++
		} else {
			r.Defaults = 0 // as in PostgreSQL, only the last can be left out
		}
	}
	return err
}

// resultOf gives the columns of a routine's rows.
func (c *conn) resultOf(ctx context.Context, r *connectors.Routine, object *connectors.Table) ([]connectors.Column, error) {
	if !r.Table.Derived {
		nulls := sqlkit.JoinEach(r.Parameters, func(connectors.Column) string { return "NULL" }, ", ")
		return c.DescribeTable(ctx, "SELECT * FROM "+connectors.QuoteTable(r.Table)+"("+nulls+")")
	}
	views, err := c.ownTables(ctx, object.Remote[0], object.Remote[1:])
	switch {
	case err != nil:
		return nil, err
	case len(views) == 0 || len(views[0].Columns) == 0:
		return nil, connectors.Errorf(connectors.FeatureNotSupported, "%s has no column that the login can read", object.Remote[1])
	case views[0].Withheld != "":
		return nil, connectors.Errorf(connectors.FeatureNotSupported, "%s cannot be read: %s", object.Remote[1], views[0].Withheld)
	}
	return views[0].Columns, nil
}

// callRoutine takes only constants, as the server does.
func callRoutine(r *connectors.Routine, args []operand) (string, bool) {
	var list []string
	for i, arg := range args {
		switch p := r.Parameters[i]; {
		case arg.SQL == "":
		case arg.Const == nil:
			return "", false
		case p.Native != placeholderType:
			list = append(list, connectors.QuoteName(p.Remote)+" => "+arg.SQL)
		case arg.IsNull() || !isInert(arg.Const.Str()):
			return "", false
		default:
			list = append(list, placeholder(p.Name, arg.Const.Str()))
		}
	}
	if list == nil && r.Table.Derived && !slices.ContainsFunc(r.Parameters, func(p connectors.Column) bool { return p.Native != placeholderType }) {
		return connectors.QuoteTable(r.Table), true
	}
	return connectors.QuoteTable(r.Table) + argumentList(list), true
}

// isInert reports whether a value stays text in a calculation view. The server pastes it into the view's expressions and parses
// those, so that a' OR '1' = '1 would undo a filter there.
func isInert(value string) bool {
	return !strings.ContainsAny(value, `'"\`) && !strings.Contains(value, "$$")
}

func placeholder(name, value string) string {
	return "PLACEHOLDER." + connectors.QuoteName("$$"+strings.Trim(name, "$")+"$$") + " => " + connectors.QuoteText(value)
}

func argumentList(items []string) string { return " (" + strings.Join(items, ", ") + ")" }

// Arguments gives a calculation view its input parameters. The server converts each text to its parameter's type.
func (s *source) Arguments(parameters map[string]string) (string, error) {
	return eachParameter(parameters, placeholder), nil
}

// NamedArguments gives a SQL view its parameters.
func (s *source) NamedArguments(parameters map[string]string) string {
	return eachParameter(parameters, func(name, value string) string {
		return connectors.QuoteName(names.Unquote(name)) + " => " + quoteText(value)
	})
}

func eachParameter(parameters map[string]string, write func(name, value string) string) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		items = append(items, write(name, parameters[name]))
	}
	return argumentList(items)
}
