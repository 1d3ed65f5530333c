package wire

import (
	"encoding/binary"
	"io"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
)

func packet(version uint32, body string) []byte {
	data := binary.BigEndian.AppendUint32(nil, uint32(8+len(body)))
	return append(binary.BigEndian.AppendUint32(data, version), body...)
}

func TestEncryptionIsDeclinedOnce(t *testing.T) {
	h := serve(t, Config{})
	decline := func(c *client, request pgproto3.FrontendMessage) {
		answer := make([]byte, 1)
		if _, err := io.ReadFull(c.send(request).socket, answer); err != nil || answer[0] != 'N' {
			t.Fatalf("%T got %q, %v", request, answer, err)
		}
	}
	c := h.dial()
	decline(c, &pgproto3.GSSEncRequest{})
	decline(c, &pgproto3.SSLRequest{})
	c.send(hello).expect(welcome)

	c = h.dial()
	decline(c, &pgproto3.SSLRequest{})
	c.send(&pgproto3.SSLRequest{}).expect("FATAL:0A000 closed")
}

func TestStartupPackets(t *testing.T) {
	const v3, user = pgproto3.ProtocolVersion30, "user\x00ana\x00"
	h := serve(t, Config{})
	for _, test := range []struct {
		data []byte
		want string
	}{
		{packet(v3+2, user+"\x00"), "negotiate:30000[] " + welcome},
		{packet(v3+9, user+"\x00"), "negotiate:30000[] " + welcome},
		{packet(v3, user+"_pq_.x\x001\x00\x00"), "negotiate:30000[_pq_.x] " + welcome},
		{packet(2<<16, user+"\x00"), "FATAL:0A000 closed"},
		{packet(v3, "\x00"), "FATAL:28000 closed"},
		{packet(v3, ""), "FATAL:08P01 closed"},
		{packet(v3, user), "FATAL:08P01 closed"},
		{packet(v3, "user\x00\xff\x00\x00"), "FATAL:08P01 closed"},
		{packet(v3, user+"replication\x00database\x00\x00"), "FATAL:0A000 closed"},
		{packet(v3, user+"options\x00-c jit\x00\x00"), "FATAL:42601 closed"},
		{packet(v3, user+"options\x00jit=on\x00\x00"), "FATAL:42601 closed"},
		{[]byte("GET / HTTP/1.1\r\n\r\n"), "FATAL:08P01 closed"},
	} {
		h.dial().write(test.data).expect(test.want)
	}
}

func TestStartupParametersFollowOptions(t *testing.T) {
	h := serve(t, Config{})
	body := "TimeZone\x00UTC\x00user\x00ana\x00options\x00 -c a=1  -cb=two\\ words\\\\ --search-path=x-y \x00\x00"
	h.dial().write(packet(pgproto3.ProtocolVersion30, body)).expect(welcome)
	want := Startup{User: "ana", Database: "ana", ProcessID: 1, Parameters: []Parameter{
		{"a", "1"}, {"b", `two words\`}, {"search_path", "x-y"}, {"TimeZone", "UTC"},
	}}
	got := (<-h.sessions).startup
	got.Client, got.Server, got.Interrupt, got.Challenge = want.Client, want.Server, nil, nil
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSilentClientIsDropped(t *testing.T) {
	serve(t, Config{LoginTimeout: func() time.Duration { return time.Millisecond }}).dial().expect("FATAL:57014 closed")
}
