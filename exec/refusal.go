package exec

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec/registry"
	"github.com/pgweave/pgweave/pg/sqlerr"
	"github.com/pgweave/pgweave/pg/types"
	"github.com/pgweave/pgweave/planner/plan"
	"github.com/pgweave/pgweave/planner/sqlgen"
)

// A server may refuse SQL that its dialect allows. We cannot tell from its message which part it dislikes, so the query is planned
// again with no statement that has all the refused one's tables and constructs. The planner then stops pushing one step sooner.

const (
	// mostRefusals is how many statements of a query may be refused before it runs with no pushdown.
	mostRefusals = 6
	// refusalMemory is how long a refusal is remembered. Its cause may pass, as when a view at the source is mended.
	refusalMemory = time.Hour
)

// A refusalError is a source's error that another statement for the same rows might avoid.
type refusalError struct {
	error
	source *registry.Source
	makeup sqlgen.Makeup
}

func (e *refusalError) Unwrap() error { return e.error }

// isVague reports whether a source has not said what kind of error it met. Such an error may be a passing one.
func isVague(err error) bool { return sqlerr.InClass(err, "HV", "XX") }

func mayBeRefusal(err error) bool {
	isAboutTable := sqlerr.InClass(err, "42501", "42P01", "42703")
	return isVague(err) || sqlerr.InClass(err, "0A", "42", "54") && !isAboutTable
}

// wrapError names the source in an error of the statement for n, and marks one that another plan might avoid.
func (f *fragment) wrapError(n plan.Node, err error) error {
	source := f.site.source
	_, hasChanged := errors.AsType[connectors.ChangeError](err)
	if err = source.WrapError(err); types.IsEnd(err) || hasChanged || source.Verdicts() == nil || !mayBeRefusal(err) {
		return err
	}
	dialect, failure := source.Dialect(f.ctx)
	if failure != nil {
		return err
	}
	if f.batches != nil {
		n = f.batched
	}
	written, failure := sqlgen.Write(f.ctx, dialect.WithExperience(sqlgen.Experience{}), &f.Env.Settings, n, f.remote.Columns)
	if failure != nil || len(written.Makeup.Constructs) == 0 {
		return err
	}
	return &refusalError{err, source, written.Makeup}
}

// mayReplan reports whether a plan can be given up for another after a source has refused a part of it. A source's function
// may have changed something.
func (r Request) mayReplan() bool {
	return r.Pushdown && plan.FindSourceStep(r.Query.Root) == nil
}

// awaitAcceptance waits for the first rows, if until then a source might refuse its part. It returns only such a refusal.
func (r *execution) awaitAcceptance() error {
	mayRefuse := func(remote *plan.Remote) bool {
		source := r.site(remote.Source).source
		return source != nil && source.Verdicts() != nil
	}
	if !slices.ContainsFunc(plan.Remotes(r.plan.Node), mayRefuse) || !r.mayReplan() {
		return nil
	}
	if refusal, ok := errors.AsType[*refusalError](prefetch(r.result)); ok {
		return refusal
	}
	return nil
}

// startAccepted plans a query again and again, with less pushed down, until its sources accept their parts.
func (e *Executor) startAccepted(ctx context.Context, request Request) (*execution, error) {
	hasRepeated := false
	for {
		r, err := e.startPlacements(ctx, request)
		refusal, isRefused := errors.AsType[*refusalError](err)
		switch {
		case err == nil:
			e.remember(request.refusals)
			return r, nil
		case !isRefused || ctx.Err() != nil || !request.mayReplan():
			return nil, err
		case request.Transaction.Holds(refusal.source):
			return nil, e.refusedInTransaction(refusal)
		case isVague(refusal) && !hasRepeated:
			hasRepeated = true
		default:
			request.refusals, request.Plans = append(request.refusals, refusal), nil
			request.Pushdown = len(request.refusals) < mostRefusals
		}
	}
}

// refusedInTransaction is for a refusal that may have ended the source's transaction, so that no other plan can be tried in that.
// The next transaction gets one, unless the error may be a passing one, or already says what to do.
func (e *Executor) refusedInTransaction(refusal *refusalError) error {
	if isVague(refusal) || sqlerr.From(refusal).Hint != "" {
		return refusal
	}
	e.remember([]*refusalError{refusal})
	return sqlerr.From(refusal).WithHint("Run the transaction again. Less will then be pushed down to the source.")
}

// remember is called once another plan has worked, if one can be tried. That shows that the fault was in our SQL and not in the table.
func (e *Executor) remember(refusals []*refusalError) {
	for _, r := range refusals {
		book := r.source.Verdicts()
		if book == nil {
			continue
		}
		e.log.Warn("a source refused a statement, so less is pushed down to it", "source", r.source.Name, "constructs", r.makeup.String(), "error", r.error)
		forget := book.Refuse(r.makeup)
		e.revision.Add(1)
		time.AfterFunc(refusalMemory, func() {
			forget()
			e.revision.Add(1)
		})
	}
}
