package bind

import (
	"context"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/internal/access"
	"github.com/pgweave/pgweave/internal/builtin"
	"github.com/pgweave/pgweave/internal/builtin/fn"
	"github.com/pgweave/pgweave/internal/plan"
	"github.com/pgweave/pgweave/internal/sqlerr"
	"github.com/pgweave/pgweave/internal/types"
	"github.com/pgweave/pgweave/planner/internal/parse"
)

var policyClause = clause{name: "policy expressions"}

// admit checks the grant on a table or a view that the statement itself names, and gives the rules under which it is read.
// What a rule's own subqueries read is not the user's to be granted, and is read whole.
func (b *binder) admit(kind string, name catalog.Name) ([]access.Rule, error) {
	if b.inPolicy {
		return nil, nil
	}
	if !slices.Contains(b.reads, name) {
		b.reads = append(b.reads, name)
	}
	if len(b.openViews) == 0 && !b.scope.User.MaySelect(name) {
		return nil, access.Denied(kind, name.String())
	}
	return b.scope.User.Reading(name, b.openViews), nil
}

// restrict puts a table's or a view's rows under some rules, and its relation's fields with them.
func (b *binder) restrict(name catalog.Name, node plan.Node, r *relation, rules []access.Rule) (plan.Node, error) {
	if rules == nil {
		return node, nil
	}
	row := policyRow{binder: b, name: name, fields: slices.Clone(r.fields)}
	shown, err := row.passes(rules)
	if err != nil {
		return nil, err
	} else if shown != nil {
		node = plan.Barrier(plan.Where(node, plan.Conjuncts(shown)...))
	}
	var items []plan.Item
	err = row.mask(rules, func(place int, masked plan.Expr) {
		if column, ok := r.fields[place].expr.(*plan.Column); ok && slices.Contains(r.primaryKey, column) {
			r.primaryKey = nil
		}
		items = append(items, b.define(r.fields[place].name, masked))
		r.fields[place].expr = items[len(items)-1].Column
	})
	return plan.Computing(node, items...), err
}

// A policyRow is a row as rules see it, with no mask. Each use of a rule binds it anew, so no two share a subquery.
type policyRow struct {
	*binder
	name   catalog.Name
	fields []field
}

// passes gives the condition that one of the rules lets the row through, or nil where one has no filter.
func (p policyRow) passes(rules []access.Rule) (plan.Expr, error) {
	if rules == nil || slices.ContainsFunc(rules, func(r access.Rule) bool { return r.Rows == "" }) {
		return nil, nil
	}
	arms, err := mapAll(rules, func(r access.Rule) (plan.Expr, error) {
		return p.bind(r.Rows, "the row filter of "+p.name.String(), func(v value) (plan.Expr, error) { return p.assign(v, types.Bool, "a row filter") })
	})
	if err != nil {
		return nil, err
	}
	return plan.Or(arms...), nil
}

// mask tells show of each field that the rules hide. It fails for a mask whose column is gone, which may only have a new name.
func (p policyRow) mask(rules []access.Rule, show func(place int, masked plan.Expr)) error {
	for _, r := range rules {
		for column := range r.Masks {
			if !slices.ContainsFunc(p.fields, func(f field) bool { return f.name == column }) {
				missing := sqlerr.New(sqlerr.UndefinedColumn, `%s has no column "%s" to mask`, p.name, column)
				return withColumnHint(missing, column, []*relation{{name: p.name.Table, fields: p.fields}})
			}
		}
	}
	for place, f := range p.fields {
		if masked, err := p.masked(f, rules); err != nil {
			return err
		} else if masked != f.expr {
			show(place, masked)
		}
	}
	return nil
}

// masked is clear where a rule without a mask lets the row through, and else has the mask of the first rule that does.
func (p policyRow) masked(f field, rules []access.Rule) (plan.Expr, error) {
	hides := func(r access.Rule) bool { return r.Masks[f.name] != "" }
	if !slices.ContainsFunc(rules, hides) {
		return f.expr, nil
	}
	clearFirst := append(slices.DeleteFunc(slices.Clone(rules), hides), slices.DeleteFunc(slices.Clone(rules), func(r access.Rule) bool { return !hides(r) })...)
	var arms []plan.Expr
	for i, r := range clearFirst {
		shown, err := f.expr, error(nil)
		if hides(r) {
			shown, err = p.bind(r.Masks[f.name], "the mask of "+p.name.String()+"."+f.name, func(v value) (plan.Expr, error) { return p.asColumn(v, f) })
		}
		if err != nil {
			return nil, err
		}
		if r.Rows == "" || i == len(rules)-1 {
			arms = append(arms, shown)
			break
		}
		passes, err := p.passes([]access.Rule{r})
		if err != nil {
			return nil, err
		}
		arms = append(arms, passes, shown)
	}
	if len(arms) == 1 {
		return arms[0], nil
	}
	return plan.Case(f.expr.Type(), arms...), nil
}

// asColumn gives a mask its column's type, so that the system catalogs are true for every user.
func (p policyRow) asColumn(v value, f field) (plan.Expr, error) {
	if _, err := p.assignTo(v, catalog.Column{Name: f.name, Type: f.expr.Type()}); err != nil {
		return nil, err
	}
	return p.convert(v, f.expr.Type())
}

// bind gives a rule's SQL the same meaning for every client, as a view has.
func (p policyRow) bind(sql, what string, settle func(value) (plan.Expr, error)) (e plan.Expr, err error) {
	outer, openViews, inPolicy := p.scope, p.openViews, p.inPolicy
	p.scope, p.openViews, p.inPolicy, p.isRestricted = outer.ofSchema(p.name.Schema), nil, true, true
	defer func() { p.scope, p.openViews, p.inPolicy = outer, openViews, inPolicy }()

	q := p.root().child()
	q.clause, q.names = policyClause, []entry{{relation: &relation{name: p.name.Table, table: p.name, fields: p.fields}, named: true, open: true}}
	q.relations = []*relation{q.names[0].relation}
	var v value
	node, err := parseExpression(sql)
	if p.steps += stepsPerByte * len(sql); err == nil {
		v, err = q.expr(node)
	}
	if err == nil {
		e, err = settle(v)
	}
	if err != nil {
		return nil, locate(err, nowhere).WithDetail("This is in %s.", what)
	}
	return e, nil
}

func parseExpression(sql string) (*pg.Node, error) {
	// The text may end in a comment.
	statements, err := parse.Statements("SELECT (" + strings.TrimRight(sql, "; \t\r\n") + "\n)")
	if err != nil {
		return nil, err
	}
	s := statements[0].Stmt.GetSelectStmt()
	if len(statements) > 1 || len(s.GetTargetList()) != 1 || s.FromClause != nil || s.WhereClause != nil {
		return nil, sqlerr.New(sqlerr.SyntaxError, "a row filter or a mask must be one expression")
	}
	return s.TargetList[0].GetResTarget().Val, nil
}

// Rule binds a role's rule for no user, to find its mistakes.
func Rule(ctx context.Context, snapshot catalog.Snapshot, name catalog.Name, rule access.Rule) error {
	b := newBinder(ctx, Scope{Snapshot: snapshot}, "")
	s, err := b.root().child().namedSource(&pg.RangeVar{Schemaname: name.Schema, Relname: name.Table, Inh: true, Location: nowhere})
	if err == nil {
		_, err = b.restrict(name, s.node, s.top, []access.Rule{rule})
	}
	return err
}

// attribute binds pgweave.attribute. It is a constant, so whatever is cached by a plan is cached by its value.
func (q *level) attribute(n *pg.FuncCall) (plan.Expr, error) {
	if len(n.Args) != 1 || n.Args[0].GetAConst().GetSval() == nil || decoration(n) != "" {
		return nil, refuse(n.Location, "pgweave.attribute of anything but one name in quotes")
	}
	if q.scope.User == nil {
		return &plan.Call{Func: noUser, Typ: types.Text.Type()}, nil
	}
	text, err := q.scope.User.Attribute(n.Args[0].GetAConst().GetSval().Sval)
	if err != nil {
		return nil, locate(err, n.Location)
	}
	return plan.Text(text), nil
}

var noUser = &builtin.Func{Name: "pgweave.attribute", Volatility: builtin.Stable, Def: fn.Def{
	Eval: func(*fn.Call, []types.Value) (types.Value, error) {
		return types.Null, sqlerr.New(sqlerr.UndefinedObject, "pgweave.attribute has no user in a refresh or a load")
	},
}}
