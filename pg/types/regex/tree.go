package regex

// An expr says which strings match, and nothing of groups or preferences.
type expr struct {
	op   exprOp
	subs []*expr
	// set is for opChar, holds and isAnchor for opAssert, min and max for opRepeat, and the rest for opLook.
	set             *charSet
	holds           assertion
	isAnchor        bool
	min, max        int
	behind, negated bool
}

type exprOp uint8

const (
	opSequence exprOp = iota
	opChoice
	opRepeat
	opChar
	opAssert
	opLook
	// opBackref approximates a back-reference by the referenced group's pattern without its assertions. That matches
	// everything that the back-reference can, and the second pass checks the text.
	opBackref
)

const unbounded = 1 << 30

func sequence(subs ...*expr) *expr { return &expr{op: opSequence, subs: subs} }

func repeated(e *expr, least, most int) *expr {
	if least == 1 && most == 1 {
		return e
	}
	return &expr{op: opRepeat, subs: []*expr{e}, min: least, max: most}
}

// traits say how a part chooses among matches, and what is inside it.
type traits uint8

const (
	longer traits = 1 << iota
	shorter
	// mixed marks a part with both preferences inside.
	mixed
	hasCaptures
	hasBackrefs

	preference = longer | shorter
)

// inherited is what a part passes to the one around it, besides its preference.
func (t traits) inherited() traits {
	if t&preference == preference {
		t |= mixed
	}
	return t &^ preference
}

// then returns the traits of two parts in sequence. The first of them that has a preference decides.
func (t traits) then(next traits) traits {
	if t&preference != 0 {
		return (t | next).inherited() | t&preference
	}
	return (t | next).inherited() | next&preference
}

// A part is a subexpression to which the second pass assigns a span of the match.
type part struct {
	kind   partKind
	expr   *expr
	traits traits
	subs   []*part
	// group is what a capture sets or a reference repeats. min and max bound an iteration or a reference.
	group, min, max int
	ignoreCase      bool
	// entry and exit are its states in the program.
	entry, exit int
}

type partKind uint8

const (
	plain partKind = iota
	pair
	choice
	iteration
	capture
	reference
)

func pairOf(left, right *part, t traits) *part {
	return &part{kind: pair, expr: sequence(left.expr, right.expr), traits: t, subs: []*part{left, right}}
}

// A quantifier such as {3} has no preference of its own.
type quantifier struct {
	min, max int
	prefers  traits
}

var once = quantifier{min: 1, max: 1}

func (q quantifier) apply(atom *part) *part {
	whole := &part{expr: repeated(atom.expr, q.min, q.max), traits: q.prefers.then(atom.traits), min: q.min, max: q.max}
	switch {
	case q == once:
		return atom
	case atom.traits&(hasCaptures|hasBackrefs) == 0:
	case q.min > 0 && atom.traits&hasBackrefs == 0:
		// Only the last round sets the groups, so the rounds before it are one plain part.
		most := q.max - 1
		if q.max == unbounded {
			most = unbounded
		}
		whole.kind = pair
		whole.subs = []*part{{expr: repeated(atom.expr, q.min-1, most), traits: whole.traits & preference}, atom}
	default:
		whole.kind, whole.subs = iteration, []*part{atom}
	}
	return whole
}

// chain concatenates a branch's pieces. Consecutive pieces that have no group and no conflicting preferences become one
// part.
func chain(pieces []*part) *part {
	var parts []*part
	run := &part{expr: sequence()}
	for _, piece := range pieces {
		if (run.traits | piece.traits).inherited() == 0 {
			run.expr.subs = append(run.expr.subs, piece.expr)
			run.traits |= piece.traits
			continue
		}
		if len(run.expr.subs) > 0 {
			parts = append(parts, run)
		}
		parts = append(parts, piece)
		run = &part{expr: sequence()}
	}
	if len(run.expr.subs) > 0 || len(parts) == 0 {
		parts = append(parts, run)
	}
	rest := parts[len(parts)-1]
	for i := len(parts) - 2; i >= 0; i-- {
		rest = pairOf(parts[i], rest, parts[i].traits.then(rest.traits))
	}
	return rest
}

func choiceOf(branches []*part) *part {
	if len(branches) == 1 {
		return branches[0]
	}
	whole := &part{kind: choice, expr: &expr{op: opChoice}, traits: longer, subs: branches}
	for _, branch := range branches {
		whole.expr.subs = append(whole.expr.subs, branch.expr)
		whole.traits = whole.traits.then(branch.traits)
	}
	return whole
}
