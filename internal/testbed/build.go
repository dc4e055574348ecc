package testbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"sync"
	"testing"
)

var built sync.Map

// Binary builds Bulkhead and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	return Build(t, "./cmd/bulkhead")
}

// Build compiles a main package, named from the top of the checkout, once for
// each test process.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	return build(t, pkg, filepath.Join("bin", path.Base(pkg)), "CGO_ENABLED=0")
}

func build(t testing.TB, pkg, name string, env ...string) string {
	t.Helper()
	out := filepath.Join(Root(t), ".cache", name)
	if _, ok := built.Load(pkg); !ok {
		exclusively(t, "build-"+path.Base(pkg), func() {
			if _, ok := built.Load(pkg); !ok {
				setUp(t, Root(t), append(env, "GOGC=800", "GOMEMLIMIT=2GiB"), "go", "build", "-o", out, pkg)
				built.Store(pkg, true)
			}
		})
	}
	return out
}

// NPM installs the pinned packages of testdata/npm/<set> if need be, and
// returns their node_modules folder. scripts/setup.d/npm.sh leaves the same stamp, under the same lock.
func NPM(t testing.TB, set string) string {
	t.Helper()
	dir := filepath.Join(Root(t), "testdata", "npm", set)
	lock, err := os.ReadFile(filepath.Join(dir, "package-lock.json"))
	Must(t, err)
	modules := filepath.Join(dir, "node_modules")
	stamp := filepath.Join(modules, fmt.Sprintf(".installed-%x", sha256.Sum256(lock)))
	if _, err := os.Stat(stamp); err == nil {
		return modules
	}
	exclusively(t, "npm-"+set, func() {
		if _, err := os.Stat(stamp); err != nil {
			setUp(t, dir, nil, Tool(t, "npm"), "ci", "--ignore-scripts", "--no-audit", "--no-fund")
			WriteFile(t, stamp, "")
		}
	})
	return modules
}
