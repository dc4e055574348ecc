package publish

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAPortsConnectionsAreBounded(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	p := manifest.Published{Host: free.Addr().(*net.TCPAddr).AddrPort().Port(), Inside: 1}
	free.Close()
	told := make(chan *fault.Error, 8)
	withdraw, err := Open(dirs.Dirs{State: t.TempDir()}, "a", p, func(context.Context, uint16) (net.Conn, error) {
		ours, theirs := net.Pipe()
		context.AfterFunc(t.Context(), func() { theirs.Close() })
		go func() { _, _ = io.WriteString(theirs, "x") }()
		return ours, nil
	}, func(f *fault.Error) { told <- f })
	testbed.Must(t, err)
	withdraw = sync.OnceFunc(withdraw)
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
	if len(told) != 0 {
		t.Fatalf("below the limit: %v", <-told)
	}
	testbed.Limit(t, 256, "reset", connect)
	if connect(0) == nil {
		t.Fatal("a second connection too many was carried")
	}
	withdraw() // which waits for the reports
	if len(told) != 1 {
		t.Fatalf("two connections too many were reported %d times", len(told))
	}
	if f := <-told; f.Code != "too_many_at_once" || !strings.Contains(f.Reason, p.Address()) {
		t.Errorf("the report is %s: %s", f.Code, f.Reason)
	}
}
