package wasm

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wasm/module"
	w "github.com/bulkhead/bulkhead/internal/wasm/wasmtest"
)

const wasi = "wasi_snapshot_preview1"

// command is a WASI command that exits with the i32 that its code leaves.
func command(code string) string {
	return string(w.Module{Pages: 1, Funcs: []w.Func{
		{From: wasi, Name: "proc_exit", Params: w.I32},
		{Name: "_start", Code: code + w.Call(0)},
	}}.Bytes())
}

func save(t *testing.T, u *testbed.User, name, content string) string {
	return testbed.WriteFile(t, filepath.Join(u.Dir, name), content)
}

func TestAutoKnowsAModuleByNameOrContent(t *testing.T) {
	u := testbed.NewUser(t)
	save(t, u, "server.wasm", command(w.Const(7)))
	save(t, u, "plain", command(w.Const(8)))
	u.Run("exec", "--", "server.wasm").Want(t, 7)
	u.Run("exec", "--", "./plain").Want(t, 8)
	u.Run("exec", "--isolation", "wasm", "--", "./plain").Want(t, 8)
	for _, record := range u.Audit(audit.Connect) {
		if record.Code != "wasm" {
			t.Errorf("the log says %s", record.Code)
		}
	}
	u.Run("exec", "--isolation", "native", "--", "./plain").Want(t, 125, "only isolation: wasm")
	u.Run("exec", "--isolation", "wasm", "--", "true").Want(t, 125, "true is not one")
	u.Run("exec", "--", "missing.wasm").Want(t, 127, "no such module")
	testbed.Must(t, os.Chmod(save(t, u, "server.wasm", "#!/bin/sh\n"), 0o755))
	u.Run("exec", "--", "./server.wasm").Want(t, 127, "not valid WebAssembly")
}

func TestWhatCannotRunSaysWhy(t *testing.T) {
	u := testbed.NewUser(t)
	importing := func(from, name string) string {
		return string(w.Module{Funcs: []w.Func{{From: from, Name: name}, {Name: "_start"}}}.Bytes())
	}
	for content, words := range map[string]string{
		module.Magic + "\x0d\x00\x01\x00": "component",
		string(w.Run(w.Input)):            "exports no _start",
		importing("gojs", "debug"):        "imports gojs.debug",
		importing(wasi, "sock_open"):      "sock_open",
		command(w.Add):                    "does not compile",
	} {
		u.Run("exec", "--", save(t, u, "m.wasm", content)).Want(t, 127, words)
	}
	u.Run("exec", "--", save(t, u, "m.wasm", command(w.Unreachable))).Want(t, 134, "trapped: unreachable")
	u.Run("exec", "--", save(t, u, "m.wasm", command(w.Call(1)+w.Const(0)))).Want(t, 134, "trapped: stack overflow")
}

func TestNetworkIsRefusedByName(t *testing.T) {
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "TOKEN=value")
	save(t, u, "m.wasm", command(w.Const(0)))
	for grant, name := range map[string]string{
		"--allow=example.com": "network.allow", "--network=all": "network.mode: all", "--secret=TOKEN@example.com": "secret TOKEN", "--unix-sockets": "unix_sockets",
	} {
		u.Run("exec", grant, "--", "m.wasm").Want(t, 125, "no network", name)
		u.Run("explain", grant, "--", "m.wasm").Want(t, 125, "would be refused", name)
		if refusals := u.Audit(audit.Disconnect); len(refusals) == 0 || !strings.Contains(refusals[len(refusals)-1].Reason, name) {
			t.Errorf("%s is not on record: %+v", grant, refusals)
		}
	}
	u.Run("explain", "--allow=example.com", "--target", "example.com:443", "--", "m.wasm").Want(t, 125, "no network")
	u.Run("exec", "--network=none", "--", "m.wasm").Want(t, 0)
	u.Run("explain", "--", "m.wasm").Want(t, 0, "isolation    wasm", "subprocesses forbidden", "no system files")
	u.Run("explain", "--", save(t, u, "m.wasm", string(w.Run(w.Input)))).Want(t, 127, "would be refused", "_start")
	u.Run("doctor").Want(t, 0, "ok    wasm")
}

func TestLimitsHold(t *testing.T) {
	u := testbed.NewUser(t)
	u.Run("exec", "--timeout", "200ms", "--", save(t, u, "spin.wasm", command(w.Forever))).Want(t, 124, "time-out")
	// It exits with its old size in pages, or with -1.
	save(t, u, "grow.wasm", command(w.Const(2048)+w.Grow))
	u.Run("exec", "--", "grow.wasm").Want(t, 1)
	u.Run("exec", "--memory", "64MiB", "--best-effort", "--", "grow.wasm").Want(t, 255)
	const null, growTable = "\xd0\x70", "\xfc\x0f\x00"
	hog := w.Module{Tables: []int{0}, Funcs: []w.Func{{Name: "_start", Code: strings.Repeat(null+w.Const(1<<22)+growTable+w.Drop, 6) + w.Forever}}}
	u.Run("exec", "--memory", "64MiB", "--best-effort", "--", save(t, u, "hog.wasm", string(hog.Bytes()))).Want(t, 137, "out of memory")
}

func TestCompileCache(t *testing.T) {
	u := testbed.NewUser(t)
	code := func(want int) []string {
		t.Helper()
		files, _ := filepath.Glob(filepath.Join(u.Bulkhead, "cache", "wasm", "v1", "*", "wazero-*", "*"))
		if len(files) != want {
			t.Fatalf("the cache holds %v, want %d modules", files, want)
		}
		return files
	}
	save(t, u, "m.wasm", command(w.Const(3)))
	var starts sync.WaitGroup
	for range 4 {
		cmd := u.Command("exec", "--", "m.wasm")
		starts.Go(func() {
			if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 3 {
				t.Errorf("%v: %s", cmd.ProcessState, out)
			}
		})
	}
	starts.Wait()
	file := code(1)[0]
	entry := filepath.Dir(filepath.Dir(file))
	old := time.Now().AddDate(0, -2, 0).Truncate(time.Second)
	testbed.Must(t, os.Chtimes(file, old, old))
	u.Run("exec", "--", "m.wasm").Want(t, 3)
	if info, err := os.Stat(file); err != nil || !info.ModTime().Equal(old) {
		t.Errorf("it was compiled again: %v", err)
	}

	testbed.Must(t, os.Truncate(file, 40))
	u.Run("exec", "--", "m.wasm").Want(t, 3)
	testbed.WriteFile(t, filepath.Join(entry, "module.wasm"), command(w.Const(9)))
	u.Run("exec", "--", "m.wasm").Want(t, 3)
	testbed.Must(t, os.Remove(file))
	u.Run("exec", "--", "m.wasm").Want(t, 3)

	u.Run("exec", "--", save(t, u, "m.wasm", command(w.Const(4)))).Want(t, 4)
	code(2)
	testbed.Must(t, os.Chtimes(entry, old, old))
	u.Run("exec", "--", save(t, u, "m.wasm", command(w.Const(5)))).Want(t, 5)
	code(2)
}
