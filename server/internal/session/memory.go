package session

import (
	"context"
	"slices"

	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/stmt"
)

// What a client makes its session keep is charged to limits.memory. These are estimates, in bytes.
const (
	// statementCost is that of a prepared statement, beside its text.
	statementCost = 512
	// A statement's trees, parsed and bound, take treeCost and treeFactor times its text.
	treeCost, treeFactor = 8 << 10, 100
	// cursorCost is that of a named portal, beside its trees and its rows.
	cursorCost = 16 << 10
	// To parse a text takes up to parseFactor times its length for a while. That is charged beyond longText.
	parseFactor, longText = 200, 64 << 10
	// copiesOfRow is how many times a row of COPY FROM may be in memory on its way to the source.
	copiesOfRow = 8

	// A session may always have so many cursors, and statements of so many bytes, whatever the others hold.
	freeCursors, freeBytes = 16, 256 << 10
	// warmCursors is how many cursors of a session keep their current batch in memory.
	warmCursors = 8
)

// Quotas are the parts of limits.memory that all sessions share.
type Quotas struct {
	// objects is for prepared statements and cursors, trees for the trees of prepared statements, and inputs for long texts of SQL
	// and long rows of COPY FROM.
	objects, trees, inputs *budget.Quota
	// Plans is for the planner's cache.
	Plans *budget.Quota
}

// NewQuotas takes them from a budget.
func NewQuotas(b *budget.Budget) Quotas {
	return Quotas{objects: b.NewQuota(4), trees: b.NewQuota(8), inputs: b.NewQuota(1), Plans: b.NewQuota(8)}
}

// A charge is what one prepared statement or cursor has cost. Its zero value is nothing.
type charge struct {
	// own counts towards the session's share. objects and trees were taken from those quotas.
	own, objects, trees int64
}

// chargeObject lets one session take half of the quota.
func (s *Session) chargeObject(bytes int64) (charge, error) {
	c, quota := charge{own: bytes}, s.shared.Quotas.objects
	if s.charged+bytes > freeBytes {
		if c.objects = bytes; s.charged+bytes > quota.Size()/2 || !quota.Take(bytes) {
			return charge{}, sqlerr.New(sqlerr.OutOfMemory, "no memory is left for another prepared statement or cursor").
				WithDetail("This session has %d prepared statements and %d portals.", len(s.statements), len(s.portals)).
				WithHint("Close those that are no longer needed, or raise limits.memory.")
		}
	}
	s.charged += bytes
	return c, nil
}

func (s *Session) refund(c charge) {
	s.charged -= c.own
	s.shared.Quotas.objects.Give(c.objects)
	s.shared.Quotas.trees.Give(c.trees)
}

func treeBytes(st *prepared) int64 { return treeCost + treeFactor*int64(len(st.text())) }

// chargeStatement drops the trees of a named statement if there is no room for them. It is then parsed again for each use.
func (s *Session) chargeStatement(st *prepared) (err error) {
	if st.charge, err = s.chargeObject(statementCost + int64(len(st.text()))); err != nil || st.statement == nil {
		return err
	}
	if s.shared.Quotas.trees.Take(treeBytes(st)) {
		st.charge.trees = treeBytes(st)
	} else {
		st.statement, st.bound, st.isTextOnly = nil, nil, true
	}
	return nil
}

func (s *Session) chargePortal(p *portal) (err error) {
	if p.listing.Name != "" && len(s.portals) >= freeCursors {
		p.cost, err = s.chargeObject(cursorCost + treeBytes(&p.prepared))
	}
	return err
}

// parseInRoom has a long text wait for the memory to parse it in. The parser cannot be interrupted, so after a cancel it finishes
// in the background.
func (s *Session) parseInRoom(ctx context.Context, sql string) ([]stmt.Statement, error) {
	if len(sql) <= longText {
		return s.gen.Plans.Parse(sql)
	}
	ctx, cancel := s.limited(ctx)
	defer cancel(nil)
	quota := s.shared.Quotas.inputs
	bytes := min(parseFactor*int64(len(sql)), quota.Size())
	if err := quota.Await(ctx, bytes); err != nil {
		return nil, err
	}
	var statements []stmt.Statement
	parsed := make(chan error, 1)
	go func() {
		var err error
		defer func() { parsed <- err }()
		defer quota.Give(bytes)
		defer sqlerr.Recover(nil, &err)
		statements, err = planner.Parse(sql)
	}()
	select {
	case err := <-parsed:
		return statements, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// warm brings a cursor's current batch back into memory, and may put away that of the cursor which was used longest ago.
func (s *Session) warm(p *portal) error {
	if p.listing.Name == "" {
		return nil
	}
	s.forgetWarm(p)
	s.warmPortals = append(s.warmPortals, p)
	if len(s.warmPortals) > warmCursors {
		s.warmPortals[0].cursor.park(s.shared.Spill)
		s.warmPortals = slices.Delete(s.warmPortals, 0, 1)
	}
	return p.cursor.unpark()
}

func (s *Session) forgetWarm(p *portal) {
	s.warmPortals = slices.DeleteFunc(s.warmPortals, func(other *portal) bool { return other == p || other.spent })
}

// A rowRoom is the memory that one COPY FROM holds for its longest row.
type rowRoom struct {
	quota *budget.Quota
	bytes int64
}

// grow waits until there is room for a row of so many bytes.
func (r *rowRoom) grow(ctx context.Context, row int) error {
	needed, most := int64(row)*copiesOfRow, r.quota.Size()
	if needed <= r.bytes {
		return nil
	} else if needed > most {
		return sqlerr.New(sqlerr.OutOfMemory, "a row of COPY is larger than %d MB, which is an eighth of limits.memory", most/copiesOfRow>>20).
			WithHint("Raise limits.memory.")
	}
	r.free()
	needed = min(2*needed, most)
	err := r.quota.Await(ctx, needed)
	if err == nil {
		r.bytes = needed
	}
	return err
}

func (r *rowRoom) free() {
	r.quota.Give(r.bytes)
	r.bytes = 0
}
