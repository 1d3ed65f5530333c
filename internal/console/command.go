package console

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/pgweave/pgweave/internal/sqlerr"
	"github.com/pgweave/pgweave/internal/sqlgen"
	"github.com/pgweave/pgweave/wire"
)

// patience is how long a button's request waits. A statement that takes longer goes on without it.
const patience = time.Second

type command struct{ user, sql string }

// commands are the statements that buttons have set off.
type commands struct {
	ctx     context.Context
	workers sync.WaitGroup

	mu      sync.Mutex // guards the fields below
	running map[command]bool
	// lastID counts down, clear of the process IDs of other clients.
	lastID   int32
	isClosed bool
}

// start gives the channel of the outcome. A second click while the first still runs succeeds at once.
func (c *commands) start(which command, run func(ctx context.Context, processID int32) error) <-chan error {
	c.mu.Lock()
	defer c.mu.Unlock()
	outcome := make(chan error, 1)
	switch {
	case c.isClosed:
		outcome <- sqlerr.New(sqlerr.CannotConnectNow, "the server is shutting down")
	case c.running[which]:
		outcome <- nil
	default:
		c.lastID--
		id := c.lastID
		c.running[which] = true
		c.workers.Go(func() {
			err := run(c.ctx, id)
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.running, which)
			outcome <- err
		})
	}
	return outcome
}

func (c *commands) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isClosed = true
}

func (v *visit) refresh() {
	name := sqlgen.QuoteName(v.request.PostFormValue("schema")) + "." + sqlgen.QuoteName(v.request.PostFormValue("name"))
	v.run("REFRESH MATERIALIZED VIEW "+name, "caches", (*visit).caches)
}

func (v *visit) runLoad() {
	v.run("CALL pgweave.run_load("+sqlgen.QuoteText(v.request.PostFormValue("name"))+")", "loads", (*visit).loads)
}

// run leaves the grants and the audit log to a session of the user's. It then leads back to a page, or shows that with the error.
func (v *visit) run(sql, path string, show func(*visit)) {
	server, log, proved := v.Server, v.Log, v.login
	startup := wire.Startup{
		User: proved.Name, Database: "pgweave", Client: clientOf(v.request), Parameters: []wire.Parameter{{Name: "application_name", Value: application}},
	}
	outcome := v.commands.start(command{proved.Name, sql}, func(ctx context.Context, processID int32) (err error) {
		defer func() {
			if failure := recover(); failure != nil {
				log.Error("panic in a button's statement", "panic", failure, "stack", string(debug.Stack()))
				err = fmt.Errorf("internal error: %v", failure)
			}
		}()
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		startup.ProcessID = processID
		startup.Interrupt = func(bool) { cancel(sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to user request")) }
		session, err := server.Session(ctx, startup, proved)
		if err != nil {
			return err
		}
		defer session.Close()
		if err := session.Query(ctx, sql, unread{}); err != nil {
			return err
		}
		return session.Sync().Err
	})
	var err error
	select {
	case err = <-outcome:
	case <-time.After(patience):
	}
	if err == nil {
		redirect(v.response, path)
		return
	}
	if v.alert, v.status = sqlerr.From(err).Message, http.StatusUnprocessableEntity; sqlerr.Is(err, sqlerr.InsufficientPrivilege) {
		v.status = http.StatusForbidden
	}
	show(v)
}

// unread is the output of a statement that returns no rows.
type unread struct{ wire.Output }

func (unread) Warn(error)      {}
func (unread) Notice(error)    {}
func (unread) Complete(string) {}
