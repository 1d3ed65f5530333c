package session

import (
	"context"
	"slices"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/planner/stmt"
	"github.com/pgweave/pgweave/server/internal/session/temptable"
)

func (s *Session) tempName(name catalog.Name) temptable.Name {
	return temptable.Name{Owner: s.identity.name, Table: name.Table}
}

func (d ddl) createTemp(c *stmt.CreateTable, tag string) (_ string, err error) {
	if _, exists := d.temp.Find(d.tempName(c.Name)); exists {
		return tag, d.alreadyExists(c)
	} else if err := d.temp.CheckRoom(); err != nil {
		return "", err
	}
	t := temptable.Table{Name: d.tempName(c.Name), OnCommit: c.OnCommit}
	if t.Columns, err = d.newColumns(c, d.portal.bound); err != nil {
		return "", err
	}
	if c.Select == nil || c.NoData {
		d.temp = d.temp.With(t)
		return tag, nil
	}
	count, err := d.fill(d.ctx, d.portal, t)
	return d.portal.counted("SELECT", count, err)
}

// fill adds a portal's rows to a temporary table, all or none, and counts them.
func (s *Session) fill(ctx context.Context, p *portal, t temptable.Table) (count int64, err error) {
	s.temp, count, err = s.temp.Insert(t, s.shared.Spill, func(add temptable.Adder) error { return s.readAll(ctx, p, visitor(add)) })
	return count, err
}

func (s *Session) insertTemp(ctx context.Context, p *portal) (count int64, err error) {
	target := p.bound.write.Table
	t, exists := s.temp.Find(s.tempName(target.Name))
	if !exists || !slices.Equal(t.Columns, target.Columns) {
		return 0, sqlerr.New(sqlerr.UndefinedTable, `relation "%s" was dropped after the statement was bound`, target.Name.Table)
	}
	return s.fill(ctx, p, t)
}
