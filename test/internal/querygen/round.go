package querygen

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pgweave/pgweave/pg/types"
)

// literalForms compare a column with literals.
var literalForms = []string{
	"{c} <> {v}", "{c} = {v}", "{v} <= {c}", "{c} < {v}", "{c} IN ({v}, {v}, {v})", "{c} NOT IN ({v}, {v})", "{c} BETWEEN {v} AND {v}",
}

var (
	literalTypes = []types.OID{
		types.Int4, types.Int4, types.Text, types.Int8, types.Int2, types.Numeric, types.Varchar, types.Bpchar, types.Date, types.Timestamp, types.Timestamptz,
	}
	plainColumn = regexp.MustCompile(`^\w+\.\w+$`)
)

// literalTest gives a condition whose literals, and nothing else, depend on the round. It gives "" outside rounds.
func (b *builder) literalTest(s scope) string {
	if b.round == 0 {
		return ""
	}
	defer b.part()()
	o := pick(b, literalTypes)
	columns := slices.DeleteFunc(slices.Clone(s.ofType(o)), func(e expr) bool { return !plainColumn.MatchString(e.sql) })
	if len(columns) == 0 {
		return ""
	}
	b.lazy++
	form := strings.ReplaceAll(pick(b, literalForms), "{c}", pick(b, columns).sql)
	isUntyped := b.chance(40)
	return placeholder.ReplaceAllStringFunc(form, func(string) string {
		const oneWildIn = 10
		p, choice := b.pool(o, true), mix(b.next()+b.round)
		values := p.mild
		if choice%oneWildIn == 0 {
			values = p.wild
		}
		text := values[choice/oneWildIn%uint64(len(values))]
		if isUntyped {
			return quote(text)
		}
		return constant(o, text).sql
	})
}
