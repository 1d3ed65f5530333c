package patheval

import (
	"math"

	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/jsonb"
	"github.com/pgweave/pgweave/pg/types/jsonpath"
	"github.com/pgweave/pgweave/pg/types/numeric"
)

// follow applies the chain of accessors that starts at n to an item, and adds the results to out.
func (r *evaluator) follow(n *jsonpath.Node, it Item, out *sequence) error {
	if n == nil {
		return out.add(r.Env, it)
	}
	if !r.lax || !it.is(jsonb.KindArray) || !unwraps(n) {
		return r.step(n, it, out)
	}
	for _, element := range it.children() {
		if err := r.step(n, element, out); err != nil {
			return err
		}
	}
	return nil
}

// unwraps reports whether lax mode applies an accessor to an array's elements, and not to the array.
func unwraps(n *jsonpath.Node) bool {
	return n.Op == jsonpath.Key || n.Op == jsonpath.AnyKey || n.Op == jsonpath.Filter ||
		n.Op == jsonpath.Method && n.Text != "type" && n.Text != "size"
}

func (r *evaluator) step(n *jsonpath.Node, it Item, out *sequence) (err error) {
	if err := r.Env.Context.Err(); err != nil {
		return err
	}
	switch n.Op {
	case jsonpath.Literal:
		it = Item{Doc: jsonb.Doc(n.Text)}
	case jsonpath.Variable:
		it, err = r.variable(n.Text)
	case jsonpath.Root:
		it = r.root
	case jsonpath.Current:
		it = r.current
	case jsonpath.Last:
		it = integer(int64(r.last))
	case jsonpath.Key:
		return r.member(n, it, out)
	case jsonpath.AnyKey:
		if !it.is(jsonb.KindObject) {
			return r.structuralError(sqlerr.JSONObjectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
		}
		return r.followEach(n.Next, it, out)
	case jsonpath.AnyElement:
		if !r.lax && !it.is(jsonb.KindArray) {
			return r.structuralError(sqlerr.JSONArrayNotFound, "jsonpath wildcard array accessor can only be applied to an array")
		}
		return r.elements(n.Next, it, out)
	case jsonpath.Descendants:
		return r.descendants(n, it, out)
	case jsonpath.Index:
		return r.index(n, it, out)
	case jsonpath.Filter:
		if passes, err := r.filter(n.Args[0], it); err != nil || !passes {
			return err
		}
	case jsonpath.Method:
		return r.method(n, it, out)
	case jsonpath.Plus, jsonpath.Minus:
		return r.signed(n, it, out)
	case jsonpath.Add, jsonpath.Subtract, jsonpath.Multiply, jsonpath.Divide, jsonpath.Modulo:
		it, err = r.arithmetic(n, it)
	default:
		var t truth
		t, err = r.test(n, it)
		it = t.item()
	}
	if err != nil {
		return err
	}
	return r.follow(n.Next, it, out)
}

// structuralError returns the error for an item that lacks what an accessor needs, such as a key. It returns nil if
// such errors are ignored.
func (r *evaluator) structuralError(code sqlerr.Code, message string) error {
	if r.ignoreStructuralErrors {
		return nil
	}
	return fail(code, "%s", message)
}

func (r *evaluator) member(n *jsonpath.Node, it Item, out *sequence) error {
	if !it.is(jsonb.KindObject) {
		return r.structuralError(sqlerr.JSONMemberNotFound, "jsonpath member accessor can only be applied to an object")
	}
	if value, end := it.Doc.FieldAfter(0, n.Text); value != "" {
		return r.follow(n.Next, Item{Doc: value, origin: it.origin, at: it.at + end - len(value)}, out)
	}
	if r.ignoreStructuralErrors {
		return nil // without making the message
	}
	return r.structuralError(sqlerr.JSONMemberNotFound, `JSON object does not contain key "`+n.Text+`"`)
}

func (r *evaluator) followEach(n *jsonpath.Node, container Item, out *sequence) error {
	for _, child := range container.children() {
		if err := r.follow(n, child, out); err != nil {
			return err
		}
	}
	return nil
}

// elements applies n to each element of an array. Any other item counts as an array of one element.
func (r *evaluator) elements(n *jsonpath.Node, it Item, out *sequence) error {
	if it.is(jsonb.KindArray) {
		return r.followEach(n, it, out)
	}
	return r.follow(n, it, out)
}

func (r *evaluator) descendants(n *jsonpath.Node, it Item, out *sequence) error {
	outer := r.ignoreStructuralErrors
	r.ignoreStructuralErrors = true
	defer func() { r.ignoreStructuralErrors = outer }()
	if n.From == 0 {
		// In silent mode, PostgreSQL drops an error at level 0 of .** if it goes on to the item's children.
		forgets := r.Silent && it.IsContainer()
		if err := r.follow(n.Next, it, out); err != nil && (!forgets || !IsSuppressible(err)) {
			return err
		}
	}
	return r.descend(n, it, 1, out)
}

func (r *evaluator) descend(n *jsonpath.Node, parent Item, level int, out *sequence) error {
	if level > n.To {
		return nil
	}
	for _, child := range parent.children() {
		// {last} stands for the leaves.
		if level >= n.From || n.From == jsonpath.LastLevel && n.To == jsonpath.LastLevel && !child.IsContainer() {
			if err := r.follow(n.Next, child, out); err != nil {
				return err
			}
		}
		if err := r.descend(n, child, level+1, out); err != nil {
			return err
		}
	}
	return r.Env.Context.Err()
}

func (r *evaluator) index(n *jsonpath.Node, it Item, out *sequence) error {
	if !r.lax && !it.is(jsonb.KindArray) {
		return r.structuralError(sqlerr.JSONArrayNotFound, "jsonpath array accessor can only be applied to an array")
	}
	var all sequence
	if err := r.elements(nil, it, &all); err != nil {
		return err
	}
	outer := r.last
	r.last = len(all.items) - 1
	defer func() { r.last = outer }()
	for _, bounds := range n.Args {
		from, err := r.subscript(bounds.Args[0], it)
		to := from
		if err == nil && len(bounds.Args) > 1 {
			to, err = r.subscript(bounds.Args[1], it)
		}
		if err == nil && (from < 0 || from > to || to >= len(all.items)) {
			err = r.structuralError(sqlerr.InvalidJSONSubscript, "jsonpath array subscript is out of bounds")
		}
		for i := max(from, 0); err == nil && i <= min(to, len(all.items)-1); i++ {
			err = r.follow(n.Next, all.items[i], out)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *evaluator) subscript(n *jsonpath.Node, it Item) (int, error) {
	items, err := r.collect(n, it)
	if err != nil {
		return 0, err
	}
	if !isOneNumber(items) {
		return 0, fail(sqlerr.InvalidJSONSubscript, "jsonpath array subscript is not a single numeric value")
	}
	truncated, err := numeric.Trunc(string(items[0].Doc), 0)
	if err != nil {
		return 0, err
	}
	index, fits := toInt32(truncated)
	if !fits {
		return 0, fail(sqlerr.InvalidJSONSubscript, "jsonpath array subscript is out of integer range")
	}
	return index, nil
}

func toInt32(x string) (int, bool) {
	n, ok := numeric.ToInt(x)
	return int(n), ok && n >= math.MinInt32 && n <= math.MaxInt32
}
