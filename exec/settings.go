package exec

import (
	"context"
	"slices"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/pg/builtin"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
)

// A configuration has a connection run under a client's settings until restore is called.
type configuration func(ctx context.Context, conn connectors.Conn) (configured connectors.Conn, restore func(), err error)

func byDefault(_ context.Context, conn connectors.Conn) (connectors.Conn, func(), error) {
	return conn, func() {}, nil
}

// configuration leaves a connection as it is unless the client's settings can change the fragment's rows.
func (f *fragment) configuration(n plan.Node) configuration {
	if !f.site.takesSettings {
		return byDefault
	}
	called := declaredIn(n)
	if called == nil && f.Env.IsDefault() {
		return byDefault
	}
	settings, source := f.Env.Settings, f.site.source
	// Outside the transaction's write connection, no ROLLBACK could undo what a declared function changes. So it runs read-only,
	// unless it is a procedure, which may commit by itself.
	if called != nil && f.Transaction.Written() != source {
		work := workOf(&settings, n, f.remote.Columns)
		work.MayCommit = slices.ContainsFunc(called, func(f *builtin.Func) bool { return f.Kind == builtin.Procedure })
		work.IsReadOnly = !work.MayCommit
		return configurationFor(work)
	}
	if settings.IsDefault() {
		return byDefault
	}
	use, _ := plan.SettingsUseOf(n)
	// extra_float_digits must not round the text of an opaque value that is only being copied into a table.
	if f.isWrite && use&plan.UsesFormats == 0 {
		settings.RoundFloats = false
	}
	// Deferred triggers run at COMMIT, under the settings of the transaction's last statement.
	if !use.Differs(&settings) && f.Transaction.Written() != source {
		return byDefault
	}
	return configurationFor(workOf(&settings, n, f.remote.Columns))
}

// declaredIn lists the catalog's functions that a plan calls.
func declaredIn(n plan.Node) (called []*builtin.Func) {
	plan.Visit(n, func(step plan.Node, exprs []plan.Expr) {
		plan.EachCall(step, exprs, func(c *plan.Call) {
			if c.Func.IsDeclared() {
				called = append(called, c.Func)
			}
		})
	})
	return called
}

func isZoned(e plan.Expr) bool { return e.Type().OID == types.Timestamptz }

// workOf describes a plan of which some columns are read.
func workOf(settings *types.Settings, n plan.Node, columns []*plan.Column) connectors.Work {
	work := connectors.Work{Settings: settings, HasTimestamptz: slices.ContainsFunc(columns, func(c *plan.Column) bool { return isZoned(c) })}
	plan.Visit(n, func(step plan.Node, exprs []plan.Expr) {
		if scan, ok := step.(*plan.Scan); ok && plan.IsComputed(scan.Table) {
			work.Computed = append(work.Computed, scan.Table)
		}
		for _, e := range exprs {
			plan.Walk(e, func(part plan.Expr) bool {
				work.HasTimestamptz = work.HasTimestamptz || isZoned(part)
				return true
			})
		}
	})
	// The branches of a union name their columns outside any expression.
	for c := range plan.Used(n) {
		work.HasTimestamptz = work.HasTimestamptz || isZoned(c)
	}
	return work
}

func workOfWrite(settings *types.Settings, w *plan.Write) connectors.Work {
	target := w.Target.Table
	if settings.IsDefault() {
		return connectors.Work{Settings: settings, Target: target}
	}
	// The write may read the target's key, to find its rows again.
	var columns []*plan.Column
	for _, place := range target.PrimaryKey {
		columns = append(columns, w.Target.Columns[place])
	}
	if w.Returned != nil {
		columns = append(columns, w.Returned.Columns...)
	}
	rows := w.Source
	if rows == nil {
		rows = plan.OneRow()
	}
	work := workOf(settings, w.Under(&plan.Filter{Input: rows, Conditions: w.Exprs()}), columns)
	work.Computed = slices.DeleteFunc(work.Computed, func(t *connectors.Table) bool { return t.Source != target.Source })
	if plan.IsComputed(target) {
		work.Computed = append(work.Computed, target)
	}
	work.Target, work.TakesDefaults = target, w.Verb == plan.Insert || w.Verb == plan.Merge || w.HasDefaults()
	work.Updates = w.Verb == plan.Update || w.Verb == plan.Merge || w.Conflict != nil
	return work
}

// needsSourceSettings reports whether the query has a part that only a source can run under the client's settings.
func (r Request) needsSourceSettings() bool {
	if r.Env.IsDefault() {
		return false
	}
	_, atSource := plan.SettingsUseOf(r.Query.Root)
	return atSource.Differs(&r.Env.Settings)
}

// Truncate empties some tables under the client's settings, which their triggers may read.
func Truncate(ctx context.Context, w connectors.Writer, settings *types.Settings, tables []*connectors.Table, restartIdentity bool) error {
	configured, restore, err := configurationFor(connectors.Work{Settings: settings, Target: tables[0]})(ctx, w.(connectors.Conn))
	if err != nil {
		return err
	}
	defer restore()
	return configured.(connectors.Writer).Truncate(ctx, tables, restartIdentity)
}
