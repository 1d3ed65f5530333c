// Package session holds one client's settings, transaction, prepared statements and portals, and runs its statements.
// Transactions and the protocol's objects begin, fail and end when PostgreSQL's do.
//
// A statement is parsed, described (kinds.go has an entry for each kind), bound to a portal and run. Its rows come from
// exec.Executor.Run, by way of a cursor.
package session

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/pgweave/pgweave/catalog/access"
	"github.com/pgweave/pgweave/engine/budget"
	"github.com/pgweave/pgweave/exec"
	"github.com/pgweave/pgweave/exec/journal"
	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/exec/spill"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types/datetime"
	"github.com/pgweave/pgweave/planner"
	"github.com/pgweave/pgweave/planner/stmt"
	"github.com/pgweave/pgweave/server/internal/admission"
	"github.com/pgweave/pgweave/server/internal/generation"
	"github.com/pgweave/pgweave/server/internal/pgcatalog"
	"github.com/pgweave/pgweave/server/internal/session/settings"
	"github.com/pgweave/pgweave/server/internal/session/temptable"
	"github.com/pgweave/pgweave/wire"
)

var (
	errTimeout   = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout")
	errTimeLimit = errTimeout.WithDetail("It reached the catalog's limits.statement_timeout.")
)

// Shared is what all of a server's sessions use.
type Shared struct {
	Latest   generation.Latest
	Executor *exec.Executor
	Gate     *admission.Gate
	Journal  *journal.Journal
	Spill    *spill.Space
	Quotas   Quotas
	Roster   Roster
}

// A Session is a wire.Session.
type Session struct {
	shared *Shared
	// gen is held while there is a transaction.
	gen *generation.Generation
	// ctx outlasts each message, as a suspended portal must.
	ctx      context.Context
	startup  wire.Startup
	settings *settings.Settings
	login    access.Login
	identity identity
	// lifetime ends when the login expires or is revoked. forgetLifetime frees its resources.
	lifetime       context.Context
	forgetLifetime context.CancelFunc
	seat           *admission.Seat

	// mu guards activity, actsAs and the two maps, which other goroutines read. The session's own needs it only to write.
	mu         sync.Mutex
	activity   pgcatalog.Activity
	actsAs     string
	statements map[string]*prepared
	portals    map[string]*portal

	// charged sums what the statements and portals have cost. warmPortals has the cursors that were used last, in that order.
	charged     int64
	warmPortals []*portal

	temp *temptable.Set
	// tables is the transaction's own snapshot once it has made or dropped a table of a source, and else nil.
	tables      *registry.Snapshot
	catalogView catalogView
	// portalCount numbers the portals, so that a rollback can close those that were made after its savepoint.
	portalCount int
	// tx is nil between transactions.
	tx *transaction
	// received is when the current message came, as a timestamptz.
	received int64
}

// Open starts a session for a client that has been let in. Its work stops when ctx ends.
func Open(ctx context.Context, shared *Shared, startup wire.Startup, login access.Login) (_ *Session, err error) {
	s := &Session{
		shared: shared, gen: shared.Latest.Load(), ctx: ctx, startup: startup, login: login,
		statements: map[string]*prepared{}, portals: map[string]*portal{},
	}
	s.settings = settings.New(login.Name, s.mayBecome)
	s.identify()
	if s.identity.refusal != nil {
		return nil, s.identity.refusal
	}
	for _, p := range startup.Parameters {
		if err := s.settings.SetInitial(p.Name, p.Value); err != nil {
			return nil, err
		}
	}
	if s.seat, err = shared.Gate.Connect(s.identity.user); err != nil {
		return nil, err
	}
	s.ctx = budget.WithWorker(ctx, s.seat)
	s.activity = pgcatalog.Activity{
		ProcessID: startup.ProcessID, User: login.Name, Database: startup.Database, Client: startup.Client,
		Start: datetime.FromTime(time.Now()), State: idleStates[wire.Idle],
	}
	s.actsAs = login.Name
	s.lifetime, s.forgetLifetime = login.Lifetime()
	shared.Roster.add(s)
	return s, nil
}

// Query runs a simple query. Its statements share an implicit transaction, unless they say otherwise.
func (s *Session) Query(ctx context.Context, sql string, out wire.Output) error {
	s.receive()
	s.CloseStatement("")
	sql, statements, err := s.parse(ctx, sql)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		out.Empty()
	}
	var texts []string
	if len(statements) > 1 {
		texts = planner.Texts(sql)
	}
	for i, statement := range statements {
		s.beginStatement()
		s.tx.spansStatements, s.tx.endsQuery = len(statements) > 1, i == len(statements)-1
		st := &prepared{statement: statement, sql: sql, simple: true}
		if texts != nil {
			st.own = strings.Clone(texts[i]) // else the journal would keep the whole script
		}
		if err := s.runSimple(ctx, st, out); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) runSimple(ctx context.Context, st *prepared, out wire.Output) error {
	s.ClosePortal("")
	ctx, cancel := s.limited(ctx)
	defer cancel(nil)
	err := s.checkUsable(st.statement)
	if err == nil {
		err = sqlerr.CauseIfDone(ctx, s.analyze(ctx, st))
	}
	if err != nil {
		return s.refused(st.text(), err)
	}
	p := s.newPortal("", st, st.columns)
	_ = s.addPortal(p) // the unnamed one is not charged
	defer s.ClosePortal("")
	return s.run(ctx, cancel, p, 0, out)
}

func (s *Session) parse(ctx context.Context, received string) (string, []stmt.Statement, error) {
	sql, err := s.settings.Charset().Decode(received)
	if err != nil {
		return "", nil, s.refused(received, err)
	}
	s.noteActive(sql)
	statements, err := s.parseInRoom(ctx, sql)
	return sql, statements, s.refused(sql, err)
}

// receive notes the time of a message that may bind a statement, and opens a transaction for it if there is none.
func (s *Session) receive() {
	s.received = datetime.FromTime(time.Now())
	s.beginStatement()
}

// limited ends a context at statement_timeout, or at the catalog's limit if that is sooner.
func (s *Session) limited(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	limit, late := s.identity.user.Timeouts().Statement, errTimeLimit
	if own := s.settings.Duration(settings.StatementTimeout); own > 0 && own <= limit {
		limit, late = own, errTimeout
	}
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(limit, func() { cancel(late) })
	return ctx, func(cause error) {
		timer.Stop()
		cancel(cause)
	}
}

func (s *Session) analyzeInTime(ctx context.Context, st *prepared) error {
	// To check a query's binding takes no time, unless its sources must be asked.
	if _, isQuery := st.statement.(*stmt.Select); isQuery && !st.hasChanged && !s.identity.user.HasRules() && s.isCurrent(st.bound) {
		s.settings.NoteQuery()
		return nil
	}
	ctx, cancel := s.limited(ctx)
	defer cancel(nil)
	return sqlerr.CauseIfDone(ctx, s.analyze(ctx, st))
}

// idleLimit is a setting, or the catalog's limit if that is sooner.
func (s *Session) idleLimit(setting string, limit time.Duration) time.Duration {
	return min(cmp.Or(s.settings.Duration(setting), limit), limit)
}

func (s *Session) warn(out wire.Output, code sqlerr.Code, format string, args ...any) {
	if s.settings.Text(settings.MinMessages) != "error" {
		out.Warn(sqlerr.New(code, format, args...))
	}
}

func (s *Session) notice(out wire.Output, code sqlerr.Code, format string, args ...any) {
	if level := s.settings.Text(settings.MinMessages); level != "error" && level != "warning" {
		out.Notice(sqlerr.New(code, format, args...))
	}
}

// Sync commits an implicit transaction.
func (s *Session) Sync() wire.State {
	var err error
	if s.tx != nil && !s.tx.explicit {
		err = s.commit(s.ctx)
	}
	if s.tx == nil {
		s.gen = s.shared.Latest.Load()
	}
	s.identify()
	limits := s.identity.user.Timeouts()
	state := wire.State{Transaction: wire.Idle, Err: err, IdleLimit: s.idleLimit(settings.IdleSessionTimeout, limits.Idle)}
	if s.tx != nil {
		state = wire.State{Transaction: wire.InTransaction, IdleLimit: s.idleLimit(settings.IdleInTransactionTimeout, limits.IdleInTransaction)}
		if s.tx.failed {
			state.Transaction = wire.Failed
		}
	}
	state.Lifetime = s.lifetime
	for _, e := range s.settings.Changed() {
		state.Changed = append(state.Changed, wire.Parameter{Name: e.Name, Value: e.Value})
	}
	if client := s.settings.Charset(); client.Converts() {
		state.Encode = client.Approximate
	}
	s.noteIdle(state.Transaction)
	return state
}

// Close stops the session's portals and gives back its connections to sources.
func (s *Session) Close() {
	defer s.seat.Leave()
	s.forgetLifetime()
	s.shared.Roster.remove(s)
	s.closePortalsAfter(0)
	s.closeNamedStatements()
	if s.tx != nil {
		s.end()
	}
	s.temp.Close()
}
