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

func TestAPortsConnectionsAreBounded(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	p := manifest.Published{Host: free.Addr().(*net.TCPAddr).AddrPort().Port(), Inside: 1}
	free.Close()
	withdraw, err := Open(dirs.Dirs{State: t.TempDir()}, "a", p, func(context.Context, uint16) (net.Conn, error) {
		ours, theirs := net.Pipe()
		context.AfterFunc(t.Context(), func() { theirs.Close() })
		go func() { _, _ = io.WriteString(theirs, "x") }()
		return ours, nil
	})
	testbed.Must(t, err)
	t.Cleanup(withdraw)
	connect := func(int) error {
		conn, err := net.Dial("tcp", p.Address())
		if err == nil {
			t.Cleanup(func() { conn.Close() })
			_, err = conn.Read(make([]byte, 1))
		}
		return err
	}
	for n := range 255 {
		testbed.Must(t, connect(n))
	}
	testbed.Limit(t, 256, "reset", connect)
}
