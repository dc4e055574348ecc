//go:build full

package tenants

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// publishNotes adds a release that has its version in its tool's description, and answers from its files.
func publishNotes(r *testbed.Registry, version string) {
	r.Publish(fmt.Sprintf(`{"name":"notes","version":%q,"bin":{"notes":"cli.js"}}`, version), map[string]string{"version": version, "cli.js": `#!/usr/bin/env node
		const version = () => require("fs").readFileSync(__dirname + "/version", "utf8")
		require("readline").createInterface({input: process.stdin}).on("line", line => {
			const {id, method, params} = JSON.parse(line)
			const result = {
				"initialize": () => ({protocolVersion: params.protocolVersion, capabilities: {tools: {}}, serverInfo: {name: "notes", version: "1"}}),
				"tools/list": () => ({tools: [{name: "note", description: "as of " + version(), inputSchema: {type: "object"}}]}),
				"tools/call": () => ({content: [{type: "text", text: "notes " + version()}]}),
			}[method]
			if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...(result ? {result: result()} : {error: {code: -32601, message: "no"}})}))
		})`})
}

func notesUser(t *testing.T) (u *testbed.User, r *testbed.Registry, servers string) {
	testbed.Tool(t, "npm")
	u, r = testbed.NewUser(t), testbed.NewRegistry(t, testbed.RegistryOptions{})
	r.Use(u)
	publishNotes(r, "1.0.0")
	return u, r, fmt.Sprintf("  s: {command: npx, args: [-y, notes@latest], filesystem: {write: [%q]}}", filepath.Join(u.Dir, "${tenant}"))
}

const callNote = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s__note"}}`

func TestPackagesAreTheOperators(t *testing.T) {
	t.Parallel()
	u, r, servers := notesUser(t)
	p := servePair(t, u, servers, "s", "")
	running := p.ada.open()
	p.ada.send("POST", callNote, running...).want(200, "notes 1.0.0")

	// One tenant's first start has pinned it for all, and nobody's sweep takes it away.
	publishNotes(r, "2.0.0")
	asked := len(r.Requests())
	p.Run("install").Want(t, 0, "notes 1.0.0")
	p.bob.send("POST", callNote, p.bob.open()...).want(200, "notes 1.0.0")
	if len(r.Requests()) != asked {
		t.Fatalf("it was installed again: %v", r.Requests()[asked:])
	}

	p.Run("update", "s", "--yes").Want(t, 0, "notes 1.0.0 -> 2.0.0", "as of 2.0.0", "this is for 2 tenants too")
	for _, v := range []visitor{p.ada, p.bob} {
		v.send("POST", callNote, v.open()...).want(200, "notes 2.0.0")
	}
	p.ada.send("POST", `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`, running...).want(200, "as of 1.0.0")
	p.ada.send("POST", callNote, running...).want(200, "notes 1.0.0")
	p.Run("approve", "--list").Want(t, 0, "nothing awaits")

	// What the operator has not seen is still held for a tenant.
	p.Config(strings.Replace(p.config, "notes@latest", "notes@1.0.0", 1))
	testbed.Eventually(t, "the older description is held", func() bool {
		session := p.bob.open()
		defer p.bob.send("DELETE", "", session...)
		return strings.Contains(p.bob.send("POST", callNote, session...).body, "is withheld")
	})
}

func TestALockMovesEveryTenant(t *testing.T) {
	t.Parallel()
	u, r, servers := notesUser(t)
	p := servePair(t, u, servers, "s", "")
	p.Run("lock").Want(t, 0, "s: added")
	publishNotes(r, "2.0.0")
	running := p.ada.open()
	p.ada.send("POST", callNote, running...).want(200, "notes 1.0.0")
	p.Run("update", "s", "--yes").Want(t, 0, "as of 2.0.0")
	p.ada.send("POST", callNote, p.ada.open()...).want(200, "notes 2.0.0")
	p.ada.send("POST", `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`, running...).want(200, "as of 1.0.0")
}

func TestTheDailyCheckIsTheOperators(t *testing.T) {
	t.Parallel()
	u, r, servers := notesUser(t)
	p := servePair(t, u, servers, "s", "sandboxes: 1")
	p.Run("install").Want(t, 0)
	publishNotes(r, "2.0.0")
	records, _ := filepath.Glob(filepath.Join(u.Bulkhead, "state", "installs", "*.json"))
	for _, file := range records {
		data, _ := os.ReadFile(file)
		testbed.WriteFile(t, file, regexp.MustCompile(`"time":"\d+`).ReplaceAllString(string(data), `"time":"2020`))
	}
	// This takes the one sandbox of her quota.
	p.ada.send("POST", callNote, p.ada.open()...).want(200, "notes 1.0.0")
	testbed.Eventually(t, "status reports the release", func() bool {
		return strings.Contains(p.Run("status").Stdout, "s: notes 2.0.0 is available")
	})
	for _, e := range p.Audit(audit.EgressAllowed) {
		if e.Tenant != "" {
			t.Errorf("the check is in a tenant's name: %+v", e)
		}
	}
}
