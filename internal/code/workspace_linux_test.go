package code

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/runner"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAWorkspaceExpiresOnlyWhenUnused(t *testing.T) {
	d := dirs.Under(t.TempDir(), "")
	log, err := audit.Open(d.Audit())
	testbed.Must(t, err)
	defer log.Close()
	m := &manifest.Manifest{Name: "code", Isolation: manifest.Native, Subprocess: true, Network: manifest.Network{Mode: manifest.None}}
	pool, err := runner.Open(t.Context(), compartment.Host{Dirs: d, Audit: log, Notify: func(string) {}}, Profile(m), 0)
	testbed.Must(t, err)
	defer pool.Close()

	synctest.Test(t, func(t *testing.T) {
		ws, k := workspaces{pool: pool, total: new(atomic.Int32), open: map[key]*workspace{}}, key{name: "w"}
		box, release, err := ws.hold(t.Context(), k, true)
		testbed.Must(t, err)
		testbed.Must(t, box.WriteFile(t.Context(), "f", []byte("x")))
		time.Sleep(2 * workspaceLife) // held all the while
		release()
		for range 2 {
			time.Sleep(workspaceLife - time.Second)
			box, release, err = ws.hold(t.Context(), k, false)
			testbed.Must(t, err)
			_, err = box.ReadFile(t.Context(), "f")
			testbed.Must(t, err)
			release()
		}
		time.Sleep(workspaceLife + time.Second)
		if _, _, err := ws.hold(t.Context(), k, false); err == nil || ws.any() || ws.total.Load() != 0 {
			t.Errorf("after its life: %v, with %d counted", err, ws.total.Load())
		}
		if _, err := box.ReadFile(t.Context(), "f"); err == nil {
			t.Error("its files are still held")
		}
	})
}
