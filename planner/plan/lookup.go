package plan

import (
	"slices"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/types"
)

// A Lookup is a second way to compute a part of a placed plan, without the engine: a lookup join. It reads the rows of one
// Remote, the driver, and asks the others for the rows that have their keys. It gives no row until it has them all, so if they
// turn out to be too many, the part that it replaces can still run instead.
type Lookup struct {
	Replaces Node
	// Branch has the same rows as Replaces. Its node is a chain of steps over the driver, as Chain takes apart. The right side of
	// each join, and the plan of each subquery, is a chain without joins over a Remote that has a Probe.
	Branch
	// Types matches Columns.
	Types []types.Type
	// Probed lists the Remotes that have a Probe.
	Probed []*Remote
	// Originals maps the driver, and each Remote that has a Probe, to the Remote of Replaces whose SQL it shares.
	Originals map[*Remote]*Remote
	// Slots gives each column of the chain a place in a row.
	Slots map[*Column]int
	// Stop is nil where all of the driver's rows are needed.
	Stop *Stop
	// MostRows is the most rows of the driver that are worth joining in Go.
	MostRows int
	// IsTentative is set where the driver is expected to have more, but only by a guess at what its filter keeps. Trying costs little,
	// since the engine takes over the rows that have been read.
	IsTentative bool
}

// A Stop lets a lookup join end once a Limit has enough rows. The driver's plan is then a Limit too, in the same order.
type Stop struct {
	// Step is the Limit's place in the chain.
	Step int
	// Batch is how many of the driver's rows are expected to be enough.
	Batch int
	// Ties is set where only the first keys of ORDER BY are the driver's, and has those. Rows that are equal in them must all be read.
	Ties []SortKey
}

// A Probe says how a lookup join finds the rows of a Remote that may match a row of its own.
type Probe struct {
	// Condition is the equality Op(Value, Key), as it stands in the plan. Value reads the Remote's columns, and Key the join's.
	// All four are nil where every row may match.
	Condition, Value, Key Expr
	Op                    *builtin.Func
	// Worth is the most keys that are sent. With more, the Remote is read whole. With 0, it is read at the same time as the driver.
	Worth int
	// Step is the place in the chain of the step that reads the Remote. Its keys are sent at the step AskAt, which may be earlier.
	Step, AskAt int
	// One and Many, which may be nil, are the Remote with a last parameter for one key, and for an array of up to MostInArray.
	// KeyParam is that parameter's index. Those before it are the query's, and their values are in the Remote's Prepared.
	One, Many             *Remote
	MostInArray, KeyParam int
}

// Describe gives EXPLAIN's note.
func (p *Probe) Describe() string {
	if p.Worth == 0 {
		return "looked up: read whole"
	}
	return "looked up: " + Describe(p.Value) + " among the values of " + Describe(p.Key)
}

// IsLookup reports whether a join is a step of a Lookup.
func IsLookup(j *Join) bool {
	leaf, _ := Chain(j.Right)
	r, ok := leaf.(*Remote)
	return ok && r.Probe != nil
}

// Chain follows first inputs down from n. It returns the leaf at the bottom, and the steps from there up to n.
func Chain(n Node) (leaf Node, steps []Node) {
	for input := firstInput(n); input != nil; input = firstInput(n) {
		n, steps = input, append(steps, n)
	}
	slices.Reverse(steps)
	return n, steps
}

func firstInput(n Node) Node {
	first, _ := passedOn(n)
	return first
}

// ReplaceAll copies a plan, putting each value of with in place of its key. It does not look into subqueries.
func ReplaceAll(n Node, with map[Node]Node) Node {
	if other := with[n]; other != nil {
		return other
	}
	return Mapper{Input: func(input Node) Node { return ReplaceAll(input, with) }}.Apply(n)
}

// Preferred returns the plan as it is expected to run: with its lookup joins, but for those that are tentative.
func (p *Placed) Preferred() Node {
	if len(p.Lookups) == 0 {
		return p.Node
	}
	with := map[Node]Node{}
	for _, l := range p.Lookups {
		if !l.IsTentative {
			with[l.Replaces] = l.Node
		}
	}
	return ReplaceAll(p.Node, with)
}

// KeyType returns the type as which two values can be put into one hash table, and reports whether there is one. Values are equal
// where types.AppendKey gives them the same bytes for that type.
func KeyType(a, b types.Type) (types.Type, bool) {
	isString := func(o types.OID) bool { return o.IsText() && o != types.Bpchar }
	switch {
	case a.OID.IsInteger() && b.OID.IsInteger():
		return types.Int8.Type(), true
	case a.OID.IsFloat() && b.OID.IsFloat():
		return types.Float8.Type(), true
	case isString(a.OID) && isString(b.OID):
		return types.Text.Type(), true
	}
	return a.OID.Type(), a.OID == b.OID && IsOrderedHere(a)
}

// IsOrderedHere reports whether types.Compare is all that it takes to order a type. An anonymous record can fail to compare.
func IsOrderedHere(t types.Type) bool {
	return t.OID.Ordered() && !t.OID.Involves(func(o types.OID) bool { return o.IsOpaque() || o == types.Record })
}
