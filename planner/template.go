package planner

import (
	"context"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/internal/bind"
	"github.com/pgweave/pgweave/planner/internal/parse"
	"github.com/pgweave/pgweave/planner/internal/read"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/stmt"
)

// Queries that differ only in the literals that they compare with columns share a template: the first one's tree, in which the
// binder takes those literals for parameters. They are said to be lifted. A later text finds its template without being parsed.
// With all its literals blanked, it is the key of the list of those that are lifted. With only these blanked, it is the template's key.
//
// Whatever goes wrong with a template, the query's own text is parsed and bound, so an error and its position are always its own.

// mostLifted bounds a template's parameters. A longer list of values seldom comes again with the same length.
const mostLifted = 200

// blanked gives a text with only the types of some of its literals.
func blanked(sql string, literals []parse.Literal) string {
	text, copied := make([]byte, 0, len(sql)+4*len(literals)), 0
	for _, l := range literals {
		text = append(append(text, sql[copied:l.Start]...), 0)
		text, copied = append(strconv.AppendInt(text, int64(l.Type), 10), 0), l.End
	}
	return string(append(text, sql[copied:]...))
}

func pick(literals []parse.Literal, places []int) []parse.Literal {
	picked := make([]parse.Literal, len(places))
	for i, place := range places {
		picked[i] = literals[place]
	}
	return picked
}

// fromTemplate gives nil unless a query like this one has been parsed.
func (c *Cache) fromTemplate(sql string, literals []parse.Literal) *stmt.Select {
	places, ok := c.lifted.get(blanked(sql, literals))
	if !ok {
		return nil
	}
	lifted := pick(literals, places)
	t, ok := c.templates.get(blanked(sql, lifted))
	if !ok {
		return nil
	}
	s := &stmt.Select{Hints: t.Select.Hints, SQL: sql, Template: t, Literals: make([]string, len(lifted))}
	for i, l := range lifted {
		s.Literals[i] = l.Text
	}
	return s
}

// keepTemplate makes a parsed query the template of those like it.
func (c *Cache) keepTemplate(s *stmt.Select, literals []parse.Literal) {
	constants := map[int]*pg.A_Const{}
	for _, n := range read.ComparedConstants(s.Tree) {
		constants[int(n.Location)] = n
	}
	t := &stmt.Template{Select: s, Numbers: map[*pg.A_Const]int32{}}
	var places []int
	for place, l := range literals {
		if n := constants[l.Start]; n != nil && isWhole(l, n) {
			places, t.Params = append(places, place), append(t.Params, l.Type.Type())
			t.Numbers[n] = int32(len(places))
		}
	}
	if len(places) > 0 && len(places) <= mostLifted {
		c.templates.put(blanked(s.SQL, pick(literals, places)), t, treeBytes(len(s.SQL)))
		c.lifted.put(blanked(s.SQL, literals), places, 2*len(s.SQL))
	}
}

// isWhole reports whether a token is all of a constant. A string may go on in the next line.
func isWhole(l parse.Literal, n *pg.A_Const) bool {
	if l.Type == types.Unknown {
		return n.GetSval() != nil && n.GetSval().Sval == l.Text
	}
	return n.GetIval() != nil || n.GetFval().GetFval() == l.Text
}

// bindTemplate gives a nil query where the template does not serve.
func (c *Cache) bindTemplate(ctx context.Context, s *stmt.Select, scope Scope, audience Audience) (*plan.Query, []types.Value) {
	if len(scope.Params) > 0 {
		return nil, nil
	}
	scope.Params, scope.NoParams, scope.Lifted = s.Template.Params, false, s.Template.Numbers
	query, err := c.bind(ctx, s.Template.Select, scope, audience)
	if err != nil || slices.ContainsFunc(query.Params, needsBinder) {
		return nil, nil
	}
	values := make([]types.Value, len(s.Literals))
	for i, text := range s.Literals {
		// A value may be kept in a plan, and must not keep the whole text alive.
		if values[i], err = bind.ParseValue(ctx, query.Params[i], strings.Clone(text), scope.Settings); err != nil || bind.ReadsClock(query.Params[i].OID, text) {
			return nil, nil
		}
	}
	return query, values
}

// needsBinder reports whether there may be more to a literal of some type than its input function, as for regclass or a source's own type.
func needsBinder(t types.Type) bool {
	switch t.OID {
	case types.Numeric, types.Text, types.Varchar, types.Bpchar, types.UUID, types.Bool, types.Float4, types.Float8:
		return false
	}
	return !t.OID.IsInteger() && !t.OID.IsCalendar()
}
