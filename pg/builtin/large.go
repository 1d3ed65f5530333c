package builtin

import (
	"cmp"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
)

// This file is how calls on large values are kept within the statement's memory, and stopped with it. Before such a call,
// room is made for the most that any function needs for arguments of that size. So only a function whose result can far
// outgrow its arguments has a check of its own, which is Env.MakeRoom.

// largeBytes is the size from which arguments are large. Below it, even work that grows with its square is soon done.
const largeBytes = 16 << 10

func areLarge(args []types.Value) bool {
	bytes := 0
	for i := range args {
		bytes += len(args[i].Str())
	}
	return bytes >= largeBytes
}

// MakeRoomFor does for one row of an aggregate what Apply does before a call. It also fails if large arguments come after a stop.
func (f *Func) MakeRoomFor(c *fn.Call, args []types.Value) error {
	if !areLarge(args) {
		return nil
	}
	return cmp.Or(c.Stopped(), c.Borrow(f.workingBytes(c, args)))
}

// longestTemplate bounds the time that a template takes to read, since that cannot be stopped.
const longestTemplate = 256 << 10

func (f *Func) applyLarge(c *fn.Call, args []types.Value) (types.Value, error) {
	if templateReaders[f.Name] && len(args[len(args)-1].Str()) > longestTemplate {
		return types.Null, sqlerr.New(sqlerr.ProgramLimitExceeded, "the format of %s may have at most %d bytes", f.Name, longestTemplate)
	}
	if err := c.Borrow(f.workingBytes(c, args)); err != nil {
		return types.Null, err
	}
	c = c.Stoppable()
	v, err := f.Eval(c, args)
	if stopped := c.Stopped(); stopped != nil {
		return types.Null, stopped
	}
	return v, err
}

func (f *Func) eachRowOfLarge(c *fn.Call, args []types.Value, emit func(row ...types.Value) error) error {
	if err := c.Borrow(f.workingBytes(c, args)); err != nil {
		return err
	}
	c = c.Stoppable()
	err := f.Rows(c, args, func(row ...types.Value) error {
		if stopped := c.Stopped(); stopped != nil {
			return stopped
		}
		return emit(row...)
	})
	return cmp.Or(c.Stopped(), err)
}

// The bytes that a call may hold for each byte of an argument, the argument itself included.
const (
	// copyFactor is for a function that only reads or copies it.
	copyFactor = fn.Copies
	// usualFactor allows for escapes, and for lists of a document's members or of a text's positions.
	usualFactor = 20
	// rangeFactor is for a multirange, of which every few bytes become a structure.
	rangeFactor = 256
	// elementBytes is added for each element of an array that is taken apart.
	elementBytes = 64
)

var (
	stringCopiers = nameSet(`= <> < <= > >= || ^@ ~~ !~~ ~ !~ ~* !~* length char_length character_length octet_length bit_length
		md5 sha224 sha256 sha384 sha512 substr left right strpos position starts_with split_part btrim ltrim rtrim lpad rpad repeat
		replace string_to_array string_to_table row nullif min max string_agg array_agg`)
	arrayReaders = nameSet(`= <> < <= > >= min max array_agg cardinality array_length array_lower array_upper array_ndims array_dims
		generate_subscripts unnest subscript array_to_string`)
	documentReaders = nameSet(`-> ->> #> #>> ? jsonb_typeof json_typeof jsonb_array_length json_array_length jsonb_array_elements
		json_array_elements jsonb_each json_each jsonb_object_keys json_object_keys jsonb_extract_path json_extract_path`)
	templateReaders = nameSet("to_char to_date to_timestamp to_number")
)

func nameSet(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

// workingBytes is the most that a call holds, apart from what it makes room for by itself.
func (f *Func) workingBytes(c *fn.Call, args []types.Value) (bytes int) {
	for i, arg := range args[:min(len(args), len(c.Args))] {
		t, length := c.Args[i].OID, len(arg.Str())
		switch {
		case t.IsArray() && arrayReaders[f.Name], (t.IsText() || t == types.Bytea) && stringCopiers[f.Name],
			(t == types.JSON || t == types.JSONB) && documentReaders[f.Name]:
			bytes += copyFactor * length
		case t.IsArray() && length > 0:
			bytes += usualFactor*length + elementBytes*types.Cardinality(arg.Dims())
		case t.IsMultirange() || c.Result.OID.IsMultirange():
			bytes += rangeFactor * length
		default:
			bytes += usualFactor * length
		}
	}
	return bytes
}
