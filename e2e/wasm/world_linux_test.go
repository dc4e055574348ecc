package wasm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const (
	statusDenied = 10
	canary       = "canary-7f3a9c"
)

// compiled is the compile cache that the probe's users share.
var compiled string

func TestMain(m *testing.M) {
	var err error
	if compiled, err = os.MkdirTemp("", "wasm-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(compiled)
	m.Run()
}

// world is a user who runs the probe.
type world struct {
	*testing.T
	*testbed.User
	probe string
}

func newWorld(t *testing.T) *world {
	w := &world{t, testbed.NewUser(t), testbed.BuildWASI(t, "./e2e/wasm/testdata/probe")}
	w.link(compiled, "bulkhead/cache/wasm")
	return w
}

// path is a place beside the user's home. The current folder is "work".
func (w *world) path(name string) string { return filepath.Join(filepath.Dir(w.Home), name) }

func (w *world) file(name string) string { return testbed.WriteFile(w.T, w.path(name), canary) }

func (w *world) link(target, name string) {
	testbed.Must(w.T, os.MkdirAll(filepath.Dir(w.path(name)), 0o700))
	testbed.Must(w.T, os.Symlink(target, w.path(name)))
}

func (w *world) args(grants []string, steps ...string) []string {
	return slices.Concat([]string{"exec"}, grants, []string{"--", w.probe}, steps)
}

func (w *world) allows(grants []string, steps ...string) testbed.Result {
	w.Helper()
	return w.User.Run(w.args(grants, steps...)...).Want(w.T, 0)
}

// denies wants the probe's own status, so that a sandbox which didn't start can't pass for a denial.
func (w *world) denies(grants []string, steps ...string) {
	w.Helper()
	if result := w.User.Run(w.args(grants, steps...)...).Want(w.T, statusDenied); strings.Contains(result.Stdout, canary) {
		w.Fatalf("%v showed the file", steps)
	}
}

func (w *world) untouched(path string) {
	w.Helper()
	data, err := os.ReadFile(path)
	if info, _ := os.Stat(path); err != nil || string(data) != canary || info.ModTime().Unix() == 1 {
		w.Fatalf("%s was changed: it holds %q, %v", path, data, err)
	}
}

func flags(words ...string) []string { return words }
