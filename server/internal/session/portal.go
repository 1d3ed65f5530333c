package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pgweave/pgweave/catalog/access"
	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/exec/profile"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/pg/types/datetime"
	"github.com/pgweave/pgweave/planner/stmt"
	"github.com/pgweave/pgweave/server/internal/pgcatalog"
	"github.com/pgweave/pgweave/server/internal/session/settings"
	"github.com/pgweave/pgweave/wire"
)

// A portal is a statement with its arguments, and how far it has run. It ends with its transaction,
// unless it is a cursor WITH HOLD.
type portal struct {
	number int
	// listing is how pg_cursors shows the portal, unless it is hidden. Neither changes once the session has the portal.
	listing pgcatalog.Cursor
	hidden  bool
	// prepared is a copy, which a later binding of the statement leaves alone.
	prepared
	args []types.Value
	// owner is the user whom the session acted as.
	owner string
	cost  charge
	record

	// ctx lasts until stop, across the messages that fetch from the portal.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// cursor is nil until the first Execute.
	cursor *cursor
	// sendsAllAs is set where the first Execute or a COPY takes every row. No setting can then change midway, so a source may encode the rows.
	sendsAllAs []wire.Column
	// isSuspended is set between two Executes, where the first reached its limit of rows.
	isSuspended bool
	// spent is set once the portal has failed, or has run a statement that returns no rows.
	spent bool
}

func (s *Session) newPortal(name string, st *prepared, columns []wire.Column) *portal {
	s.portalCount++
	p := &portal{
		number: s.portalCount, owner: s.identity.name, prepared: *st, hidden: st.simple, listing: pgcatalog.Cursor{Name: name, Statement: st.sql, Created: s.received},
	}
	p.columns, p.profile = columns, &profile.Profile{}
	p.ctx, p.cancel = context.WithCancelCause(s.ctx)
	return p
}

func (s *Session) addPortal(p *portal) error {
	if err := s.chargePortal(p); err != nil {
		p.stop()
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.portals[p.listing.Name] = p
	return nil
}

// stop ends the work behind the portal.
func (p *portal) stop() {
	p.spent = true
	if p.cursor != nil {
		p.cursor.close()
	}
	p.cancel(nil)
}

// cancelWith has the end of a message's context stop the portal's work too, until detach is called.
func (p *portal) cancelWith(ctx context.Context) (detach func() bool) {
	return context.AfterFunc(ctx, func() { p.cancel(context.Cause(ctx)) })
}

// Bind makes a portal. The unnamed one is replaced.
func (s *Session) Bind(ctx context.Context, b wire.Binding) error {
	s.receive()
	st, err := s.statement(b.Statement)
	if err != nil {
		return err
	}
	s.noteActive(st.sql)
	if len(b.Arguments) != len(st.params) {
		return sqlerr.New(sqlerr.ProtocolViolation, `bind message supplies %d parameters, but prepared statement "%s" requires %d`,
			len(b.Arguments), b.Statement, len(st.params))
	}
	if err := s.checkUsable(st.statement); err != nil {
		return s.refused(st.text(), err)
	}
	if b.Portal != "" && s.portals[b.Portal] != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, `cursor "%s" already exists`, b.Portal)
	}
	s.ClosePortal(b.Portal)
	args, err := s.readArguments(ctx, st.params, b.Arguments)
	if err != nil {
		return err
	}
	if err := s.analyzeInTime(ctx, st); err != nil {
		return s.refused(st.text(), err)
	}
	columns, err := withFormats(st.columns, b.BinaryResults)
	if err != nil {
		return err
	}
	p := s.newPortal(b.Portal, st, columns)
	p.args = args
	return s.addPortal(p)
}

func (s *Session) readArguments(ctx context.Context, params []types.Type, arguments []wire.Argument) ([]types.Value, error) {
	formats, client := s.formats(), s.settings.Charset()
	values := make([]types.Value, len(params))
	for i, argument := range arguments {
		var err error
		if values[i], err = s.readValue(ctx, params[i], argument, &formats, client); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func withFormats(columns []wire.Column, binary []bool) ([]wire.Column, error) {
	if columns == nil || len(binary) == 0 {
		return columns, nil
	}
	if len(binary) > 1 && len(binary) != len(columns) {
		return nil, sqlerr.New(sqlerr.ProtocolViolation,
			"bind message has %d result formats but query has %d columns", len(binary), len(columns))
	}
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].Binary = binary[i%len(binary)]
	}
	return columns, nil
}

func (s *Session) portal(name string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, `portal "%s" does not exist`, name)
}

// DescribePortal gives a portal's columns, with their formats.
func (s *Session) DescribePortal(name string) ([]wire.Column, error) {
	p, err := s.portal(name)
	if err != nil {
		return nil, err
	}
	if s.tx.failed && p.columns != nil {
		return nil, errFailedTransaction
	}
	return p.columns, nil
}

// Execute runs a portal, or goes on with one that is suspended.
func (s *Session) Execute(ctx context.Context, name string, maxRows int, out wire.Output) error {
	// A portal runs under the catalog that it was bound by.
	s.received = datetime.FromTime(time.Now())
	s.begin()
	p, err := s.portal(name)
	if err != nil {
		return err
	}
	s.noteActive(p.sql)
	if p.statement == nil {
		out.Empty()
		return nil
	}
	if err := cmp.Or(s.checkUsable(p.statement), s.checkOwner(p)); err != nil {
		return s.refused(p.text(), err)
	}
	if p.spent {
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, name)
	}
	ctx, cancel := s.limited(ctx)
	defer cancel(nil)
	return s.run(ctx, cancel, p, int64(maxRows), out)
}

// checkOwner keeps one user's rows from the next whom a shared connection acts as.
func (s *Session) checkOwner(p *portal) error {
	if p.bound != nil && p.owner != s.settings.Text(settings.Authorization) {
		return access.Denied("cursor", `"`+p.listing.Name+`"`).WithDetail("It was opened as another user.")
	}
	return nil
}

func (s *Session) openPortals() []*portal { return slices.Collect(maps.Values(s.portals)) }

// ClosePortal stops and forgets a portal, if there is one.
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil {
		s.mu.Lock()
		delete(s.portals, name)
		s.mu.Unlock()
		s.refund(p.cost)
		s.forgetWarm(p)
		p.stop()
		if p.isSuspended {
			_ = p.end(nil)
		}
	}
}

func (s *Session) closePortals(matches func(*portal) bool) {
	for name, p := range s.portals {
		if matches(p) {
			s.ClosePortal(name)
		}
	}
}

// closePortalsAfter closes those made since portalCount was count.
func (s *Session) closePortalsAfter(count int) {
	s.closePortals(func(p *portal) bool { return p.number > count })
}

// run takes a portal through the queue, and into the journal. cancel ends ctx.
func (s *Session) run(ctx context.Context, cancel context.CancelCauseFunc, p *portal, maxRows int64, out wire.Output) (err error) {
	s.beginRecord(p)
	p.isSuspended, err = false, errPanicked
	ctx = budget.WithWorker(ctx, s.seat)
	p.entry.StopWith(cancel)
	defer func() {
		if err = sqlerr.CauseIfDone(ctx, err); err != nil || !p.isSuspended {
			err = p.end(err)
		}
	}()
	if err := s.admit(p); err != nil {
		return err
	}
	turn, failure := s.takeTurn(ctx, p)
	if turn != nil {
		defer turn.End()
		// The statement may stay blocked on a client that has stopped reading.
		defer context.AfterFunc(ctx, turn.End)()
	}
	if failure = cmp.Or(failure, context.Cause(ctx)); failure != nil {
		return failure
	}
	return s.runInTurn(ctx, p, maxRows, out)
}

// errPanicked is what the journal has of a statement that never returned.
var errPanicked = sqlerr.New(sqlerr.InternalError, "internal error")

func (s *Session) runInTurn(ctx context.Context, p *portal, maxRows int64, out wire.Output) error {
	if e, ok := p.statement.(*stmt.Execute); ok {
		if err := s.substitute(ctx, p, e); err != nil {
			return err
		}
	}
	if p.columns != nil {
		return s.fetch(ctx, p, maxRows, out)
	}
	p.spent = true
	tag, err := kindOf(p.statement).run(s, ctx, p, p.statement, out)
	if err != nil {
		return err
	}
	s.tx.noteStatement()
	return s.complete(ctx, tag, out)
}
