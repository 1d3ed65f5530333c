package types

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/ctype"
	"github.com/pgweave/pgweave/pg/types/recent"
)

// typeKeywords has the names that SQL's grammar gives types, apart from those of intervals.
var typeKeywords = map[string]OID{
	"smallint": Int2, "int": Int4, "integer": Int4, "bigint": Int8, "boolean": Bool,
	"real": Float4, "float": Float8, "double precision": Float8, "decimal": Numeric, "dec": Numeric,
	"char": Bpchar, "character": Bpchar, "nchar": Bpchar, "national char": Bpchar, "national character": Bpchar,
	"char varying": Varchar, "character varying": Varchar, "nchar varying": Varchar,
	"national char varying": Varchar, "national character varying": Varchar, "bit": Bit, "bit varying": Varbit,
	"time with time zone": Timetz, "time without time zone": Time,
	"timestamp with time zone": Timestamptz, "timestamp without time zone": Timestamp,
}

const identifierSyntax = `(?:"(?:[^"]|"")+"|[a-z_[:^ascii:]][\w$[:^ascii:]]*)`

var (
	identifier = regexp.MustCompile(`(?i)` + identifierSyntax)
	// typeNameSyntax finds a name or words, modifiers, the words of a time zone, and what makes an array.
	typeNameSyntax = regexp.MustCompile(`(?i)^\s*(` + identifierSyntax + `(?:(?:\s*\.\s*` + identifierSyntax + `)+|(?:\s+[a-z]+)*?))\s*` +
		`(?:\(\s*(-?\d+(?:\s*,\s*-?\d+)*)\s*\))?\s*(\bwith(?:out)?\s+time\s+zone)?\s*` +
		`(\barray(?:\s*\[\s*\d+\s*\])?|(?:\[\s*\d*\s*\]\s*)+)?\s*$`)
)

var typeNameParts = recent.Cache[[]string]{MaxLength: 256, Read: func(text string) ([]string, error) {
	return typeNameSyntax.FindStringSubmatch(text), nil
}}

// ParseTypeName reads a type as SQL spells it, such as numeric(7,2) or public.mood[]. names may be nil.
func ParseTypeName(text string, names Names) (Type, error) {
	invalid := func() error { return sqlerr.New(sqlerr.SyntaxError, `invalid type name "%s"`, text) }
	match, _ := typeNameParts.Get(text)
	if match == nil {
		return Type{}, invalid()
	}
	name, zone, isArray := match[1], match[3], match[4] != ""
	var mods []int
	for mod := range strings.FieldsSeq(strings.ReplaceAll(match[2], ",", " ")) {
		n, err := strconv.ParseInt(mod, 10, 32)
		if err != nil {
			return Type{}, integerTextOutOfRange(Int4, mod)
		}
		mods = append(mods, int(n))
	}
	o, mods, err := keywordType(strings.ToLower(strings.Join(strings.Fields(name+" "+zone), " ")), mods)
	path := identifierPath(name)
	if o == 0 && err == nil {
		if zone != "" || len(path) != strings.Count(identifier.ReplaceAllString(name, ""), ".")+1 {
			return Type{}, invalid()
		}
		o, err = namedType(name, path, names)
	}
	t := o.Type()
	if o != 0 && err == nil && mods != nil {
		t, err = WithModifiers(o.ElemOrSelf(), mods)
	}
	spelled := strings.Join(path, ".")
	if isArray {
		o, spelled = o.Array(), spelled+"[]"
	}
	if o == 0 && err == nil {
		err = sqlerr.New(sqlerr.UndefinedObject, `type "%s" does not exist`, spelled)
	}
	return o.WithMod(t.Mod()), err
}

// keywordType gives 0 for words that are not the grammar's own. Else it gives the modifiers as WithModifiers takes them.
func keywordType(words string, mods []int) (OID, []int, error) {
	const realBits, doubleBits = 24, 53
	fields, isInterval := strings.CutPrefix(words+" ", "interval ")
	mask, o := intervalFields[strings.TrimSpace(fields)], typeKeywords[words]
	switch {
	case isInterval && mask != 0 && (mods == nil || len(mods) == 1 && (fields == "" || strings.HasSuffix(words, "second"))):
		return Interval, append([]int{mask}, mods...), nil
	case (o == Bpchar || o == Bit) && mods == nil:
		return o, []int{1}, nil
	case words == "float" && len(mods) == 1:
		if mods[0] <= realBits {
			o = Float4
		}
		return o, nil, checkModifier("precision", o, mods, 1, doubleBits)
	}
	return o, mods, nil
}

var identifierPaths = recent.Cache[[]string]{MaxLength: 256, Read: func(name string) ([]string, error) {
	return readIdentifierPath(name), nil
}}

// identifierPath lists the identifiers of a name, without their quotes or in lower case.
func identifierPath(name string) []string {
	path, _ := identifierPaths.Get(name)
	return slices.Clone(path)
}

func readIdentifierPath(name string) []string {
	path := identifier.FindAllString(name, -1)
	for i, part := range path {
		if part[0] == '"' {
			path[i] = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		} else {
			path[i] = ctype.LowerASCII(part)
		}
	}
	return path
}

// namedType gives 0 for a type that does not exist.
func namedType(name string, path []string, names Names) (OID, error) {
	const mostNames = 3
	if len(path) > mostNames {
		return 0, sqlerr.New(sqlerr.SyntaxError, "improper qualified name (too many dotted names): %s", strings.Join(path, "."))
	}
	if o, ok := Named(path[len(path)-1]); ok && (len(path) == 1 || len(path) == 2 && path[0] == "pg_catalog") {
		return o, nil
	}
	if names == nil {
		return 0, nil
	}
	o, err := names.Resolve(Regtype, name)
	// The caller says that the type does not exist, with the brackets that the catalog has not seen.
	if err != nil && !sqlerr.Is(err, sqlerr.FeatureNotSupported) && !sqlerr.Is(err, sqlerr.InvalidSchemaName) {
		return 0, nil
	}
	return o, err
}
