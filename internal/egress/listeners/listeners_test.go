package listeners

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAPortIsOnRecordForAsLongAsItsHolderLives(t *testing.T) {
	d := dirs.Under(t.TempDir(), "")
	want := func(port uint16, want bool) {
		t.Helper()
		if got, err := Has(d, port); got != want || err != nil {
			t.Fatalf("port %d: %v, %v", port, got, err)
		}
	}
	want(80, false)
	ln, err := Listen(d, "127.0.0.1:0")
	testbed.Must(t, err)
	port := ln.Addr().(*net.TCPAddr).AddrPort().Port()
	want(port, true)
	testbed.Must(t, ln.Close())
	want(port, false)

	// The lock stands for another process, and its end for a kill.
	other := flock.New(filepath.Join(Folder(d), "v1-80-X"))
	testbed.Must(t, other.Lock())
	want(80, true)
	want(8, false)
	testbed.Must(t, other.Close())
	want(80, false)
	ln, err = Listen(d, "127.0.0.1:0")
	testbed.Must(t, err)
	defer ln.Close()
	if _, err := os.Stat(other.Path()); err == nil {
		t.Error("the stale entry was not swept")
	}
}
