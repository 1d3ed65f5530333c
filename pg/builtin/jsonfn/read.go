package jsonfn

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/jsonb"
)

func (f flavor) readDefs() []fn.Def {
	safe := f == asJSONB
	extractions := func(arrow, suffix string, render rendering) []fn.Def {
		return []fn.Def{
			{Sig: "-" + arrow + "(%,text)", Safe: safe, Eval: f.extracting(f.field, render)},
			{Sig: "-" + arrow + "(%,int4)", Safe: safe, Eval: f.extracting(f.element, render)},
			{Sig: "#" + arrow + "(%,_text)", Safe: safe, Eval: f.extractingPath(render)},
			{Sig: "%_extract_path" + suffix + "(%,_text)", Safe: safe, Eval: f.extractingPath(render)},
			{Sig: "%_each" + suffix + "(%)", Rows: f.members(func(key string, value jsonb.Doc) []types.Value {
				return []types.Value{types.NewStr(key), render(value)}
			})},
		}
	}
	return f.expandSigs(slices.Concat(extractions(">", "", asDoc), extractions(">>", "_text", asText), []fn.Def{
		{Sig: "%_typeof(%)", Safe: true, Eval: typeOf},
		{Sig: "%_array_length(%)", Eval: arrayLength},
		{Sig: "%_array_elements(%)", Rows: elements(asDoc, func(jsonb.Doc) error { return nil })},
		{Sig: "%_array_elements_text(%)", Rows: elements(asText, f.checkEscapes)},
		{Sig: "%_object_keys(%)", Rows: f.members(func(key string, _ jsonb.Doc) []types.Value {
			return []types.Value{types.NewStr(key)}
		})},
	}))
}

func (f flavor) extracting(find func(*fn.Call, jsonb.Doc, types.Value) jsonb.Doc, render rendering) fn.Eval {
	return func(c *fn.Call, args []types.Value) (types.Value, error) {
		d := docOf(args[0])
		if err := f.checkEscapes(d); err != nil {
			return types.Null, err
		}
		return render(find(c, d, args[1])), nil
	}
}

func (f flavor) extractingPath(render rendering) fn.Eval {
	extract := f.extracting(func(c *fn.Call, d jsonb.Doc, path types.Value) jsonb.Doc {
		return f.follow(c, d, path.AppendElements(make([]types.Value, 0, 4)))
	}, render)
	return func(c *fn.Call, args []types.Value) (types.Value, error) {
		for step := range args[1].Elements {
			if step.IsNull() {
				return types.Null, nil
			}
		}
		return extract(c, args)
	}
}

func (f flavor) field(c *fn.Call, d jsonb.Doc, key types.Value) jsonb.Doc {
	if d.Kind() != jsonb.KindObject {
		return ""
	}
	return f.follow(c, d, []types.Value{key})
}

func (f flavor) element(_ *fn.Call, d jsonb.Doc, index types.Value) jsonb.Doc {
	if f == asJSONB && d.IsScalar() {
		d = jsonb.Array([]jsonb.Doc{d}) // That is how PostgreSQL holds it.
	}
	element, _ := d.Element(int(index.Int()))
	return element
}

// follow finds the value at a path. Where a json repeats a key, the last value that has the whole path wins.
func (f flavor) follow(c *fn.Call, d jsonb.Doc, path []types.Value) (found jsonb.Doc) {
	if len(path) == 0 || c.Stopped() != nil {
		return d
	}
	if d.Kind() == jsonb.KindArray {
		index, valid := readIndex(path[0].Str())
		if element, ok := d.Element(index); valid && ok {
			return f.follow(c, element, path[1:])
		}
	}
	for value, end := d.FieldAfter(0, path[0].Str()); value != ""; value, end = d.FieldAfter(end, path[0].Str()) {
		if inner := f.follow(c, value, path[1:]); inner != "" {
			found = inner
		}
		if f == asJSONB {
			break
		}
	}
	return found
}

func typeOf(_ *fn.Call, args []types.Value) (types.Value, error) {
	return types.NewStr(docOf(args[0]).Kind().String()), nil
}

func arrayLength(_ *fn.Call, args []types.Value) (types.Value, error) {
	d := docOf(args[0])
	if d.Kind() != jsonb.KindArray {
		return types.Null, invalid("cannot get array length of a JSON %s", d.Kind())
	}
	return types.NewInt(int64(d.Len())), nil
}

// expect checks that d is a container of one kind. A container of the other kind is refused before its strings are read.
func expect(d jsonb.Doc, kind jsonb.Kind, checkEscapes func(jsonb.Doc) error) error {
	if d.Kind() == kind || d.IsScalar() {
		if err := checkEscapes(d); err != nil {
			return err
		}
	}
	if d.Kind() != kind {
		return invalid("cannot take a JSON %s apart as an %s", d.Kind(), kind)
	}
	return nil
}

func elements(render rendering, checkEscapes func(jsonb.Doc) error) fn.Rows {
	return func(_ *fn.Call, args []types.Value, emit func(...types.Value) error) error {
		d := docOf(args[0])
		if err := expect(d, jsonb.KindArray, checkEscapes); err != nil {
			return err
		}
		for element := range d.Parts() {
			if err := emit(render(element)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (f flavor) members(row func(key string, value jsonb.Doc) []types.Value) fn.Rows {
	return func(_ *fn.Call, args []types.Value, emit func(...types.Value) error) error {
		d := docOf(args[0])
		if err := expect(d, jsonb.KindObject, f.checkEscapes); err != nil {
			return err
		}
		for key, value := range d.Members() {
			if err := emit(row(key, value)...); err != nil {
				return err
			}
		}
		return nil
	}
}
