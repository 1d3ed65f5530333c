package exec

import (
	"context"
	"time"

	"github.com/pgweave/pgweave/connectors"
	"github.com/pgweave/pgweave/exec/pool"
)

// detachAfter is how long a statement that has been stopped still waits for a source. A source that drops packets takes seconds to
// be given up, since its connector first tries to cancel the query there and to keep the connection.
const detachAfter = 400 * time.Millisecond

// callSource makes a call to a source, and reports whether it has returned. If it has not soon after the end of ctx, it goes on
// in the background, followed by cleanUp. The caller must then leave alone all that the two touch. Neither may panic.
func callSource(ctx context.Context, call, cleanUp func()) (hasReturned bool) {
	returned, detached := make(chan struct{}), make(chan struct{})
	go func() {
		call()
		select {
		case returned <- struct{}{}:
		case <-detached:
			cleanUp()
		}
	}()
	select {
	case <-returned:
		return true
	case <-ctx.Done():
	}
	select {
	case <-returned:
		return true
	case <-time.After(detachAfter):
		close(detached)
		return false
	}
}

// promptly has a connection's own calls end within detachAfter of a stop, if the fragment is a prepared statement. That is mostly too
// short to be worth a goroutine for each call. It gives nil for any other fragment, and in a transaction, which must keep its connection.
func (f *fragment) promptly(conn connectors.Conn) (undo func()) {
	stopper, ok := conn.(connectors.PromptStopper)
	if !ok || f.remote.Prepared == nil || f.Transaction.Holds(f.site.source) || isPooled(conn) {
		return nil
	}
	stopper.StopWithin(detachAfter - pool.DiscardPatience)
	return func() { stopper.StopWithin(0) }
}

// tidySource makes a call that only gives something back to a source, and waits no longer for it than a statement that is stopped.
func tidySource(call func()) {
	ended, end := context.WithCancel(context.Background())
	end()
	callSource(ended, call, func() {})
}
