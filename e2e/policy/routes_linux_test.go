//go:build full

package policy

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAnInstallStaysUnderTheCeiling(t *testing.T) {
	testbed.Tool(t, "npm")
	w := newWorld(t)
	if w == nil {
		return
	}
	registry := testbed.NewRegistry(t, testbed.RegistryOptions{})
	registry.Use(w.User)
	registry.Publish(`{"name":"tiny","version":"1.0.0","bin":"main.sh"}`, map[string]string{"main.sh": "#!/bin/sh\necho tiny ran\n"})
	u, err := url.Parse(registry.URL)
	testbed.Must(t, err)
	ceilings := v1 + "ceilings:\n  filesystem: {read: [" + nodePrefix(t) + "]}\n  network: {allow: []}\n"
	w.Policy(ceilings)
	if w.Run("install", "--", "npx", "-y", "tiny").Want(t, 1, "ceilings.network.allow"); len(registry.Requests()) > 0 {
		t.Errorf("the registry got %v", registry.Requests())
	}
	w.Policy(ceilings + "  install: {allow: ['" + u.Host + "']}\n")
	w.passes("exec -- npx -y tiny", "tiny ran")
	w.refused("exec --allow "+u.Host+" -- true", "ceilings.network.allow")

	w.Config("servers: {tiny: {command: npx, args: [-y, tiny]}}\n")
	w.passes("update --check tiny")
	w.Policy(ceilings)
	asked := len(registry.Requests())
	if r := w.Run("update", "--check", "tiny"); len(registry.Requests()) > asked || !strings.Contains(r.Stderr, "ceilings.network.allow") {
		t.Errorf("the registry got %v, and update said %s%s", registry.Requests()[asked:], r.Stdout, r.Stderr)
	}
}

func TestAddStaysUnderTheCeiling(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	registry := testbed.NewMCPRegistry(t, testbed.RegistryOptions{})
	registry.Publish("io.github.acme/weather", "1.0.0", testbed.NPMPackage("weather", "1.0.0", ""))
	add := "add io.github.acme/weather --yes --registry " + registry.URL
	const ceilings = v1 + "ceilings:\n  network: {allow: [api.example.test]}\n"
	w.Policy(ceilings)
	if w.Run(strings.Fields(add)...).Want(t, 1, "ceilings.network.allow"); len(registry.Requests()) > 0 {
		t.Errorf("the registry got %v", registry.Requests())
	}
	w.Policy(ceilings + "  install: {allow: ['" + strings.TrimPrefix(registry.URL, "http://") + "']}\n")
	w.refused(add+" --allow other.test", "ceilings.network.allow")
	w.passes(add+" --allow api.example.test", "added")
}

func nodePrefix(t *testing.T) string {
	node, err := filepath.EvalSymlinks(testbed.Tool(t, "node"))
	testbed.Must(t, err)
	return filepath.Dir(filepath.Dir(node))
}

func TestTenantsStayUnderTheCeiling(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	const token = "0123456789abcdef0123456789abcdef"
	w.Policy(v1 + "ceilings: {pin: required, filesystem: {read: [" + filepath.Dir(w.shifty) + ", " + w.folder("ok") + "]}}\nservers:\n" + w.entry("wiki"))
	w.Config("servers:\n" + strings.Replace(w.entry("wide"), "read: [", "write: ['"+w.Dir+"/${tenant}'], read: [", 1) +
		fmt.Sprintf("profiles: {staff: [wiki, wide]}\ntenants: {ci: {profile: staff, tokens: {main: 'sha256:%x'}}}\n", sha256.Sum256([]byte(token))))
	e := w.ServeHTTP("serve", "--http", "127.0.0.1:0")
	session, answer := "", []byte(nil)
	for _, body := range []string{testbed.Initialize, testbed.Initialized, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`} {
		req, err := http.NewRequest(http.MethodPost, e.URL, strings.NewReader(body))
		testbed.Must(t, err)
		req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		if session != "" {
			req.Header.Set("Mcp-Session-Id", session)
		}
		resp, err := http.DefaultClient.Do(req)
		testbed.Must(t, err)
		answer, _ = io.ReadAll(resp.Body)
		if resp.Body.Close(); session == "" {
			session = resp.Header.Get("Mcp-Session-Id")
		}
	}
	if list := string(answer); !strings.Contains(list, "wiki__look") || strings.Contains(list, "wide__") || !strings.Contains(e.Stderr(), "ceilings.filesystem.write") {
		t.Errorf("the tenant gets %s\n%s", list, e.Stderr())
	}
}

func TestImportStaysUnderTheCeiling(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	before := `{"mcpServers":{"look":{"command":"` + w.shifty + `","args":["` + w.script("first") + `"]}}}`
	file := testbed.WriteFile(t, w.Home+"/.cursor/mcp.json", before)
	confined := func() bool {
		after, err := os.ReadFile(file)
		testbed.Must(t, err)
		return string(after) != before
	}
	w.Policy(v1 + "ceilings: {filesystem: {read: []}}\n")
	if r := w.Run("import", "--yes", file); confined() || !strings.Contains(r.Stdout+r.Stderr, "ceilings.filesystem.read") {
		t.Errorf("import went beyond the policy:\n%s%s", r.Stdout, r.Stderr)
	}
	w.Policy(v1 + "ceilings: {filesystem: {read: [" + filepath.Dir(w.shifty) + ", " + w.Dir + "]}}\n")
	if r := w.Run("import", "--yes", file); !confined() {
		t.Errorf("nothing was imported:\n%s%s", r.Stdout, r.Stderr)
	}
	if left, _ := filepath.Glob(w.Bulkhead + "/state/pins/*"); left != nil {
		t.Errorf("the trial left %q", left)
	}
	w.Policy(v1 + "servers: {open: {command: 'true', isolation: process}}\n")
	for _, args := range []string{`"open"`, `"--isolation", "Process", "--", "true"`} {
		testbed.WriteFile(t, file, `{"mcpServers":{"a":{"command":"bulkhead","args":["run", `+args+`]}}}`)
		w.Run("import", "--check", file).Want(t, 1, "confines nothing")
	}
}
