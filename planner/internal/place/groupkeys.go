package place

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A partial grouping may make more groups than it needs, since they are grouped again here. This file uses that freedom to
// make it faster at a row store.

const (
	// From manyRows rows on, the time that a source takes for each of them matters.
	manyRows = 500_000
	// plainShare is the largest ratio of groups to rows at which sending more groups is better than computing their keys.
	plainShare = 1.0 / 50
)

// groupCheaply is groupRemote for a partial grouping whose keys may be finished here.
func (p *Placer) groupCheaply(r *plan.Remote, partial *plan.Aggregate, mayInventRow bool) plan.Node {
	partial.Input = r.Input
	cheaper := plan.ApplyToNode(p.Observer, "cheapenKeys", partial, func(n *plan.Aggregate) plan.Node { return p.cheapenKeys(r, n) })
	if finish, ok := cheaper.(*plan.Project); ok {
		if grouped := p.groupRemote(r, finish.Input.(*plan.Aggregate), mayInventRow); grouped != nil {
			return plan.Over(finish, grouped)
		}
	}
	return p.groupRemote(r, partial, mayInventRow)
}

// cheapenKeys replaces keys that take long to compute by cheaper ones that decide them, and computes the former in a Project
// above. The cheaper key is the column itself if that has few values, and else the start of a date's period.
func (p *Placer) cheapenKeys(r *plan.Remote, n *plan.Aggregate) plan.Node {
	if p.Dialects[r.Source].Columnar || p.isCutting {
		return n
	}
	rows := p.Model.Rows(r)
	if plain := p.regrouped(n, plainKey); rows >= manyRows && plain != nil && p.Model.Rows(plain) <= min(manyGroups, plainShare*rows) {
		return plain
	}
	if byPeriod := p.regrouped(n, p.periodKey); byPeriod != nil {
		return byPeriod
	}
	return n
}

// regrouped groups by what cheaper gives for each key that reads one column: a value of that column for which the key is the
// same, or nil. It returns nil if no key changes.
func (p *Placer) regrouped(n *plan.Aggregate, cheaper func(key plan.Expr, c *plan.Column) plan.Expr) plan.Node {
	grouped := &plan.Aggregate{Input: n.Input, Calls: n.Calls}
	var finish []plan.Item
	replaced := map[*plan.Column]plan.Expr{}
	for _, k := range n.Keys {
		if c := soleColumn(k.Expr); c != nil && c != k.Column && types.EqualIsSame(c.Typ) && plan.Size(k.Expr) <= largestTerm {
			replaced[k.Column] = cheaper(k.Expr, c)
		}
		if replaced[k.Column] == nil {
			grouped.Keys = append(grouped.Keys, k)
		}
	}
	for _, k := range n.Keys {
		e := replaced[k.Column]
		if e == nil {
			continue
		}
		i := slices.IndexFunc(grouped.Keys, func(other plan.Item) bool { return plan.Equal(other.Expr, e) })
		if i < 0 {
			i, grouped.Keys = len(grouped.Keys), append(grouped.Keys, p.Columns.Define("key", e))
		}
		with := map[*plan.Column]plan.Expr{soleColumn(k.Expr): grouped.Keys[i].Column}
		finish = append(finish, plan.Item{Column: k.Column, Expr: plan.Substitute(k.Expr, with)})
	}
	if finish == nil {
		return nil
	}
	return plan.Computing(grouped, finish...)
}

// soleColumn gives the column that e reads, or nil unless there is exactly one.
func soleColumn(e plan.Expr) *plan.Column {
	reads := plan.Reads(e)
	for c := range reads {
		if len(reads) == 1 {
			return c
		}
	}
	return nil
}

func plainKey(key plan.Expr, c *plan.Column) plan.Expr {
	if !isCostly(key) {
		return nil
	}
	return c
}

// periods are from the longest. Each lies within one of those before it.
var periods = []string{"year", "quarter", "month", "day"}

// formatsByPeriod matches, for each of periods, the formats of to_char that show no shorter one.
var formatsByPeriod = func() (formats []*regexp.Regexp) {
	fields := `"[^"\\]*"|[-/., ]|FM`
	for _, more := range []string{"YYYY|YY", "Q", "MM|Month|MONTH|Mon|MON", "DD|Day|Dy"} {
		fields += "|" + more
		formats = append(formats, regexp.MustCompile("^("+fields+")*$"))
	}
	return formats
}()

// periodKey gives the start of the period on which alone a key depends, as to_char(day, 'YYYY-MM') does on the month.
func (p *Placer) periodKey(key plan.Expr, c *plan.Column) plan.Expr {
	if c.Typ.OID != types.Date && c.Typ.OID != types.Timestamp {
		return nil
	}
	shortest, isByPeriod := 0, true
	plan.Walk(key, func(part plan.Expr) bool {
		period := p.periodOf(part, c)
		shortest, isByPeriod = max(shortest, period), isByPeriod && part != plan.Expr(c)
		return period < 0
	})
	if !isByPeriod {
		return nil
	}
	if c.Typ.OID == types.Date && periods[shortest] == "day" {
		return c
	}
	// A day at either end of the calendar has no period that date_trunc can give, and stands for itself.
	const firstDay, lastDay, microsPerDay = -730119, 2921939, 86400e6 // the years 1 to 9999
	midnight := func(day int64) plan.Expr {
		if c.Typ.OID == types.Timestamp {
			day *= microsPerDay
		}
		return &plan.Const{Value: types.NewInt(day), Typ: c.Typ}
	}
	start := plan.Apply("date_trunc", plan.Text(periods[shortest]), plan.Cast(c, types.Timestamp.Type()))
	isOrdinary := plan.And(plan.Compare(">=", c, midnight(firstDay)), plan.Compare("<=", c, midnight(lastDay)))
	guarded := plan.Case(c.Typ, isOrdinary, plan.Cast(start, c.Typ), c)
	p.Model.Expect(guarded, p.Model.Distinct(start))
	return guarded
}

// periodOf gives the place in periods on which e depends, if it is a slow call on the column c, and else -1.
func (p *Placer) periodOf(e plan.Expr, c *plan.Column) int {
	call, ok := e.(*plan.Call)
	if !ok || len(call.Args) != 2 || call.Func.Remote != nil {
		return -1
	}
	// Some zones have skipped a day, whose midnight may then be in the next month.
	isZoned := func(arg plan.Expr) bool {
		cast, ok := plan.AsForm(arg, builtin.Cast)
		return ok && cast.Args[0] == plan.Expr(c) && cast.Typ == types.Timestamptz.Type() && p.Settings.Zone.IsUTC()
	}
	switch a, b := call.Args[0], call.Args[1]; {
	case call.Func.Name == "date_trunc" && plan.IsConst(a) && isZoned(b):
		return slices.Index(periods, strings.ToLower(a.(*plan.Const).Value.Str()))
	case call.Func.Name == "to_char" && plan.IsConst(b) && (a == plan.Expr(c) || isZoned(a)):
		return slices.IndexFunc(formatsByPeriod, func(format *regexp.Regexp) bool { return format.MatchString(b.(*plan.Const).Value.Str()) })
	}
	return -1
}

// hideStatistics is for a server that expects a computed key to have as many values as its column. For a million sales by
// month, it would expect a group for each second, and find it not worthwhile to group with parallel workers. Of a union's
// columns it expects few values, so the rows are read through a union with a branch that is empty.
func (p *Placer) hideStatistics(n *plan.Aggregate) plan.Node {
	// With more keys, the server's guess for a union is large too.
	const mostKeys = 2
	rows, guess := p.Model.Rows(n.Input), 1.0
	for c := range plan.Reads(plan.Keys(n)...) {
		guess *= p.Model.Distinct(c)
	}
	if few := worthManyGroups * rows; rows < manyRows || len(n.Keys) > mostKeys || guess <= few || p.Model.Rows(n) > few {
		return n
	}
	grouped := &plan.Aggregate{Calls: n.Calls}
	items := slices.Clone(n.Keys)
	for i, k := range items {
		if k.Expr != plan.Expr(k.Column) {
			items[i] = p.Columns.Define("key", k.Expr)
		}
		grouped.Keys = append(grouped.Keys, plan.Item{Column: k.Column, Expr: items[i].Column})
	}
	items = withColumns(items, n.Input, plan.Used(&plan.Aggregate{Input: plan.OneRow(), Calls: n.Calls}))
	all, ok := p.copyOf(n.Input, items)
	if !ok {
		return n
	}
	none := &plan.Values{Columns: lists.Map(all.Columns, p.another)}
	grouped.Input = unionOf(items, all, plan.Branch{Node: none, Columns: none.Columns})
	return grouped
}
