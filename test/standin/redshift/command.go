package redshift

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	vs "github.com/pgweave/pgweave/test/standin/internal/vendorsql"
)

// defaults name the settings that exist.
var defaults = map[string]string{
	"application_name": "", "client_encoding": "UTF8", "datestyle": "ISO, MDY", "enable_case_sensitive_identifier": "off",
	"enable_result_cache_for_session": "on", "extra_float_digits": "0", "query_group": "default", "search_path": "$user, public",
	"server_version": version, "statement_timeout": "0", "timezone": "UTC",
}

func setting(s *vs.Session, name string) string {
	name = strings.ToLower(name)
	if value, ok := s.Settings[name]; ok {
		return value
	}
	value, ok := defaults[name]
	if !ok {
		vs.Reject(vs.UnknownType, "unrecognized configuration parameter %q", name)
	}
	return value
}

func (c *conn) postgres(ctx context.Context, sql string) {
	_, err := c.session.Postgres(ctx, sql)
	check(err)
}

func (c *conn) set(ctx context.Context, name, value string) {
	name = strings.ToLower(name)
	setting(c.session, name)
	switch name {
	case "extra_float_digits":
		if n, err := strconv.Atoi(value); err != nil || n > 2 {
			vs.Reject("22023", "%s is outside the valid range for parameter %q (-15 .. 2)", value, name)
		}
		fallthrough
	case "timezone", "statement_timeout":
		c.postgres(ctx, "SET "+name+" = "+vs.Quote(value))
	case "search_path":
		first, _, _ := strings.Cut(strings.TrimPrefix(value, "$user,"), ",")
		c.session.Schema = strings.TrimSpace(first)
	}
	c.session.Settings[name] = value
}

// shown gives the column of SHOW, or nil.
func (c *conn) shown(st *vs.Statement) []vs.Column {
	if len(st.Tokens) != 2 || !strings.EqualFold(st.Tokens[0].Text, "SHOW") {
		return nil
	}
	return []vs.Column{{Name: st.Tokens[1].Text, Type: c.varchar(256)}}
}

// run gives the statement's tag. As in PostgreSQL 8, that of SELECT has no count.
func (c *conn) run(ctx context.Context, st *vs.Statement, params map[string]vs.Value, to vs.Receiver) string {
	switch st.Verb {
	case "":
		return c.command(ctx, st, to)
	case "SELECT":
		// The server may put a repeated subquery in a temporary table of its own.
		if c.isReadOnly && st.GroupBys > 1 {
			vs.Reject("25006", "transaction is read-only")
		}
		c.showRejections(ctx)
	case "CREATE INDEX":
		vs.Reject(vs.Unsupported, "SQL command CREATE INDEX is not supported on Redshift tables")
	}
	c.isFresh = false
	count, err := c.session.Run(ctx, st, params, to)
	check(err)
	switch st.Verb {
	case "INSERT":
		return fmt.Sprint("INSERT 0 ", count)
	case "UPDATE", "DELETE": // No document promises a count for MERGE.
		return fmt.Sprint(st.Verb, " ", count)
	case "TRUNCATE":
		if c.session.Status() == 'T' {
			c.postgres(ctx, "COMMIT AND CHAIN")
		}
		return "TRUNCATE TABLE and COMMIT TRANSACTION"
	}
	return st.Verb
}

func (c *conn) command(ctx context.Context, st *vs.Statement, to vs.Receiver) string {
	text := st.Words()
	verb, _, _ := strings.Cut(text, " ")
	switch {
	case verb == "SAVEPOINT", verb == "RELEASE", strings.HasPrefix(text, "ROLLBACK TO"):
		vs.Reject(vs.Unsupported, "SQL command %q not supported", text)
	case verb == "BEGIN", verb == "START":
		// The level is the database's, whichever is asked for.
		level := "REPEATABLE READ"
		if c.isolation == serializable {
			level = serializable
		}
		c.postgres(ctx, "BEGIN ISOLATION LEVEL "+level)
		c.isFresh, c.isReadOnly = true, strings.Contains(text, "READ ONLY")
		if c.isReadOnly {
			c.postgres(ctx, "SET TRANSACTION READ ONLY")
		}
	case verb == "COMMIT", verb == "END", verb == "ROLLBACK", verb == "ABORT":
		if c.session.Status() == 'E' {
			verb = "ROLLBACK"
		}
		c.isFresh, c.isReadOnly = false, false
		c.postgres(ctx, verb)
	case verb == "LOCK" && len(st.Tokens)%4 == 0:
		var tables [][]string
		for name := range slices.Chunk(st.Tokens, 4) { // LOCK or a comma, and then schema.table
			tables = append(tables, []string{name[1].Text, name[3].Text})
		}
		c.session.LockOutReaders(ctx, tables, c.isFresh)
		c.isFresh = false
	case verb == "COPY":
		c.isFresh = false
		c.copy(ctx, st)
	case verb == "UNLOAD":
		c.unload(ctx, st.Tokens)
	case verb == "ANALYZE":
		c.postgres(ctx, verb)
	case c.shown(st) != nil:
		value := setting(c.session, st.Tokens[1].Text)
		to.Columns(c.shown(st))
		check(to.Row([][]byte{[]byte(value)}))
	case strings.HasPrefix(text, "SET TIME ZONE ") && len(st.Tokens) == 4:
		c.set(ctx, "timezone", st.Tokens[3].Text)
	case verb == "SET" && len(st.Tokens) > 3 && slices.Contains([]string{"TO", "="}, strings.ToUpper(st.Tokens[2].Text)):
		var value strings.Builder
		for _, t := range st.Tokens[3:] {
			if t.Kind == vs.Word {
				t.Text = lowerASCII(t.Text)
			}
			value.WriteString(t.Text)
		}
		c.set(ctx, st.Tokens[1].Text, value.String())
	default:
		vs.Reject(vs.Syntax, "syntax error at or near %q", st.Tokens[0].Text)
	}
	return verb
}
