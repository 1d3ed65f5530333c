package hana

import (
	"cmp"
	"strings"

	hdb "github.com/SAP/go-hdb/driver"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit/textual"
)

// The forms of values. Other text compares by its UTF-16 units, blanks and case included.
var (
	// onlySent is that of a LOB or a geometry, and plainBytes that of a VARBINARY.
	onlySent   = connectors.Form{OnlySent: true}
	plainBytes = connectors.Form{PlainBytes: true}
	// wholeMicroseconds is that of a timestamp which is sure to lack HANA's seventh digit.
	wholeMicroseconds = connectors.Form{WholeMicroseconds: true}
)

const (
	maxPrecision = 38
	// maxLength is that of an NVARCHAR, in UTF-16 units, and of a VARBINARY.
	maxLength = 5000
)

var plainTypes = map[string]connectors.Column{
	"BOOLEAN": {Type: connectors.Bool.Type()}, "TINYINT": {Type: connectors.Int2.Type()}, "SMALLINT": {Type: connectors.Int2.Type()},
	"INTEGER": {Type: connectors.Int4.Type()}, "BIGINT": {Type: connectors.Int8.Type()}, "SMALLDECIMAL": {Type: connectors.Numeric.Type()},
	"REAL": {Type: connectors.Float4.Type()}, "DOUBLE": {Type: connectors.Float8.Type()},
	"DATE":       {Type: connectors.Date.Type(), Read: readFilledDate, FormerRead: "{0}"},
	"TIME":       {Type: connectors.Time.WithMod(0), Read: readFilledTime, FormerRead: "{0}"},
	"TIMESTAMP":  {Type: connectors.Timestamp.Type(), Read: readFilledDate, FormerRead: "{0}"},
	"SECONDDATE": {Type: connectors.Timestamp.WithMod(0), Read: readFilledDate, FormerRead: "{0}", Form: wholeMicroseconds},
	"VARBINARY":  {Type: connectors.Bytea.Type(), Form: plainBytes}, "BINARY": {Type: connectors.Bytea.Type(), Form: onlySent},
	"BLOB": {Type: connectors.Bytea.Type(), Form: onlySent},
	// A BINTEXT holds any document, and the server converts no LOB to another kind.
	"BINTEXT": {Type: connectors.Bytea.Type(), Form: onlySent},
}

// columnOf maps a type of the server's catalog, in which a floating DECIMAL has no scale. An array has no form that the driver reads.
func columnOf(native string, length, scale int, hasScale bool) (c connectors.Column, ok bool) {
	c, isPlain := plainTypes[native]
	c.Native = native
	switch native {
	case "DECIMAL":
		c.Type = connectors.Numeric.Type()
		if hasScale && length <= maxPrecision && scale >= 0 && scale <= length {
			c.Type = connectors.Decimal(length, scale)
		}
	case "NVARCHAR", "VARCHAR":
		c.Type = varchar(length)
	case "CHAR", "NCHAR", "ALPHANUM", "SHORTTEXT":
		// These pad or compare in ways of their own. As NVARCHAR, what is compared is what is read.
		c.Type, c.Read = varchar(length), "TO_NVARCHAR({0})"
	case "NCLOB", "CLOB", "TEXT", "ST_POINT", "ST_GEOMETRY":
		c.Type, c.Form = connectors.Text.Type(), onlySent
	default:
		if !isPlain {
			c.Type, c.Form, c.Read = connectors.Text.Type(), onlySent, "TO_NCLOB({0})"
		}
	}
	// To the server, the ALPHANUM values 7 and 007 are equal.
	if native == "ALPHANUM" || c.Type.OID == connectors.Text && !strings.HasSuffix(native, "CLOB") && !strings.HasSuffix(native, "TEXT") {
		textual.Retype(&c, connectors.OpaqueType("hana", strings.ToLower(native)))
	}
	return c, !strings.Contains(native, "ARRAY")
}

func varchar(length int) connectors.Type {
	if length < 1 {
		return connectors.Varchar.Type()
	}
	return connectors.Varchar.WithLength(length)
}

// wireTypes maps the driver's name of each type that it can decode to the catalog's.
var wireTypes = map[string]string{
	"BOOLEAN": "BOOLEAN", "TINYINT": "TINYINT", "SMALLINT": "SMALLINT", "INTEGER": "INTEGER", "BIGINT": "BIGINT", "REAL": "REAL", "DOUBLE": "DOUBLE",
	"DECIMAL": "DECIMAL", "FIXED8": "DECIMAL", "FIXED12": "DECIMAL", "FIXED16": "DECIMAL",
	"DATE": "DATE", "DAYDATE": "DATE", "TIME": "TIME", "SECONDTIME": "TIME", "TIMESTAMP": "TIMESTAMP", "LONGDATE": "TIMESTAMP", "SECONDDATE": "SECONDDATE",
	"CHAR": "CHAR", "NCHAR": "NCHAR", "VARCHAR": "VARCHAR", "STRING": "VARCHAR", "NVARCHAR": "NVARCHAR", "NSTRING": "NVARCHAR",
	"ALPHANUM": "ALPHANUM", "SHORTTEXT": "SHORTTEXT", "BINARY": "BINARY", "VARBINARY": "VARBINARY", "BSTRING": "VARBINARY",
	"STPOINT": "ST_POINT", "STGEOMETRY": "ST_GEOMETRY",
	"BLOB": "BLOB", "LOCATOR": "BLOB", "BINTEXT": "BLOB", "CLOB": "CLOB", "NCLOB": "NCLOB", "NLOCATOR": "NCLOB", "TEXT": "TEXT",
}

// undecodedTypes is like wireTypes, for the types that the driver only knows by their codes.
var undecodedTypes = map[string]string{"PECODE(96)": "REAL_VECTOR"}

func isLOB(native string) bool { return strings.HasSuffix(native, "LOB") || native == "TEXT" }

// resultColumn maps a column of a prepared query.
func resultColumn(t hdb.ColumnType) (connectors.Column, bool) {
	length, _ := t.Length()
	precision, scale, isDecimal := t.DecimalSize()
	if isDecimal {
		length = precision
	}
	native := wireTypes[t.DatabaseTypeName()]
	if native == "" {
		native = cmp.Or(undecodedTypes[t.DatabaseTypeName()], t.DatabaseTypeName())
	}
	c, ok := columnOf(native, int(length), int(scale), strings.HasPrefix(t.DatabaseTypeName(), "FIXED"))
	c.Remote = t.Name()
	return c, ok
}

// typeName is the server's type for the values of one of ours, in a cast.
func typeName(t connectors.Type) (string, bool) {
	if _, _, ok := t.Fixed(maxPrecision); ok {
		return decimalName(t), true
	}
	name, ok := map[connectors.OID]string{
		connectors.Bool: "BOOLEAN", connectors.Int2: "SMALLINT", connectors.Int4: "INTEGER", connectors.Int8: "BIGINT",
		connectors.Float4: "REAL", connectors.Float8: "DOUBLE", connectors.Numeric: "DECIMAL", connectors.Text: "NVARCHAR(5000)",
		connectors.Varchar: "NVARCHAR(5000)", connectors.Bytea: "VARBINARY(5000)", connectors.Date: "DATE", connectors.Time: "TIME",
		connectors.Timestamp: "TIMESTAMP", connectors.Timestamptz: "TIMESTAMP",
	}[t.OID]
	return name, ok
}
