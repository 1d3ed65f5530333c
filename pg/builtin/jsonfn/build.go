package jsonfn

import (
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/jsonb"
)

func (f flavor) buildDefs() []fn.Def {
	// The jsonb variants can fail, because an argument may contain a json value that is not valid jsonb, such as
	// "\u0000".
	safe, plain := f == asJSON, style{flavor: f}
	defs := []fn.Def{
		{Sig: "to_%(anyelement)", Safe: safe, Eval: f.convert},
		{Sig: "%_build_array()", Safe: true, Eval: plain.buildArray},
		{Sig: "%_build_array(any)", Safe: safe, Eval: plain.buildArray},
		{Sig: "%_build_object()", Safe: true, Eval: plain.buildObject},
		{Sig: "%_build_object(any)", Eval: plain.buildObject},
		{Sig: "%_object(_text)", Eval: f.objectOfPairs},
		{Sig: "%_object(_text,_text)", Eval: f.objectOfLists},
		{Sig: "%_strip_nulls(%)", Safe: f == asJSONB, Eval: f.stripNulls},
	}
	for _, s := range f.styles() {
		defs = append(defs, fn.Def{Sig: "%_object_agg" + s.Suffix() + "(any,any)", Aggregate: func(c *fn.Call) fn.Aggregator {
			return &objectAggregator{builder: s.builder(c)}
		}})
		if !s.Unique {
			defs = append(defs, fn.Def{Sig: "%_agg" + s.Suffix() + "(anyelement)", Aggregate: func(c *fn.Call) fn.Aggregator {
				return &arrayAggregator{builder: s.builder(c)}
			}})
		}
	}
	return f.expandSigs(defs)
}

// Clauses are the options of SQL/JSON's constructors: WITH UNIQUE KEYS and ABSENT ON NULL.
type Clauses struct{ Unique, Absent bool }

// Suffix ends the name of the function that has these options.
func (c Clauses) Suffix() (suffix string) {
	if c.Unique {
		suffix = "_unique"
	}
	if c.Absent {
		suffix += "_strict"
	}
	return suffix
}

// A style is the result type and the options of a JSON constructor.
type style struct {
	flavor flavor
	Clauses
}

func (f flavor) styles() []style {
	return []style{{f, Clauses{}}, {f, Clauses{Absent: true}}, {f, Clauses{Unique: true}}, {f, Clauses{Unique: true, Absent: true}}}
}

// A builder collects the text between the brackets of one array or object.
type builder struct {
	style
	call   *fn.Call
	inside []byte
	// keys is kept only where they must be unique.
	keys map[string]bool
	// duplicate is the error for a repeated key. For json PostgreSQL raises it at once, and for jsonb only after the
	// last member.
	duplicate error
	// needsParsing is set once a value has been written that may not be in jsonb's form.
	needsParsing bool
	// buffer is where inside came from, in a builder that is enclosed once.
	buffer *types.Buffer
}

func (s style) builder(c *fn.Call) builder {
	b := builder{style: s, call: c}
	if s.Unique {
		b.keys = map[string]bool{}
	}
	return b
}

// onceBuilder gives a builder that is of no use after enclose.
func (s style) onceBuilder(c *fn.Call) builder {
	b := s.builder(c)
	b.buffer = types.NewBuffer()
	b.inside = b.buffer.Bytes
	return b
}

func (b *builder) separate() {
	if len(b.inside) > 0 {
		b.inside = append(b.inside, ", "...)
	}
}

// keyBytes is about what an entry of builder.keys takes.
const keyBytes = 32

func (b *builder) write(t types.OID, v types.Value) error {
	b.inside = appendValue(b.inside, t, v, &b.call.Settings)
	b.needsParsing = b.needsParsing || !v.IsNull() && !isWrittenAsJSONB(t, v)
	if err := b.call.Stopped(); err != nil {
		return err
	}
	return b.call.MakeRoom(len(b.inside) + keyBytes*len(b.keys))
}

// isWrittenAsJSONB reports whether appendValue is sure to write a value as jsonb prints it, with room for one more level around it.
func isWrittenAsJSONB(t types.OID, v types.Value) bool {
	if t == types.JSONB {
		return len(v.Str()) < 2*jsonb.MaxDepth
	}
	return t != types.JSON && !t.IsFloat() && !t.IsArray() && !t.IsRecord()
}

const nullKey = "null value not allowed for object key"

func (b *builder) addMember(keyType, valueType types.OID, key, value types.Value) error {
	isAbsent := b.Absent && value.IsNull()
	switch {
	case key.IsNull() && b.flavor == asJSON:
		return sqlerr.New(sqlerr.NullValueNotAllowed, nullKey)
	case key.IsNull():
		return invalid(nullKey)
	case isAbsent && !b.Unique:
		return nil
	case keyType.IsArray() || keyType.IsRecord() || keyType == types.JSON || keyType == types.JSONB:
		return invalid("key value must be scalar, not array, composite, or json")
	}
	name := scalarText(keyType, key, &b.call.Settings)
	if b.Unique {
		if b.keys[name] {
			b.duplicate = sqlerr.New(sqlerr.DuplicateJSONKey, "duplicate JSON object key value: %s", jsonb.AppendString(nil, name))
		}
		if b.duplicate != nil && b.flavor == asJSON {
			return b.duplicate
		}
		b.keys[strings.Clone(name)] = true
	}
	// A jsonb object also leaves out JSON's own null.
	isDoc := valueType == types.JSON || valueType == types.JSONB
	if isAbsent || b.Absent && b.flavor == asJSONB && isDoc && docOf(value) == jsonb.Null {
		return nil
	}
	b.separate()
	b.inside = jsonb.AppendString(b.inside, name)
	if b.flavor == asJSON {
		b.inside = append(b.inside, ' ')
	}
	b.inside = append(b.inside, ": "...)
	return b.write(valueType, value)
}

func (b *builder) enclose(opener, closer string) (types.Value, error) {
	if b.duplicate != nil {
		return types.Null, b.duplicate
	}
	// A longer object is left to the parser, which can be stopped.
	const longestSorted = 16 << 10
	text := b.between(opener, closer)
	if b.buffer != nil {
		b.buffer.Bytes = b.inside
		b.buffer.Release()
	}
	switch {
	case b.flavor == asJSON || b.needsParsing || len(text) > longestSorted:
		return b.flavor.finish(b.call, text)
	case opener == "[":
		return types.NewStr(text), nil
	}
	return asDoc(jsonb.Object(membersOf(b.call, jsonb.Doc(text)))), nil
}

func (b *builder) between(opener, closer string) string {
	var text strings.Builder
	text.Grow(len(opener) + len(b.inside) + len(closer))
	text.WriteString(opener)
	text.Write(b.inside)
	text.WriteString(closer)
	return text.String()
}

func (s style) buildArray(c *fn.Call, args []types.Value) (types.Value, error) {
	b := s.onceBuilder(c)
	for i, v := range args {
		if s.Absent && v.IsNull() {
			continue
		}
		b.separate()
		if err := b.write(c.Args[i].OID, v); err != nil {
			return types.Null, err
		}
	}
	return b.enclose("[", "]")
}

func (s style) buildObject(c *fn.Call, args []types.Value) (types.Value, error) {
	if len(args)%2 != 0 {
		return types.Null, invalid("argument list must have even number of elements")
	}
	b := s.onceBuilder(c)
	for i := 0; i < len(args); i += 2 {
		// In JSON_OBJECT(k: NULL ABSENT ON NULL), PostgreSQL skips the member before it checks the key for NULL. For
		// jsonb, or WITH UNIQUE KEYS, it checks the key first.
		if s.flavor == asJSON && s.Absent && !s.Unique && args[i+1].IsNull() {
			continue
		}
		if err := b.addMember(c.Args[i].OID, c.Args[i+1].OID, args[i], args[i+1]); err != nil {
			return types.Null, err
		}
	}
	return b.enclose("{", "}")
}

func (f flavor) objectOfPairs(c *fn.Call, args []types.Value) (types.Value, error) {
	a := args[0].Array()
	if len(a.Dims) > 2 || len(a.Dims) == 2 && a.Dims[1].Len != 2 || len(a.Elems)%2 != 0 {
		return types.Null, sqlerr.New(sqlerr.ArraySubscriptError, "array must have two columns, or an even number of elements")
	}
	b := style{flavor: f}.builder(c)
	for pair := range slices.Chunk(a.Elems, 2) {
		if pair[0].IsNull() {
			return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, nullKey)
		}
		if err := b.addMember(types.Text, types.Text, pair[0], pair[1]); err != nil {
			return types.Null, err
		}
	}
	return b.enclose("{", "}")
}

func (f flavor) objectOfLists(c *fn.Call, args []types.Value) (types.Value, error) {
	keys, values := args[0].Array(), args[1].Array()
	if len(keys.Dims) > 1 || len(values.Dims) > 1 || len(keys.Elems) != len(values.Elems) {
		return types.Null, sqlerr.New(sqlerr.ArraySubscriptError, "mismatched array dimensions")
	}
	var pairs types.ArrayBuilder
	for i, key := range keys.Elems {
		pairs.Append(key)
		pairs.Append(values.Elems[i])
	}
	return f.objectOfPairs(c, []types.Value{pairs.List()})
}

type arrayAggregator struct {
	builder
	hasRows bool
}

func (a *arrayAggregator) Add(args []types.Value) error {
	a.hasRows = true
	if a.Absent && args[0].IsNull() {
		return nil
	}
	t := a.call.Args[0].OID
	a.separate()
	if len(a.inside) > 0 && !args[0].IsNull() && (t.IsArray() || t.IsRecord()) {
		a.inside = append(a.inside, "\n "...)
	}
	return a.write(t, args[0])
}

func (a *arrayAggregator) Result() (types.Value, error) {
	if !a.hasRows {
		return types.Null, nil
	}
	if a.call.Args[0].OID == types.JSONB {
		// The elements are in jsonb's form already, and so are the commas between them.
		return types.NewStr(a.between("[", "]")), nil
	}
	return a.enclose("[", "]")
}

type objectAggregator struct {
	builder
	hasRows bool
}

func (a *objectAggregator) Add(args []types.Value) error {
	a.hasRows = true
	return a.addMember(a.call.Args[0].OID, a.call.Args[1].OID, args[0], args[1])
}

func (a *objectAggregator) Result() (types.Value, error) {
	if !a.hasRows {
		return types.Null, nil
	}
	return a.enclose("{ ", " }")
}
