package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestNoFlagsGrantNothing(t *testing.T) {
	c := newCaller(t)
	m, err := FromFlags(c, "", []string{"cat", "~/x", "./y"}, nil)
	testbed.Must(t, err)
	equal(t, m, &manifest.Manifest{Name: "cat", Command: []string{"cat", "~/x", "./y"}, Isolation: manifest.Auto, Dir: c.Dir,
		InheritDefaults: true, Subprocess: true, Network: manifest.Network{Mode: manifest.None}})
}

func TestFlagsMeanTheirKeys(t *testing.T) {
	c := newCaller(t)
	for flag, entry := range map[string]string{
		"read=..":                         "filesystem: {read: '${project}'}",
		"write=~/a,b":                     "filesystem: {write: '~/a,b'}",
		"env=A":                           "pass_env: A",
		"env=A=b=c":                       "env: {A: b=c}",
		"env=A=":                          "env: {A: ''}",
		"no-inherit-defaults=true":        "inherit_defaults: false",
		"network=all":                     "network: {mode: all}",
		"allow=GET,HEAD https://a.test/*": "network: {allow: 'GET,HEAD https://a.test/*'}",
		"deny=a.test":                     "network: {deny: a.test}",
		"private=a.test":                  "network: {private: a.test}",
		"ca=~/ca.pem":                     "network: {ca: ~/ca.pem}",
		"secret=A@a.test,b.test:8443":     "secrets: {A: {from: 'env:A', hosts: [a.test, 'b.test:8443']}}",
		"expose-secret=A":                 "secrets: {A: {expose: true}}",
		"isolation=process":               "isolation: process",
		"memory=256m":                     "limits: {memory: 256MiB}",
		"memory=0.25 GB":                  "limits: {memory: 268435456}",
		"cpu=0.5":                         "limits: {cpu: .5}",
		"pids=30":                         "limits: {pids: 30}",
		"timeout=90s":                     "limits: {timeout: 1m30s}",
		"best-effort=true":                "limits: {best_effort: yes}",
		"no-subprocess=true":              "subprocess: false",
		"unix-sockets=true":               "unix_sockets: true",
		"install-allow=example.com":       "install: {allow: [example.com]}",
		"no-update-check=true":            "install: {check_updates: false}",
		"install-scripts=true":            "install: {scripts: true}",
		"idle-timeout=1h":                 "idle_timeout: 60m",
		"pin=off":                         "tools: {pin: off}",
		"publish=8080:3000":               "publish: '8080:3000'",
		"url=http://localhost:3000":       "url: 'http://localhost:3000'",
		"image=node":                      "image: node",
	} {
		cfg := mustLoad(t, c, "servers: {a: {command: npx, args: [x], "+entry+"}}")
		keyed := mustServer(t, cfg, "a")
		bare := mustLoad(t, c, "servers: {a: {command: npx, args: [x]}}")
		if keyed.Compare(mustServer(t, bare, "a")) == manifest.Same {
			t.Errorf("%s has no effect", entry)
		}
		equal(t, mustServer(t, bare, "a", flag), keyed)
		alone, err := FromFlags(c, "a", []string{"npx", "x"}, grants(flag))
		testbed.Must(t, err)
		alone.Origin = keyed.Origin
		equal(t, alone, keyed)
	}
}

func TestFlagsAddToAServer(t *testing.T) {
	c := newCaller(t)
	cfg := mustLoad(t, c, "servers: {a: {command: x, filesystem: {read: a}, secrets: {T: {from: 'keyring:t', hosts: a.test}}}}")
	m := mustServer(t, cfg, "a", "read=a", "secret=T@b.test")
	equal(t, m.Filesystem.Read, []string{filepath.Join(c.Dirs.Config, "a"), filepath.Join(c.Dir, "a")})
	equal(t, m.Secrets["T"], manifest.Secret{From: manifest.Source{Kind: manifest.FromKeyring, Ref: "t"}, Hosts: []string{"a.test", "b.test"}})
	equal(t, m.Network.Mode, manifest.Allowlist)
	equal(t, len(mustServer(t, cfg, "a").Filesystem.Read), 1)
	_, err := cfg.Server("a", grants("network=none", "env=T")...)
	refused(t, err, "--network: the network mode is none", "--env: T is both")
}

func TestFaultsInFlags(t *testing.T) {
	c := newCaller(t)
	_, err := FromFlags(c, "a b", []string{"x"}, grants("memory=lots", "read=", "allow=*.com", "secret=A", "secret=A=CANARY@a.test",
		"env==CANARY", "env=B=CANARY", "env=B=CANARY2", "no-subprocess=maybe", "pids=0"))
	refused(t, err, "10 faults", "--name:", "--memory:", "--read:", "--allow:", "names no host", "never by its value", "given twice", "--no-subprocess:", "--pids:")
	m, err := FromFlags(c, "", nil, grants("publish=80", "no-catalog=true", "pin=off"))
	testbed.Must(t, err)
	equal(t, m.Publish, []manifest.Published{{Host: 80, Inside: 80}})
}

func TestDerivedNames(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y @modelcontextprotocol/server-filesystem@1.2 /tmp": "server-filesystem",
		"/usr/bin/npx --registry https://r.test @playwright/mcp":  "playwright-mcp",
		"npm exec --yes -- tavily-mcp@latest":                     "tavily-mcp",
		"pnpm dlx firecrawl-mcp":                                  "firecrawl-mcp",
		"uvx --python 3.12 mcp-server-fetch==1.0":                 "mcp-server-fetch",
		"uv tool run mcp-server-git[all]":                         "mcp-server-git",
		"node --require a.js tools/x.js --token CANARY":           "x",
		"node /opt/weather/dist/index.js":                         "weather",
		"python3.12 -m my_server":                                 "my_server",
		"sh -c CANARY":                                            "sh",
		"bash -euc CANARY":                                        "bash",
		"node -p CANARY":                                          "node",
		"deno eval CANARY":                                        "deno",
		"./github-mcp.exe CANARY":                                 "github-mcp",
		"..":                                                      "command",
		strings.Repeat("a", 100):                                  strings.Repeat("a", maxName),
	} {
		equal(t, deriveName(strings.Fields(line)), want)
	}
}
