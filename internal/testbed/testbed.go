// Package testbed gives tests the real binary, real servers and test hosts.
package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// Missing ends a test that can't run on this machine: a skip, or a failure
// where BULKHEAD_TEST_STRICT says that everything must be there.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("BULKHEAD_TEST_STRICT") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Tool returns the path of a program that the test needs.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s is not installed", name)
	}
	return path
}

// Root is the top folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run inside the checkout")
	return ""
}

// These are read before any test can change them.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

// exclusively runs a set-up step that several test processes may want at once.
func exclusively(t testing.TB, name string, step func()) {
	t.Helper()
	dir := filepath.Join(Root(t), ".cache")
	Must(t, os.MkdirAll(dir, 0o755))
	lock := flock.New(filepath.Join(dir, name+".lock"))
	Must(t, lock.Lock())
	defer func() { _ = lock.Close() }()
	step()
}

// setUp runs a build or install command with the developer's own settings.
func setUp(t testing.TB, dir string, env []string, argv ...string) {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(append([]string(nil), startEnv...), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, out)
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WriteFile makes a file, with the folders above it, and returns its path.
func WriteFile(t testing.TB, path, content string) string {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}
