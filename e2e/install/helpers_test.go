//go:build linux

// Package install_test drives the real binary against registries on loopback.
package install_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// setUp gives a user a registry of their own that holds hello 1.0.0.
func setUp(t *testing.T, options testbed.RegistryOptions, npmrc ...string) (*testbed.User, *testbed.Registry) {
	t.Helper()
	t.Parallel()
	testbed.Tool(t, "npm")
	u, r := testbed.NewUser(t), testbed.NewRegistry(t, options)
	r.Use(u, npmrc...)
	publish(r, "hello", "1.0.0", "", `console.log("hello 1.0.0", ...process.argv.slice(2))`)
	return u, r
}

// publish adds a package with one executable. fields is more of its package.json.
func publish(r *testbed.Registry, name, version, fields, code string, files ...string) {
	all := map[string]string{"cli.js": "#!/usr/bin/env node\n" + code}
	for i := 0; i < len(files); i += 2 {
		all[files[i]] = files[i+1]
	}
	r.Publish(fmt.Sprintf(`{"name":%q,"version":%q,"bin":{%q:"cli.js"}%s}`, name, version, filepath.Base(name), fields), all)
}

func run(u *testbed.User, line string) testbed.Result { return u.Run(strings.Fields(line)...) }

type installed struct {
	Server, Folder, Registry string
	Installed                bool
	Packages                 []struct{ Name, Version, Integrity string }
	Error                    struct{ Code string }
}

func results(t *testing.T, r testbed.Result) []installed {
	t.Helper()
	var out struct{ Servers []installed }
	testbed.Must(t, json.Unmarshal([]byte(r.Stdout), &out))
	return out.Servers
}

// stored lists the trees and the records that Bulkhead holds.
func stored(u *testbed.User) (trees, records []string) {
	trees, _ = filepath.Glob(filepath.Join(u.Bulkhead, "cache", "packages", "*", "*"))
	records, _ = filepath.Glob(filepath.Join(u.Bulkhead, "state", "installs", "*"))
	return trees, records
}

func wantStored(t *testing.T, u *testbed.User, n int) {
	t.Helper()
	if trees, records := stored(u); len(trees) != n || len(records) != n {
		t.Fatalf("want %d installs, have the trees %v and the records %v", n, trees, records)
	}
}

func wantNowhere(t *testing.T, u *testbed.User, result testbed.Result, secret string) {
	t.Helper()
	if strings.Contains(result.Stdout+result.Stderr, secret) {
		t.Errorf("the output holds the secret:\n%s%s", result.Stdout, result.Stderr)
	}
	testbed.Must(t, filepath.WalkDir(u.Bulkhead, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), secret) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
}
