package wasm

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
	host "github.com/bulkhead/bulkhead/internal/wasm/wasi"
)

func TestAModuleCannotReachBulkheadsOwnFiles(t *testing.T) {
	w := newWorld(t)
	all := flags("--write", w.path("bulkhead/.."))
	w.Env = append(w.Env, "HOME="+t.TempDir()) // a grant above the home is refused
	config, plain := testbed.WriteFile(t, w.path("bulkhead/bulkhead.yaml"), "# "+canary), w.file("plain/bulkhead.yaml")
	w.allows(all, "read", plain, "+", "write", plain, "+", "rename", w.path("plain"), w.path("moved"))
	w.denies(all, "read", config)
	w.denies(all, "write", config)
	w.denies(all, "list", w.path("bulkhead/state/audit"))
	w.denies(all, "rename", w.path("bulkhead"), w.path("taken"))
}

// Even a module that broke out of its runtime would find nothing to connect to.
func TestAModulesWorkerHasOnlyALoopbackOfItsOwn(t *testing.T) {
	w := newWorld(t)
	talk := testbed.NewTalk(t, w.Command(w.args(nil, "cat")...))
	talk.Send("running")
	talk.Expect("running")
	worker := below(strconv.Itoa(talk.Cmd.Process.Pid), host.Runner)
	theirs, err := os.Readlink(filepath.Join(worker, "ns/net"))
	testbed.Must(t, err)
	if ours, _ := os.Readlink("/proc/self/ns/net"); theirs == ours {
		t.Error("the worker is in this machine's network")
	}
	links, err := os.ReadFile(filepath.Join(worker, "net/dev"))
	testbed.Must(t, err)
	routes, err := os.ReadFile(filepath.Join(worker, "net/route"))
	testbed.Must(t, err)
	if !strings.Contains(string(links), " lo:") || strings.Count(string(routes), "\n") > 1 {
		t.Errorf("its links and routes are:\n%s\n%s", links, routes)
	}
	talk.End()
}
