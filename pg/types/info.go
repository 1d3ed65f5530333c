package types

import (
	_ "embed"
	"strconv"
	"strings"
)

// Info is what pg_type says of a type.
type Info struct {
	OID       OID
	Name      string // as in pg_type: int4
	SQLName   string // as in messages: integer
	Size      int16
	Category  byte
	Preferred bool
	Elem      OID
	Array     OID
}

// firstUserOID is above that of every type that is built into PostgreSQL.
const firstUserOID = 16384

//go:embed pg_type.tsv
var pgType string

// infoByOID is indexed by OID, since functions consult it for every row.
var infoByOID, infoByName = readInfo()

func readInfo() ([]*Info, map[string]*Info) {
	byOID, byName := make([]*Info, firstUserOID), map[string]*Info{}
	number := func(s string) int {
		n, _ := strconv.Atoi(s)
		return n
	}
	for line := range strings.Lines(pgType) {
		f := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		info := &Info{
			OID: OID(number(f[0])), Name: f[1], SQLName: f[2], Size: int16(number(f[3])),
			Category: f[4][0], Preferred: f[5] == "t", Elem: OID(number(f[6])), Array: OID(number(f[7])),
		}
		byOID[info.OID], byName[info.Name] = info, info
	}
	return byOID, byName
}

// Named finds a built-in type by its name in pg_type.
func Named(name string) (OID, bool) {
	info, ok := infoByName[name]
	if !ok {
		return 0, false
	}
	return info.OID, true
}

// Info describes any type that is built into PostgreSQL 17 or has been defined. It is zero for others.
func (o OID) Info() Info {
	if info := o.info(); info != nil {
		return *info
	}
	return Info{}
}

func (o OID) info() *Info {
	if o < firstUserOID {
		return infoByOID[o]
	}
	if t := lookupDefined(o); t != nil {
		return &t.Info
	}
	return nil
}

// Elem is the element type of an array type, or 0.
func (o OID) Elem() OID {
	if info := o.info(); info != nil {
		return info.Elem
	}
	return 0
}

// Array is the type of arrays of o, or 0.
func (o OID) Array() OID { return o.Info().Array }

// IsArray reports whether o is an array type.
func (o OID) IsArray() bool { return o.Elem() != 0 }

// String names the type as PostgreSQL's messages do.
func (o OID) String() string {
	if info := o.info(); info != nil {
		return info.SQLName
	}
	return "type " + strconv.Itoa(int(o))
}
