package redshift

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/connectors/sqlkit/textual"
)

// longestVarchar is VARCHAR(MAX).
const longestVarchar = 65535

// ownOIDs names the types that PostgreSQL has no number for.
var ownOIDs = map[connectors.OID]string{
	1188: "intervaly2m", 1190: "intervald2s", 2935: "hllsketch", 3000: "geometry", 3001: "geography", 3999: "geometry", 4000: "super", 6551: "varbyte",
}

// plainTypes has the types without a modifier, as svv_columns names them, for external tables too.
var plainTypes = map[string]connectors.OID{
	"boolean": connectors.Bool, "smallint": connectors.Int2, "tinyint": connectors.Int2, "integer": connectors.Int4, "int": connectors.Int4,
	"bigint": connectors.Int8, "real": connectors.Float4, "float": connectors.Float4, "double precision": connectors.Float8, "double": connectors.Float8,
	"date": connectors.Date, "time": connectors.Time, "time without time zone": connectors.Time, "time with time zone": connectors.Timetz,
	"timestamp": connectors.Timestamp, "timestamp without time zone": connectors.Timestamp, "timestamp with time zone": connectors.Timestamptz,
	"binary varying": connectors.Bytea, "varbyte": connectors.Bytea, "varbinary": connectors.Bytea, "binary": connectors.Bytea,
	"interval": connectors.Interval, "intervaly2m": connectors.Interval, "intervald2s": connectors.Interval,
	"bool": connectors.Bool, "int2": connectors.Int2, "int4": connectors.Int4, "int8": connectors.Int8, "float4": connectors.Float4,
	"float8": connectors.Float8, "timetz": connectors.Timetz, "timestamptz": connectors.Timestamptz,
	"super": connectors.JSON,
}

// standardOID gives the type that a result's column is read as. One that is unknown is read as the server prints it.
func standardOID(oid connectors.OID) connectors.OID {
	if plain, ok := plainTypes[ownOIDs[oid]]; ok {
		return plain
	}
	if _, named := typeNames[oid]; named || oid.IsText() || oid == connectors.Numeric || oid == connectors.Timetz || oid == connectors.Interval {
		return oid
	}
	return connectors.Text
}

// modifiers are part of the name for an external table and a late-binding view.
var modifiers = regexp.MustCompile(`\((\d+)(?:,\s*(\d+))?\)`)

// newColumn maps a type. Its size is a length in bytes or a precision, and 0 where it is not known.
func newColumn(name, native string, size, scale int) connectors.Column {
	if m := modifiers.FindStringSubmatch(native); m != nil {
		size, _ = strconv.Atoi(m[1])
		scale, _ = strconv.Atoi(m[2])
	}
	base := strings.ToLower(modifiers.ReplaceAllString(native, ""))
	column := connectors.Column{Remote: name, Native: base}
	if strings.HasPrefix(base, "interval ") {
		base = "interval"
	}
	// The catalog does not always tell a column's collation.
	const collation = "stored"
	form := connectors.Form{Length: max(size, 0)}
	switch plain, isPlain := plainTypes[base]; {
	case isPlain:
		column.Type = plain.Type()
	case (base == "numeric" || base == "decimal") && size > 0:
		column.Type, column.Native = connectors.Decimal(size, scale), fmt.Sprintf("numeric(%d,%d)", size, scale)
	case base == "numeric" || base == "decimal":
		column.Type = connectors.Numeric.Type()
	case (base == "character" || base == "char" || base == "bpchar") && size > 0:
		column.Type, column.Native = connectors.Bpchar.WithLength(size), fmt.Sprintf("character(%d)", size)
		column.Collation, column.Form = collation, form
	case base == "character varying" || base == "varchar" || base == "string" || base == "text":
		column.Type, column.Collation, column.Form = connectors.Text.Type(), collation, form
		if size > 0 && size < longestVarchar {
			column.Type, column.Native = connectors.Varchar.WithLength(size), fmt.Sprintf("character varying(%d)", size)
		}
	default:
		column.Type, column.Form.OnlySent = connectors.Text.Type(), true
		// name is the type of text in the server's own catalogs, and unknown that of a literal. Both stay text.
		if name, _, _ := strings.Cut(base, "<"); name != "name" && name != "unknown" {
			textual.Retype(&column, connectors.OpaqueType("redshift", name))
		}
	}
	// A key may be declared at any time, and the server then plans by it at once. So no discovery can rule one out.
	column.Form.MayBeKey = isPlainlyStored(&column) && column.Type.OID != connectors.Bool
	return column
}
