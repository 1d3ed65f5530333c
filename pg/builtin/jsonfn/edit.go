package jsonfn

import (
	"cmp"
	"slices"

	"github.com/pgweave/pgweave/pg/builtin/fn"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/jsonb"
)

func editDefs() []fn.Def {
	return []fn.Def{
		{Sig: "||(jsonb,jsonb)", Safe: true, Eval: concatenate},
		{Sig: "-(jsonb,text)", Eval: func(c *fn.Call, args []types.Value) (types.Value, error) {
			return without(c, docOf(args[0]), args[1:])
		}},
		{Sig: "-(jsonb,_text)", Eval: withoutKeys},
		{Sig: "-(jsonb,int4)", Eval: withoutElement},
		{Sig: "#-(jsonb,_text)", Eval: func(c *fn.Call, args []types.Value) (types.Value, error) { return edit{call: c}.run(args) }},
		{Sig: "jsonb_set(jsonb,_text,jsonb,bool)", Eval: set},
		{Sig: "jsonb_set_lax(jsonb,_text,jsonb,bool,text)", Eval: setLax},
		{Sig: "jsonb_insert(jsonb,_text,jsonb,bool)", Eval: insert},
	}
}

// usualMembers is room on the stack for those of most objects.
const usualMembers = 12

func membersOf(c *fn.Call, d jsonb.Doc) []jsonb.Member {
	return appendMembers(make([]jsonb.Member, 0, usualMembers), c, d)
}

func appendMembers(members []jsonb.Member, c *fn.Call, d jsonb.Doc) []jsonb.Member {
	for key, value := range d.Members() {
		if c.Stopped() != nil {
			return nil
		}
		members = append(members, jsonb.Member{Key: key, Value: value})
	}
	return members
}

// elementsOf takes anything but an array as an array of one.
func elementsOf(c *fn.Call, d jsonb.Doc) (elements []jsonb.Doc) {
	if d.Kind() != jsonb.KindArray {
		return []jsonb.Doc{d}
	}
	for element := range d.Parts() {
		if c.Stopped() != nil {
			return nil
		}
		elements = append(elements, element)
	}
	return elements
}

func concatenate(c *fn.Call, args []types.Value) (types.Value, error) {
	left, right := docOf(args[0]), docOf(args[1])
	if left.Kind() == jsonb.KindObject && right.Kind() == jsonb.KindObject {
		return bounded(jsonb.Object(appendMembers(membersOf(c, left), c, right)))
	}
	return bounded(jsonb.Array(append(elementsOf(c, left), elementsOf(c, right)...)))
}

var (
	errSubscripts = sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
	errScalar     = invalid("cannot set or delete a part of a scalar")
)

func withoutKeys(c *fn.Call, args []types.Value) (types.Value, error) {
	keys := args[1].Array()
	if len(keys.Dims) > 1 {
		return types.Null, errSubscripts
	}
	return without(c, docOf(args[0]), keys.Elems)
}

func without(c *fn.Call, d jsonb.Doc, keys []types.Value) (types.Value, error) {
	listed := func(key string) bool { return c.Stopped() != nil || slices.Contains(keys, types.NewStr(key)) }
	switch d.Kind() {
	case jsonb.KindObject:
		return asDoc(jsonb.Object(slices.DeleteFunc(membersOf(c, d), func(m jsonb.Member) bool { return listed(m.Key) }))), nil
	case jsonb.KindArray:
		return asDoc(jsonb.Array(slices.DeleteFunc(elementsOf(c, d), func(e jsonb.Doc) bool {
			return e.Kind() == jsonb.KindString && listed(e.Text())
		}))), nil
	}
	return types.Null, errScalar
}

func withoutElement(c *fn.Call, args []types.Value) (types.Value, error) {
	d := docOf(args[0])
	if d.Kind() != jsonb.KindArray {
		return types.Null, invalid("cannot delete from a JSON %s using integer index", d.Kind())
	}
	edited, err := edit{call: c}.inArray(elementsOf(c, d), int(args[1].Int()), nil)
	return asDoc(edited), err
}

// An edit is the change that jsonb_set, jsonb_insert or #- makes at the end of a path. One without a value deletes.
type edit struct {
	call  *fn.Call
	value jsonb.Doc
	// creates adds the value if the path's last step finds nothing. inserts puts it beside the element that was found,
	// instead of replacing that: before it, unless after is set.
	creates, inserts, after bool
	// depth is how many steps have been taken.
	depth int
}

func set(c *fn.Call, args []types.Value) (types.Value, error) {
	return edit{call: c, value: docOf(args[2]), creates: args[3].Bool()}.run(args)
}

// setLax is set with a choice of what a NULL value does.
func setLax(c *fn.Call, args []types.Value) (types.Value, error) {
	switch treatment := args[4]; {
	case args[0].IsNull() || args[1].IsNull() || args[3].IsNull():
		return types.Null, nil
	case !args[2].IsNull() && !treatment.IsNull():
		return set(c, args)
	case treatment.Str() == "use_json_null":
		return edit{call: c, value: jsonb.Null, creates: args[3].Bool()}.run(args)
	case treatment.Str() == "delete_key":
		return edit{call: c}.run(args)
	case treatment.Str() == "return_target":
		return args[0], nil
	case treatment.Str() == "raise_exception":
		return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "JSON value must not be null")
	}
	return types.Null, invalid(`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
}

func insert(c *fn.Call, args []types.Value) (types.Value, error) {
	return edit{call: c, value: docOf(args[2]), creates: true, inserts: true, after: args[3].Bool()}.run(args)
}

func (e edit) run(args []types.Value) (types.Value, error) {
	d, path := docOf(args[0]), args[1].Array()
	switch {
	case len(path.Dims) > 1:
		return types.Null, errSubscripts
	case d.IsScalar():
		return types.Null, errScalar
	case len(path.Elems) == 0 || !e.creates && d.Len() == 0:
		return args[0], nil
	}
	edited, err := e.apply(d, path.Elems)
	if err != nil {
		return types.Null, err
	}
	return bounded(edited)
}

func (e edit) apply(d jsonb.Doc, path []types.Value) (jsonb.Doc, error) {
	e.depth++
	switch {
	case e.call.Stopped() != nil:
		return "", e.call.Stopped()
	case path[0].IsNull():
		return "", sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", e.depth)
	case d.IsScalar():
		return d, nil
	case d.Kind() == jsonb.KindObject:
		return e.inObject(membersOf(e.call, d), path[0].Str(), path[1:])
	}
	index, ok := readIndex(path[0].Str())
	if !ok {
		return "", sqlerr.New(sqlerr.InvalidTextRepresentation,
			`path element at position %d is not an integer: "%s"`, e.depth, path[0].Str())
	}
	return e.inArray(elementsOf(e.call, d), index, path[1:])
}

func (e edit) inObject(members []jsonb.Member, key string, rest []types.Value) (d jsonb.Doc, err error) {
	switch i := slices.IndexFunc(members, func(m jsonb.Member) bool { return m.Key == key }); {
	case i < 0:
		if e.creates && len(rest) == 0 {
			members = append(members, jsonb.Member{Key: key, Value: e.value})
		}
	case len(rest) > 0:
		members[i].Value, err = e.apply(members[i].Value, rest)
	case e.inserts:
		err = invalid("cannot replace existing key")
	case e.value == "":
		members = slices.Delete(members, i, i+1)
	default:
		members[i].Value = e.value
	}
	if err = cmp.Or(err, e.call.Stopped()); err != nil {
		return "", err
	}
	return jsonb.Object(members), nil
}

func (e edit) inArray(elements []jsonb.Doc, i int, rest []types.Value) (d jsonb.Doc, err error) {
	if i < 0 {
		i += len(elements)
	}
	switch {
	case i < 0 || i >= len(elements):
		if e.creates && len(rest) == 0 {
			elements = slices.Insert(elements, min(max(i, 0), len(elements)), e.value)
		}
	case len(rest) > 0:
		elements[i], err = e.apply(elements[i], rest)
	case e.after:
		elements = slices.Insert(elements, i+1, e.value)
	case e.inserts:
		elements = slices.Insert(elements, i, e.value)
	case e.value == "":
		elements = slices.Delete(elements, i, i+1)
	default:
		elements[i] = e.value
	}
	if err = cmp.Or(err, e.call.Stopped()); err != nil {
		return "", err
	}
	return jsonb.Array(elements), nil
}
