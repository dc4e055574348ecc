package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// A new key fails this test until it is given its kinds: those of a launcher's line (n), another
// command (c), an image (i), the code tools (b), those under wasm (w), and a remote server (r).
func TestEachKeyIsRefusedWhereItHasNoEffect(t *testing.T) {
	kinds := map[rune]string{
		'n': "command: npx, args: [x]", 'c': "command: x", 'i': "image: x", 'b': "builtin: code", 'w': "builtin: code, isolation: wasm", 'r': "url: 'https://a.test'",
	}
	const sandboxed, all = "ncib", "ncibwr"
	matrix := map[string][2]string{
		"filesystem.read": {"a", sandboxed}, "filesystem.write": {"a", sandboxed}, "filesystem.git": {"a", sandboxed}, "sockets": {"a", sandboxed},
		"env.A": {"a", sandboxed}, "pass_env": {"A", sandboxed}, "unix_sockets": {"true", sandboxed}, "secrets.A.expose": {"true", sandboxed},
		"limits.memory": {"1g", sandboxed}, "limits.cpu": {"1", sandboxed}, "limits.pids": {"9", sandboxed}, "tools.rules.a.network": {"a.test", sandboxed},
		"inherit_defaults": {"false", "ncibw"}, "subprocess": {"false", "ncibw"}, "limits.best_effort": {"true", "ncibw"}, "network.idle": {"none", "ncibw"},
		"network.mode": {"direct", sandboxed}, "network.allow": {"a.test", "ncibr"}, "network.private": {"a.test", "ncibr"}, "network.ca": {"a", "ncibr"},
		"network.deny": {"b.test", all}, "limits.timeout": {"1s", all}, "idle_timeout": {"1s", all}, "disabled": {"false", all},
		"tools.allow": {"a", all}, "tools.deny": {"a", all}, "tools.pin": {"off", all}, "tools.rate": {"1/s", all}, "tools.approval_timeout": {"1s", all},
		"install.scripts": {"true", "ni"}, "install.allow": {"a.test", "ni"}, "install.private": {"a.test", "ni"},
		"install.check_updates": {"false", "nci"}, "catalog": {"false", "nci"}, "dev": {"true", "nci"}, "publish": {"80", "nci"},
		"trust": {"trusted", "ncir"}, "registry": {"a.b/c@1", "ncir"},
		"transport": {"sse", "r"}, "headers.A": {"a", "r"}, "oauth.client_id": {"a", "r"}, "oauth.scopes": {"a", "r"}, "oauth.callback_port": {"80", "r"},
	}
	c := newCaller(t)
	for key, row := range matrix {
		for kind, entry := range kinds {
			setting := nested(strings.Split(key, "."), `"`+row[0]+`"`)
			_, err := compile(c, c.Dirs.ConfigFile(), []byte("servers: {a: {"+entry+", "+setting[1:]+"}"))
			if fits := strings.ContainsRune(row[1], kind); fits != (err == nil) || !fits && !strings.Contains(err.Error(), "remove it") {
				t.Errorf("%s beside %s: %v", key, entry, err)
			}
		}
	}
	// These choose the kind, or need another key beside them.
	apart := strings.Fields("command args builtin image url isolation kubernetes registry_url secrets oauth.client_secret tools.rules")
	for _, k := range keys() {
		_, listed := matrix[strings.ReplaceAll(k.path, "*", "A")]
		if !listed && !slices.ContainsFunc(apart, func(key string) bool { return strings.HasPrefix(k.path+".", key+".") }) {
			t.Errorf("%s is not in the matrix", k.path)
		}
	}
}

func TestKeysThatAnotherLeavesWithoutEffect(t *testing.T) {
	c := newCaller(t)
	const far = "url: 'https://a.test', "
	for entry, want := range map[string]string{
		"builtin: code, image: x, url: 'http://localhost:3000'":                    "a.url: has no effect on a built-in server",
		far + "secrets: {A: {query: key, format: 'x {}'}}":                         "needs header",
		far + "oauth: {client_id: a, client_secret: 'aws:CANARY'}":                 "keyring:NAME or {command",
		far + "oauth: {client_id: a, client_secret: {kube: a}}":                    `unknown key "kube"`,
		far + "oauth: {client_id: a, client_secret: {keyring: a, ttl: 1m}}":        `unknown key "ttl"`,
		"command: x, url: 'http://localhost:3000', install: {allow: [other.test]}": "only what a launcher",
	} {
		_, err := load(t, c, "servers: {a: {"+entry+"}}")
		refused(t, err, want)
	}
	_, err := bridged(t, "mcp-remote,https://a.test", `"install": {"scripts": true}`)
	refused(t, err, "install.scripts has no effect")
}

func TestOurKeysAreNotLostInAClientsFile(t *testing.T) {
	c := newCaller(t)
	cfg := mustLoad(t, c, `{"mcpServers": {"a": {"image": "x", "args": ["b"], "env": {"A": "1"}, "tool": "theirs"},
		"b": {"command": "x", "url": "http://localhost:3000", "type": "sse", "headers": {"A": "1"}}}, "images": true}`)
	a := mustServer(t, cfg, "a")
	equal(t, []any{a.Container.Args, a.Env}, []any{[]string{"b"}, map[string]string{"A": "1"}})
	equal(t, mustServer(t, cfg, "b").Listens, &manifest.Remote{URL: "http://localhost:3000", Transport: manifest.SSE, Headers: map[string]string{"A": "1"}})
	_, err := load(t, c, `{"mcpServers": {"a": {"command": "x", "tool": {"deny": ["rm"]}}}}`)
	refused(t, err, `did you mean "tools"`)
	for _, key := range []string{"tenants", "oidc", "images", "kubernetes"} {
		_, err := load(t, c, `{"servers": {}, "`+key+`": {}}`)
		refused(t, err, key+" has no effect in a client's file")
	}
	_, err = ForCode(c, "", grants("pin=off", "isolation=wasm", "network=none", "no-subprocess=true"))
	testbed.Must(t, err)
}
