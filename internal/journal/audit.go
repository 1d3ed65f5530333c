package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/pgweave/pgweave/catalog"
	"github.com/pgweave/pgweave/internal/access"
	"github.com/pgweave/pgweave/internal/sqlerr"
)

const auditFormat = 1

// A record is one line of the audit log. It has an error's code but not its message, which may quote a table's value.
type record struct {
	Format      int         `json:"format"`
	Time        time.Time   `json:"time"`
	Event       string      `json:"event"`
	Outcome     string      `json:"outcome"`
	Login       string      `json:"login"`
	User        string      `json:"user"`
	Client      string      `json:"client,omitempty"`
	Application string      `json:"application,omitempty"`
	ProcessID   int32       `json:"pid,omitempty"`
	Method      string      `json:"method,omitempty"`
	Statement   string      `json:"statement,omitempty"`
	IsCut       bool        `json:"statement_cut,omitempty"`
	Tables      []string    `json:"tables,omitempty"`
	Target      string      `json:"target,omitempty"`
	Rows        *int64      `json:"rows,omitempty"`
	Duration    *float64    `json:"duration_ms,omitempty"`
	SQLState    sqlerr.Code `json:"sqlstate,omitempty"`
	// Reason is a denial's message.
	Reason string `json:"reason,omitempty"`
}

type audit struct {
	log *slog.Logger

	mu sync.Mutex // guards the fields below
	// files has each log that was ever open, since a lumberjack.Logger keeps a goroutine for good. file may be nil.
	files     map[catalog.Audit]*lumberjack.Logger
	file      *lumberjack.Logger
	isFailing bool
}

// Audit opens the log anew, or with no File ends it. If that fails, the log stays as it was.
func (j *Journal) Audit(config catalog.Audit) error {
	a := &j.audit
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.file != nil {
		_ = a.file.Close() // each line was written at once, and the next write opens it again
	}
	if config.File == "" {
		a.file = nil
		return nil
	}
	if a.files == nil {
		a.files = map[catalog.Audit]*lumberjack.Logger{}
	}
	file := cmp.Or(a.files[config], &lumberjack.Logger{Filename: config.File, MaxSize: int(max(config.Size>>20, 1)), MaxBackups: config.Keep})
	if _, err := file.Write(nil); err != nil {
		return fmt.Errorf("cannot open the audit log: %w", err)
	}
	a.file, a.files[config] = file, file
	return nil
}

// Login records an attempt to log in, which failed unless err is nil.
func (j *Journal) Login(c Client, method access.Method, err error) {
	if err != nil {
		j.failedLogins.Add(1)
	}
	j.audit.write(func() record {
		r := newRecord("login", time.Now(), c, err)
		r.Method = string(method)
		return r
	})
}

// FailedLogins counts them since the start.
func (j *Journal) FailedLogins() int64 { return j.failedLogins.Load() }

func (a *audit) statement(s *Statement) {
	a.write(func() record {
		var err error
		if s.Err != nil {
			err = s.Err
		}
		r := newRecord("statement", s.Began, s.Client, err)
		r.Statement, r.IsCut, r.Rows, r.Duration = s.SQL, s.IsCut, &s.Rows, new(float64(s.Took.Microseconds())/1000)
		for _, name := range s.Reads {
			r.Tables = append(r.Tables, name.String())
		}
		if s.Target != (catalog.Name{}) {
			r.Target = s.Target.String()
		}
		return r
	})
}

func newRecord(event string, at time.Time, c Client, err error) record {
	r := record{Format: auditFormat, Time: at.UTC(), Event: event, Outcome: "ok", Login: c.Login, User: c.User, Application: c.Application, ProcessID: c.ProcessID}
	if c.Address.IsValid() {
		r.Client = c.Address.String()
	}
	if err == nil {
		return r
	}
	e := sqlerr.From(err)
	if r.Outcome, r.SQLState = "error", e.Code; event == "login" || e.Code == sqlerr.InsufficientPrivilege || e.Code == sqlerr.InvalidAuthorization {
		r.Outcome, r.Reason = "denied", e.Message
	}
	return r
}

func (a *audit) write(describe func() record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.file == nil {
		return
	}
	encoder := json.NewEncoder(a.file)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(describe())
	if err != nil && !a.isFailing {
		a.log.Error("cannot write the audit log; statements go unrecorded", "error", err)
	}
	a.isFailing = err != nil
}
