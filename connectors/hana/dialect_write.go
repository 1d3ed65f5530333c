package hana

import (
	"fmt"
	"strings"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit"
	"github.com/pgweave/pgweave/connectors/sqlkit/dml"
)

func writes() *connectors.Writes {
	return &connectors.Writes{
		Statement: dml.Style{Assign: assign, Change: change, OneRow: true, NoDefault: true}.Statement, Stage: dml.Staged(temporary),
		Identify: identify, CheckValue: checkValue, NoAlias: true, CancelAborts: true,
	}
}

// identify locks the rows that are read. It cannot where fixRows puts the table into a subquery.
func identify(table *connectors.Table) (*connectors.Table, []int, bool) {
	if regroups(table.Columns) {
		return nil, nil, false
	}
	locked, key, ok := dml.ByKey(table)
	locked.RowLock = "FOR UPDATE"
	return locked, key, ok
}

// change joins only where no row has two matches, since SAP does not say what its MERGE then does.
func change(s *dml.Statement) string {
	switch {
	case s.Verb == "DELETE":
		return "DELETE FROM " + s.Name + s.Matching()
	case s.Verb == "UPDATE" && s.Source == "":
		return "UPDATE " + s.Name + s.Set(s.Actions[0]) + s.Matching()
	case !s.Finished && !s.MatchesOnce, s.On == "":
		return ""
	}
	clauses := " ON " + s.On
	if s.Verb == "UPDATE" {
		clauses += " WHEN MATCHED THEN UPDATE" + s.Set(s.Actions[0])
	} else if update, insert, ok := s.Upsert(); ok && !s.HasConditions() {
		clauses += s.When(update) + s.When(insert)
	} else {
		return ""
	}
	if !s.Finished && s.HasSubquery {
		return ""
	}
	return "MERGE INTO " + s.Name + " USING " + s.Source + clauses
}

// isPlainlyStored reports whether a column stores any value that fits it unchanged. A floating DECIMAL does not, since
// it loses the value's scale.
func isPlainlyStored(c *connectors.Column) bool {
	return (c.Read == "" || mayBeEmpty(*c)) && !strings.HasPrefix(c.Native, "ST_") && c.Native != "BINARY" && c.Type != connectors.Numeric.Type()
}

func holdsOnlyBytes(c *connectors.Column) bool { return c.Native == "VARCHAR" || c.Native == "CLOB" }

func assign(v operand, c *connectors.Column) (string, bool) {
	if dml.IsCopy(v, c) && v.Column.Read == c.Read {
		return v.Stored, true
	}
	room, isBounded := c.Type.Length()
	if length, known := v.Type.Length(); isBounded && (!known || length > room) {
		// PostgreSQL drops the blanks that do not fit, where the server would fail. LEFT would drop too many from a text
		// with a character of two units, so that is left to fail. Only a text that is too long has its characters counted.
		characters := server{}.length(v.As(connectors.Fill(fmt.Sprintf("CASE WHEN LENGTH({0}) > %d THEN {0} ELSE '' END", room), v)))
		template := fmt.Sprintf("CASE WHEN LENGTH(RTRIM({0}, ' ')) <= %d AND LENGTH({0}) = {1} THEN LEFT({0}, %[1]d) ELSE {0} END", room)
		v.SQL = connectors.Fill(template, v, v.As(characters))
	}
	return v.SQL, isPlainlyStored(c) && !holdsOnlyBytes(c) && isComparable(v)
}

func checkValue(c *connectors.Column, v connectors.Value) error {
	switch room, isBounded := c.Type.Length(); {
	case !isPlainlyStored(c):
		return dml.Unwritable(c)
	case holdsOnlyBytes(c) && !sqlkit.IsASCII(v.Str()):
		return dml.Untranslatable(c)
	case !canStore(c.Type.OID, v), isBounded && sqlkit.UTF16Length(v.Str()) > room, c.Native == "TINYINT" && (v.Int() < 0 || v.Int() > 255):
		return dml.DoesNotFit(c)
	}
	return nil
}
