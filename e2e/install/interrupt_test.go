//go:build linux

package install_test

import (
	"bytes"
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// stall holds npm's request for a dependency's files until release is called.
func stall(t *testing.T, r *testbed.Registry) (reached *atomic.Int32, release func()) {
	publish(r, "slow", "1.0.0", `,"dependencies":{"hello":"1"}`, `require("hello/cli.js")`)
	reached = new(atomic.Int32)
	gate, release := context.WithCancel(t.Context())
	r.Intercept(func(_ http.ResponseWriter, req *http.Request) bool {
		if strings.HasSuffix(req.URL.Path, "hello-1.0.0.tgz") {
			reached.Add(1)
			<-gate.Done()
		}
		return false
	})
	return reached, release
}

func TestConcurrentStartsInstallOnce(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	reached, release := stall(t, r)
	log := filepath.Join(u.Dir, "stderr")
	stderr, err := os.OpenFile(log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	testbed.Must(t, err)
	defer stderr.Close()
	var starts []*exec.Cmd
	for range 3 {
		cmd := u.Command("exec", "--", "npx", "slow")
		cmd.Stdout, cmd.Stderr = new(bytes.Buffer), stderr
		testbed.Must(t, cmd.Start())
		starts = append(starts, cmd)
	}
	testbed.Eventually(t, "one installs and two wait", func() bool {
		said, _ := os.ReadFile(log)
		return reached.Load() > 0 && bytes.Count(said, []byte("waiting for another install")) == 2
	})
	run(u, "install").Want(t, 0) // a sweep must leave it alone
	release()
	for _, cmd := range starts {
		if err := cmd.Wait(); err != nil || cmd.Stdout.(*bytes.Buffer).String() != "hello 1.0.0\n" {
			t.Errorf("%v: %s", err, cmd.Stdout)
		}
	}
	if reached.Load() != 1 {
		t.Errorf("it was fetched %d times", reached.Load())
	}
	wantStored(t, u, 1)
}

func TestInterruptedInstallLeavesNothing(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	reached, release := stall(t, r)
	interrupt := func(sig syscall.Signal) {
		before := reached.Load()
		cmd := u.Command("install", "--", "npx", "slow")
		testbed.Must(t, cmd.Start())
		testbed.Eventually(t, "npm is halfway", func() bool { return reached.Load() > before })
		testbed.Must(t, cmd.Process.Signal(sig))
		if cmd.Wait() == nil {
			t.Fatal("it reported success")
		}
	}
	interrupt(syscall.SIGINT)
	wantStored(t, u, 0)

	interrupt(syscall.SIGKILL)
	if trees, records := stored(u); len(trees) == 0 || len(records) > 0 {
		t.Fatalf("after a kill: the trees %v and the records %v", trees, records)
	}
	release()
	run(u, "exec -- npx hello").Want(t, 0)
	wantStored(t, u, 1)
	run(u, "exec -- npx slow").Want(t, 0, "hello 1.0.0\n")
}
