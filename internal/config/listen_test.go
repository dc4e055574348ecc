package config

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAURLBesideACommand(t *testing.T) {
	c := newCaller(t)
	m := mustServer(t, mustLoad(t, c, "servers: {a: {image: x, url: 'http://[::1]:3000/sse', transport: sse, publish: [80, '81:82', '80:80']}}"), "a")
	equal(t, []any{m.Remote == nil, m.Listens.Transport, m.InsidePorts(), m.Network.Mode}, []any{true, manifest.SSE, []uint16{3000, 80, 82}, manifest.None})
	for entry, want := range map[string]string{
		"command: x, url: 'https://localhost:3000'":                        "where that listens",
		"command: x, url: 'http://a.test:3000?CANARY'":                     "where that listens",
		"command: x, url: 'http://localhost:3000', oauth: {scopes: a}":     "only to a remote server",
		"command: x, url: 'http://localhost:3000', publish: '80:3000'":     "no guard",
		"command: x, publish: 0":                                           "from 1 to 65535",
		"command: x, publish: 65536":                                       "from 1 to 65535",
		"command: x, publish: '0.0.0.0:80:80'":                             "always 127.0.0.1",
		"command: x, publish: ['80:81', '80:82']":                          "only one",
		"command: x, publish: [1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17]": "at most 16",
		"url: 'https://a.test', publish: 80":                               "no effect",
		"builtin: code, publish: 80":                                       "no effect",
	} {
		_, err := load(t, c, "servers: {a: {"+entry+"}}")
		refused(t, err, want)
	}
	_, err := mustLoad(t, c, "servers: {a: {url: 'https://a.test'}}").Server("a", grants("url=https://b.test")...)
	refused(t, err, "where a command listens")
}

// bridged is a client's file with an mcp-remote line, whose arguments are split at commas.
func bridged(t *testing.T, args, keys string) (*manifest.Manifest, error) {
	t.Helper()
	cfg := mustLoad(t, newCaller(t), fmt.Sprintf(`{"mcpServers": {"a": {"command": "npx", "args": ["-y", "%s"], %s}}}`, strings.ReplaceAll(args, ",", `","`), keys))
	return cfg.Server("a")
}

func TestAnMCPRemoteLineBecomesARemoteServer(t *testing.T) {
	m, err := bridged(t, "mcp-remote@latest,https://a.test/sse,9696,--transport,sse-only,--ignore-tool,delete*,--debug,--header,X-Team: blue,"+
		"--header,Authorization:Bearer ${IN_ENTRY},--header,X-Api-Key: written,--header,X-Id: ${OUTSIDE},--header,X-Own: ${secret:OWN}",
		`"env": {"IN_ENTRY": "v", "OTHER": "1"}, "secrets": {"OWN": {"from": "keyring:own", "expose": true}}`)
	testbed.Must(t, err)
	equal(t, m.Remote, &manifest.Remote{URL: "https://a.test/sse", Transport: manifest.SSE, Headers: map[string]string{"X-Team": "blue"}, OAuth: manifest.OAuth{CallbackPort: 9696},
		Note: "mcp-remote is not run: Bulkhead connects to a.test itself, as a remote server; without effect: --debug, OTHER"})
	hosts := []string{"a.test"}
	equal(t, m.Secrets, map[string]manifest.Secret{
		"IN_ENTRY":  {From: manifest.Source{Kind: manifest.Given, Value: "v"}, Hosts: hosts, Header: "Authorization", Format: "Bearer {}"},
		"X_API_KEY": {From: manifest.Source{Kind: manifest.Given, Value: "written"}, Hosts: hosts, Header: "X-Api-Key", Format: "{}"},
		"OUTSIDE":   {From: manifest.Source{Kind: manifest.FromEnv, Ref: "OUTSIDE"}, Hosts: hosts, Header: "X-Id", Format: "{}"},
		"OWN":       {From: manifest.Source{Kind: manifest.FromKeyring, Ref: "own"}, Hosts: hosts, Header: "X-Own", Format: "{}"},
	})
	equal(t, []any{len(m.Command), len(m.Env), m.Tools.Offers("DeleteAll"), m.Tools.Offers("list")}, []any{0, 0, false, true})
}

func TestOtherLinesRunAsTheyAre(t *testing.T) {
	for args, keys := range map[string]string{
		"mcp-remote,--help":                              "",
		"mcp-remote-fork,https://a.test":                 "",
		"-p,mcp-remote,mcp-remote-client,https://a.test": "",
		"mcp-remote,https://a.test,--resource,x":         `"isolation": "native"`,
	} {
		if m, err := bridged(t, args, keys); err != nil || m.Remote != nil {
			t.Errorf("%s: %+v, %v", args, m, err)
		}
	}
}

func TestWhatAnMCPRemoteLineCannotKeepStopsThatServerAlone(t *testing.T) {
	for _, c := range []struct{ args, keys, want string }{
		{"https://a.test,--resource,CANARY", "", `"--resource" can't be kept`},
		{"https://a.test,--static-oauth-client-info,CANARY", "", "oauth.client_id"},
		{"https://a.test,--header=X-Key:CANARY", "", "attached"},
		{"https://a.test,--header,Authorization:,Bearer,CANARY", "", "split at a space"},
		{"https://a.test,--header,CANARY", "", "Name: value"},
		{"https://a.test,--header,Bearer CANARY:x", "", "name alone"},
		{"https://a.test,--header", "", "needs a value"},
		{"https://a.test,--header,X-Key: ${A_}:${B_}", "", "several variables"},
		{"https://a.test,--header,X-A: ${A_},--header,X-B: ${A_}", "", "a use already"},
		{"https://a.test,--transport,CANARY", "", "http-first"},
		{"https://me:CANARY@a.test", "", "a user or a password"},
		{"http://a.test", "", "--allow-http"},
		{"https://a.test", `"env": {"NODE_TLS_REJECT_UNAUTHORIZED": "0"}`, "always checked"},
		{"https://a.test", `"env": {"HTTPS_PROXY": "CANARY"}`, "HTTPS_PROXY"},
		{"https://a.test", `"filesystem": {"read": "~/x"}`, "filesystem.read has no effect"},
		{"https://a.test", `"secrets": {"S": {"expose": true}}`, "secrets.S.expose"},
	} {
		_, err := bridged(t, "mcp-remote,"+c.args, c.keys)
		refused(t, err, c.want)
	}
}

func TestACeilingOnHostsForbidsPublishing(t *testing.T) {
	m, err := FromFlags(newCaller(t), "", []string{"x"}, grants("publish=3000"))
	testbed.Must(t, err)
	under := func(ceilings string) error {
		mc, ps := parsePolicy([]byte("version: 1\nceilings: " + ceilings))
		testbed.Must(t, ps.err("policy"))
		return mc.CheckNetwork(m)
	}
	testbed.Must(t, under("{network: {private: []}}"))
	refused(t, under("{network: {allow: [a.test]}}"), "publish", "ceilings.network.allow")
	refused(t, under("{network: {deny: [a.test]}}"), "publish")
}
