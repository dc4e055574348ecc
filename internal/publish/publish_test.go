package publish

import (
	"context"
	"io"
	"net"
	"testing"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// saying is a sandbox that says one word to each connection.
func saying(word string) Dial {
	return func(context.Context, uint16) (net.Conn, error) {
		ours, theirs := net.Pipe()
		go func() {
			_, _ = io.WriteString(theirs, word)
			theirs.Close()
		}()
		return ours, nil
	}
}

func TestInstancesOfOneServerShareAPort(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	p, d := manifest.Published{Host: free.Addr().(*net.TCPAddr).AddrPort().Port(), Inside: 1}, dirs.Dirs{State: t.TempDir()}
	free.Close()
	hears := func(want string) {
		t.Helper()
		conn, err := net.Dial("tcp", p.Address())
		testbed.Must(t, err)
		defer conn.Close()
		if got, err := io.ReadAll(conn); string(got) != want {
			t.Fatalf("heard %q, want %q: %v", got, want, err)
		}
	}
	older, err := Open(d, "a", p, saying("older"), nil)
	testbed.Must(t, err)
	newer, err := Open(d, "a", p, saying("newer"), nil)
	testbed.Must(t, err)
	if _, err := Open(d, "b", p, saying("other"), nil); err == nil {
		t.Fatal("another server got the port")
	}
	hears("older")
	older()
	hears("newer")
	newer()
	other, err := Open(d, "b", p, saying("other"), nil)
	testbed.Must(t, err)
	defer other()
	hears("other")
}
