package catalog

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
)

// Bytes is a size, written as 64kB or 256MB.
type Bytes int64

// JSONSchema describes a size for editors.
func (Bytes) JSONSchema() *jsonschema.Schema { return &jsonschema.Schema{Type: "string"} }

// UnmarshalText reads a size.
func (b *Bytes) UnmarshalText(text []byte) error {
	size, err := parseSize(string(text), 1<<10, "1kB")
	*b = Bytes(size)
	return err
}

// Memory is a size that is large enough for an engine to work in.
type Memory int64

// JSONSchema describes a size for editors.
func (Memory) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{OneOf: []*jsonschema.Schema{{Type: "string"}, {Type: "integer"}}}
}

// UnmarshalText reads a size.
func (m *Memory) UnmarshalText(text []byte) error {
	size, err := parseSize(string(text), 16<<20, "16MB")
	*m = Memory(size)
	return err
}

var sizeSyntax = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([KMGT])I?)?B?$`)

// parseSize counts units in 1024s, as PostgreSQL's settings do.
func parseSize(text string, least float64, leastText string) (int64, error) {
	const most = 1 << 50
	parts := sizeSyntax.FindStringSubmatch(strings.ToUpper(text))
	if parts == nil {
		return 0, errors.New("it must be a size such as 512MB or 4GB")
	}
	size, _ := strconv.ParseFloat(parts[1], 64) // the syntax is right, and an overflow is refused below
	if parts[2] != "" {
		size *= float64(int64(1024) << (10 * strings.Index("KMGT", parts[2])))
	}
	if size < least || size > most {
		return 0, fmt.Errorf("it must be a size from %s to 1024TB", leastText)
	}
	return int64(size), nil
}
