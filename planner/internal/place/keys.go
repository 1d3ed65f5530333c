package place

import (
	"cmp"
	"slices"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/planner/internal/cost"
	"github.com/pgweave/pgweave/planner/plan"
)

const (
	// worthNarrowing is the fewest bytes that a Remote must send to be worth a bind join, which makes it wait for the other
	// side.
	worthNarrowing = 8_000
	// worthKeyShare is the largest share of a Remote's distinct values that the keys may match. More would save too few rows.
	worthKeyShare = 0.5
	// maxBatchedKeys is how many keys go, in several queries, to a source that takes fewer in one.
	maxBatchedKeys = 20_000
	// A list of more than manyKeys takes long to write and to plan. It pays only if a table has rowsPerKey rows for each.
	manyKeys, rowsPerKey = 50_000, 16
)

// A bindCandidate is a possible bind join: a KeyFilter, and the Remote that it would be added to.
type bindCandidate struct {
	plan.KeyFilter
	to *plan.Remote
	// bypassed, if it is set, is the Remote that the join itself compares with. Its keys are better, if they come in time.
	bypassed *plan.Remote
}

// A candidateFinder collects the possible bind joins of a placed plan.
type candidateFinder struct {
	origins     map[*plan.Column]*plan.Remote
	definitions map[*plan.Column]plan.Expr
	// projects has the Project directly above each Remote that has one.
	projects   map[*plan.Remote]*plan.Project
	candidates []bindCandidate
	choices    []choiceCandidate
	orsTried   int
}

// sendKeys chooses the bind joins. It visits the Remotes from smallest to largest, and each may send keys only to those that
// come later, so no two wait for each other.
func (p *Placer) sendKeys(root plan.Node) {
	waiting := plan.Remotes(root)
	if len(waiting) < 2 {
		return
	}
	found := p.findBindCandidates(root)
	isWaiting := func(f plan.KeyFilter) bool { return slices.Contains(waiting, f.From) }
	for len(waiting) > 0 && !p.isCanceled() {
		from := slices.MinFunc(waiting, func(a, b *plan.Remote) int { return cmp.Compare(a.Rows, b.Rows) })
		waiting = slices.DeleteFunc(waiting, func(r *plan.Remote) bool { return r == from })
		for _, l := range found.candidates {
			if l.From == from && slices.Contains(waiting, l.to) && (from.Source == l.to.Source || plan.MayCopy(from.Input)) {
				p.tryBindJoin(l, found.candidates)
			}
		}
		for _, c := range found.choices {
			keys := c.Keys()
			isLast := slices.ContainsFunc(keys, func(f plan.KeyFilter) bool { return f.From == from }) && !slices.ContainsFunc(keys, isWaiting)
			if isLast && slices.Contains(waiting, c.to) {
				p.tryChoice(c)
			}
		}
	}
}

func (p *Placer) tryBindJoin(l bindCandidate, all []bindCandidate) {
	if l.bypassed != nil && l.bypassed.Rows < l.to.Rows {
		return
	}
	keys, values := min(l.From.Rows, p.Model.Distinct(l.Key)), p.Model.Distinct(l.Value)
	l.Worth = p.maxKeys(l)
	if p.Strategy != Bind {
		longest := float64(manyKeys)
		for _, t := range plan.Tables(l.to.Input) {
			longest = max(longest, t.Rows/rowsPerKey)
		}
		l.Worth = int(min(float64(l.Worth), longest, worthKeyShare*min(values, l.to.Rows)))
		isSmall := l.to.Rows*cost.Width(l.to.Columns) < worthNarrowing && (keys > float64(l.Worth) || !relaysKeys(l.to, all))
		// The run checks the real number of keys against Worth. So too many estimated keys rule the join out only if the
		// estimate is reliable.
		if isSmall || keys > float64(l.Worth) && hasReliableEstimate(l.From) {
			return
		}
	}
	if l.Worth == 0 || p.remote(plan.Where(l.to.Input, sampleOf(l.KeyFilter))) == nil {
		return
	}
	l.to.Keys = append(l.to.Keys, l.KeyFilter)
	share := 1.0
	if keys <= float64(l.Worth) {
		share = min(1, keys/values)
	}
	p.narrowEstimate(l.to, share, l.KeyFilter)
}

// sampleOf gives a condition of the form that a list of keys has.
func sampleOf(f plan.KeyFilter) plan.Expr {
	return plan.Predicate(builtin.In.With(f.Op), f.Value, plan.Null(f.Key.Type()))
}

// narrowEstimate notes that keys leave a share of a Remote's rows, unless an earlier run has shown how many they leave.
func (p *Placer) narrowEstimate(r *plan.Remote, share float64, keys ...plan.KeyFilter) {
	r.Rows, r.Signature = max(1, r.Rows*share), p.Model.Narrowed(r.Signature, keys)
	if rows, ok := p.Model.Seen.Rows(r.Signature); ok {
		r.Rows = rows
	}
}

// maxKeys returns how many keys the receiving Remote can take. That exceeds the dialect's MaxKeys if the keys can be split
// over several queries: each query must see the same rows, and no row may match two keys.
func (p *Placer) maxKeys(l bindCandidate) int {
	longest := p.Dialects[l.to.Source].MaxKeys
	if p.Dialects[l.to.Source].Scans {
		return longest
	}
	rows := l.to.Input
	dependsOnAllRows := plan.Has[*plan.Limit](rows) || plan.Has[*plan.Window](rows)
	if longest > 0 && l.Op.Volatility == builtin.Immutable && !plan.HasVolatile(rows) && !dependsOnAllRows {
		return max(longest, maxBatchedKeys)
	}
	return longest
}

// hasReliableEstimate reports whether a Remote's row count comes from table statistics alone, with no guess at what a filter
// keeps.
func hasReliableEstimate(r *plan.Remote) bool {
	hasCount := func(t *catalog.Table) bool { return t.Rows >= 0 }
	return len(r.Keys)+len(r.Choices) == 0 && !plan.Has[*plan.Filter](r.Input) && lists.Every(plan.Tables(r.Input), hasCount)
}

func (p *Placer) findBindCandidates(root plan.Node) *candidateFinder {
	l := &candidateFinder{origins: map[*plan.Column]*plan.Remote{}, definitions: map[*plan.Column]plan.Expr{}, projects: map[*plan.Remote]*plan.Project{}}
	repeated := plan.ColumnSet{}
	plan.Visit(root, func(n plan.Node, _ []plan.Expr) {
		if r, ok := n.(*plan.Remote); ok {
			for _, c := range r.Columns {
				repeated[c] = repeated[c] || l.origins[c] != nil && l.origins[c] != r
				l.origins[c] = r
			}
		}
		if project, ok := n.(*plan.Project); ok && asRemote(project.Input) != nil {
			l.projects[asRemote(project.Input)] = project
		}
		for _, it := range plan.Items(n) {
			if it.Expr != plan.Expr(it.Column) {
				l.definitions[it.Column] = it.Expr
			}
		}
	})
	// A subquery that a rule copied has two Remotes with the same columns.
	for c, isRepeated := range repeated {
		if isRepeated {
			delete(l.origins, c)
		}
	}
	plan.Visit(root, func(n plan.Node, _ []plan.Expr) {
		if p.isCanceled() {
			return
		}
		switch n := n.(type) {
		case *plan.Filter:
			l.narrow(n.Input, n.Conditions)
			l.either(n.Input, n.Conditions)
		case *plan.Join:
			if n.Kind != plan.Full {
				l.narrow(n.Right, n.On)
				l.narrowByEquals(n.Right, n.Left, n.On)
			}
			if n.Kind == plan.Inner || n.Kind == plan.Semi {
				l.narrow(n.Left, n.On)
				l.narrowByEquals(n.Left, n.Right, n.On)
			}
			if n.Kind == plan.Inner {
				l.either(n, n.On)
			}
		}
	})
	return l
}

// narrow adds a candidate for each comparison among the conditions that compares n's columns with another Remote's. The caller
// ensures that rows of n which fail a condition do not affect the result.
func (l *candidateFinder) narrow(n plan.Node, conditions []plan.Expr) {
	for _, condition := range conditions {
		c, ok := plan.AsComparison(condition)
		if !ok || !plan.IsMovable(c) {
			continue
		}
		for _, c := range []*plan.Call{c, plan.Commute(c)} {
			if c == nil || !c.Func.IsEquality() && !isBound(c) || plan.Reads(c.Args[1]).AnyFrom(n) {
				continue
			}
			if from, key := l.origin(c.Args[1]); from != nil {
				l.descend(n, plan.KeyFilter{From: from, Key: key, Op: c.Func, Value: c.Args[0]})
			}
		}
	}
}

// origin traces e back to the one Remote that it is computed from, and returns that Remote and e in terms of its columns. It
// returns a nil Remote if there is none.
func (l *candidateFinder) origin(e plan.Expr) (*plan.Remote, plan.Expr) {
	for ok := true; ok && plan.IsMovable(e); e, ok = plan.Inline(e, l.definitions) {
		reads := plan.Reads(e)
		// e must be NULL when its column is. Otherwise, as with coalesce(k, 0), an outer join above the Remote could produce a
		// key that none of the Remote's rows has.
		if len(reads) != 1 || !reads.Within(plan.Propagates(e)) {
			break
		}
		for c := range reads {
			if l.origins[c] != nil || l.definitions[c] == nil {
				return l.origins[c], e
			}
		}
	}
	return nil, nil
}

// descend moves a key filter down to the Remotes in n, through the steps where dropping rows early does not change the result.
func (l *candidateFinder) descend(n plan.Node, f plan.KeyFilter) {
	reads := plan.Reads(f.Value)
	// Of an inner join's sides, only one can have the columns.
	for join, ok := n.(*plan.Join); ok && join.Kind != plan.Full; join, ok = n.(*plan.Join) {
		if n = join.Left; join.Kind == plan.Inner && reads.AllFrom(join.Right) {
			n = join.Right
		}
	}
	if len(reads) == 0 || !reads.AllFrom(n) {
		return
	}
	through := func(input plan.Node, definitions map[*plan.Column]plan.Expr) {
		below := f
		var ok bool
		if below.Value, ok = plan.Inline(f.Value, definitions); ok && plan.IsMovable(below.Value) {
			l.descend(input, below)
		}
	}
	switch n := n.(type) {
	case *plan.Remote:
		if f.Op.IsEquality() {
			l.candidates = append(l.candidates, bindCandidate{KeyFilter: f, to: n})
		} else {
			l.choices = append(l.choices, choiceCandidate{KeyChoice: plan.KeyChoice{{Keys: []plan.KeyFilter{f}}}, to: n})
		}
	case *plan.Filter:
		l.descend(n.Input, f)
	case *plan.Project:
		through(n.Input, plan.Definitions(n.Items))
	case *plan.Aggregate:
		keys := plan.Definitions(n.Keys)
		if n.Sets == nil && reads.Within(plan.SetOf(plan.Defined(&plan.Aggregate{Keys: n.Keys})...)) {
			through(n.Input, keys)
		}
	case *plan.SetOp:
		for _, b := range n.Branches {
			through(b.Node, plan.Pairing(n.Columns, b.Columns))
		}
	}
}
