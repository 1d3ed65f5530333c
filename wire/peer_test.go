package wire

import (
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
)

func TestCancelIsPassedOnOnce(t *testing.T) {
	owner := serve(t, Config{})
	near := serve(t, Config{Peers: []string{owner.address}})
	far := serve(t, Config{Peers: []string{near.address}})
	// The two sessions have the same process ID.
	theirs, own := owner.connect(), near.connect()
	<-own.query("block").session.blocked

	<-theirs.query("block").session.blocked
	near.cancel(theirs.key)
	theirs.expect("ERROR:57014 ready:I")

	<-theirs.query("block").session.blocked
	far.cancel(theirs.key)
	near.cancel(pgproto3.BackendKeyData{ProcessID: theirs.key.ProcessID, SecretKey: append([]byte{^theirs.key.SecretKey[0]}, theirs.key.SecretKey[1:]...)})
	for _, c := range []*client{theirs, own} {
		close(c.session.resume)
		c.expect(done)
	}
}
