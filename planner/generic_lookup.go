package planner

import (
	"slices"

	"github.com/pgweave/pgweave/pg/lists"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// lookup copies a lookup join with constants in its slots. The plan that it is an alternative to has been filled.
func (f *filler) lookup(original *plan.Lookup) *plan.Lookup {
	l := new(*original)
	l.Originals = make(map[*plan.Remote]*plan.Remote, len(original.Originals))
	for own, shared := range original.Originals {
		// These two have the same SQL, so it is written once.
		r := new(*f.remote(shared))
		r.Keys, r.Choices, r.Rows, r.Probe = nil, nil, own.Rows, f.probe(own)
		f.originals, f.copies = append(f.originals, own), append(f.copies, r)
		l.Originals[r] = f.remote(shared)
	}
	l.Replaces, l.Node, l.Probed = f.replaced[l.Replaces], f.node(l.Node), lists.Map(l.Probed, f.remote)
	if l.Stop != nil && l.Stop.Ties != nil {
		l.Stop = new(*l.Stop)
		l.Stop.Ties = plan.Mapper{Expr: f.expr}.Apply(&plan.Sort{Keys: l.Stop.Ties}).(*plan.Sort).Keys
	}
	return l
}

func (f *filler) probe(r *plan.Remote) *plan.Probe {
	if r.Probe == nil || r.Probe.Key == nil {
		return r.Probe
	}
	p := new(*r.Probe)
	if p.Key, p.Value = f.expr(p.Key), f.expr(p.Value); p.KeyParam > 0 {
		p.One, p.Many = f.keyed(p.One, p.KeyParam), f.keyed(p.Many, p.KeyParam)
	}
	return p
}

// keyed fills a Remote that takes some slots as parameters, and then a key. It gives nil if the source cannot take the slots so.
func (f *filler) keyed(original *plan.Remote, slots int) *plan.Remote {
	if original == nil {
		return nil
	}
	slotTypes := plan.Types(f.slots[:slots])
	if dialect, err := f.options.dialectOf(original.Source); err != nil || dialect.TakesParameter == nil || !lists.Every(slotTypes, dialect.TakesParameter) {
		return nil
	}
	r := new(*original)
	r.Input = append(slices.Clip(f.values[:slots]), types.Null).Fill(r.Input)
	r.Prepared = &plan.Prepared{SQL: r.SQL, Arguments: types.NewBatch(slotTypes)}
	r.Prepared.Arguments.AppendRow(f.values[:slots])
	return r
}
