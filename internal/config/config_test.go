package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// newCaller starts in a folder below a git root, inside the home folder.
func newCaller(t *testing.T) Caller {
	root := t.TempDir()
	home := filepath.Join(root, "home")
	c := Caller{Dirs: dirs.Under(filepath.Join(root, "config"), home), Dir: filepath.Join(home, "repo", "sub")}
	testbed.WriteFile(t, filepath.Join(home, "repo", ".git"), "")
	testbed.Must(t, os.MkdirAll(c.Dir, 0o755))
	return c
}

func load(t *testing.T, c Caller, source string) (*Config, error) {
	testbed.WriteFile(t, c.Dirs.ConfigFile(), source)
	return Load(c, "")
}

func mustLoad(t *testing.T, c Caller, source string) *Config {
	t.Helper()
	cfg, err := load(t, c, source)
	testbed.Must(t, err)
	return cfg
}

func mustServer(t *testing.T, cfg *Config, name string, flags ...string) *manifest.Manifest {
	t.Helper()
	m, err := cfg.Server(name, grants(flags...)...)
	testbed.Must(t, err)
	return m
}

// grants takes flags as NAME=VALUE.
func grants(flags ...string) (all []Grant) {
	for _, f := range flags {
		name, value, _ := strings.Cut(f, "=")
		all = append(all, Grant{name, value})
	}
	return all
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func refused(t *testing.T, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", texts)
	}
	for _, s := range texts {
		if !strings.Contains(err.Error(), s) {
			t.Errorf("error lacks %q:\n%v", s, err)
		}
	}
	if strings.Contains(err.Error(), "CANARY") {
		t.Errorf("error quotes a value:\n%v", err)
	}
}

func sample(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	testbed.Must(t, err)
	return string(data)
}

func TestEveryKey(t *testing.T) {
	c := newCaller(t)
	cfg := mustLoad(t, c, sample(t, "full.yaml"))
	home, base := c.Dirs.UserHome, c.Dirs.Config
	origin := manifest.Origin{File: cfg.File, DefaultFile: true, Named: true, SecretFiles: []string{filepath.Join(base, "db.pass")}}
	equal(t, mustServer(t, cfg, "notes"), &manifest.Manifest{
		Name: "notes", Origin: origin, Isolation: manifest.Native, Dir: c.Dir,
		Command:    []string{"node", filepath.Join(base, "server.js"), "1.10", "0755", "true", "null", "a/b", home + "/notes", filepath.Join(base, "data")},
		Filesystem: manifest.Filesystem{Read: []string{filepath.Join(home, "repo"), home}, Write: []string{filepath.Join(base, "data")}},
		Env:        map[string]string{"VERSION": "1.10", "MODE": "0755", "DEBUG": "no", "EMPTY": "", "DAY": "2024-01-02", "CITY": "Zürich"},
		PassEnv:    []string{"LANG"},
		Network: manifest.Network{Mode: manifest.Allowlist, Allow: []string{"GET https://api.example.com/**", "localhost:5432"},
			Deny: []string{"bad.example.com"}, Private: []string{"db.corp.example"}, CA: filepath.Join(base, "ca.pem")},
		Secrets: map[string]manifest.Secret{
			"TOKEN":      {From: manifest.Source{Kind: manifest.FromKeyring, Ref: "github"}, Hosts: []string{"api.example.com"}, Header: "X-Key", Format: "Key {}"},
			"SHORT":      {From: manifest.Source{Kind: manifest.FromCommand, Command: []string{"gh", "auth", "token"}, TTL: 5 * time.Minute}, Hosts: []string{"example.org"}, Query: "key"},
			"PGPASSWORD": {From: manifest.Source{Kind: manifest.FromFile, Ref: filepath.Join(base, "db.pass")}, Expose: true},
		},
		Limits:      manifest.Limits{Memory: 256 << 20, CPU: 0.5, Pids: 30, Timeout: 30 * time.Second, BestEffort: true},
		UnixSockets: true, Install: manifest.Install{NoUpdateCheck: true}, IdleTimeout: time.Hour, Tools: manifest.Tools{Unpinned: true},
	})
	docs := mustServer(t, cfg, "docs")
	equal(t, docs.Remote, &manifest.Remote{URL: "https://mcp.example.com/mcp", Transport: manifest.SSE, Headers: map[string]string{"X-Team": "42"},
		OAuth: manifest.OAuth{ClientID: "app", ClientSecret: &manifest.Source{Kind: manifest.FromEnv, Ref: "APP"}, Scopes: []string{"read", "write"}, CallbackPort: 8976}})
	equal(t, docs.Secrets["DOCS"], manifest.Secret{From: manifest.Source{Kind: manifest.FromEnv, Ref: "DOCS"}, Hosts: []string{"mcp.example.com"}})

	for profile, want := range map[string][]string{"": {"notes", "docs"}, "work": {"docs"}} {
		names, err := cfg.Names(profile)
		testbed.Must(t, err)
		equal(t, names, want)
	}
	_, err := cfg.Names("works")
	refused(t, err, "no profile", "the nearest is work")
	_, err = cfg.Server("old")
	refused(t, err, "is disabled")
	_, err = cfg.Server("note")
	refused(t, err, "the nearest is notes")
}

func toUTF16(s string, bigEndian bool) string {
	var data []byte
	for _, u := range utf16.Encode([]rune(s)) {
		if bigEndian {
			u = u<<8 | u>>8
		}
		data = append(data, byte(u), byte(u>>8))
	}
	return string(data)
}

// savedAs lists the ways that editors save the same text.
var savedAs = map[string]func(string) string{
	"plain":           func(s string) string { return s },
	"bom":             func(s string) string { return "\ufeff" + s },
	"crlf":            func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"cr":              func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
	"no last newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	"utf-16":          func(s string) string { return toUTF16("\ufeff"+strings.ReplaceAll(s, "\n", "\r\n"), false) },
	"utf-16 be":       func(s string) string { return toUTF16("\ufeff"+s, true) },
	"utf-16, no mark": func(s string) string { return toUTF16(s, false) },
}

func TestFilesAsSaved(t *testing.T) {
	c := newCaller(t)
	for _, name := range []string{"full.yaml", "client.json"} {
		want := mustServer(t, mustLoad(t, c, sample(t, name)), "notes")
		for how, save := range savedAs {
			t.Run(name+" "+how, func(t *testing.T) {
				equal(t, mustServer(t, mustLoad(t, c, save(sample(t, name))), "notes"), want)
			})
		}
	}
}

func TestFilesWithoutServers(t *testing.T) {
	c := newCaller(t)
	for _, source := range []string{"", "\ufeff", " \n", "# later\n", "---\n", "{}", "version: 1\nservers:\n", "version: 1\n---\n", `{"theme": "dark"}`, `{"mcpServers": null}`} {
		equal(t, len(mustLoad(t, c, source).servers), 0)
	}
	testbed.Must(t, os.Remove(c.Dirs.ConfigFile()))
	cfg, err := Load(c, "")
	testbed.Must(t, err)
	_, err = cfg.Server("a")
	refused(t, err, "does not exist")
	_, err = Load(c, "absent.yaml")
	refused(t, err, "absent.yaml")
}

func TestAllFaultsAtOnce(t *testing.T) {
	_, err := load(t, newCaller(t), `version: 1
servers:
  a:
    comand: node
    limits: {memory: 0, pids: -1}
  b:
    command: node
    allow: [example.com]
    network:
      alow: [example.com]
      allow:
        - example.com
        - "*.com"
profiles:
  work: [a, c]
`)
	refused(t, err, "8 faults", "yaml:3: a: needs a command", `yaml:4: a: unknown key "comand"; did you mean "command"?`,
		"yaml:5: a.limits.memory", "yaml:5: a.limits.pids", `yaml:8: b: unknown key "allow"; it belongs under network`,
		`yaml:10: b.network: unknown key "alow"; did you mean "allow"?`, "yaml:13: b.network.allow", `yaml:15: profiles.work: there is no server "c"`)
	equal(t, fault.From(err).Exit, fault.ExitUsage)
}

func TestFaultsInAnEntry(t *testing.T) {
	c := newCaller(t)
	for entry, want := range map[string]string{
		`args: -y pkg`:              "must be a list",
		`args: [--key: CANARY]`:     "in quotes",
		`args: [@scope/pkg]`:        "must be in quotes",
		`command: other`:            `duplicate key "command", first on line 3`,
		`env: [A=CANARY]`:           "must be a mapping",
		`env: A=CANARY`:             "must be a mapping",
		`env: {A=CANARY}`:           "can't be empty, or hold =",
		`env: {A: x,CANARY}`:        "has no value",
		`env: {A: [CANARY]}`:        "single value",
		`env: {A: *CANARY}`:         "put it in quotes",
		`env: {A: !CANARY x}`:       "tags are not read",
		`env: {A: "CANARY\q"}`:      "backslash",
		`env: {A: "CANARY\0"}`:      "NUL",
		`env: {A: "${CANARY}"}`:     "not expanded",
		`pass_env: [A=CANARY]`:      "hold =",
		`pass_env: ["AWS_*"]`:       "wildcards",
		`A=CANARY: 1`:               "unknown key",
		`subprocess: maybe`:         "true or false",
		`subprocess:`:               "has no value",
		`isolation: docker`:         "not one of",
		`limits: {memory: 256}`:     "give a unit",
		`limits: {memory: -1g}`:     "not above zero",
		`limits: {cpu: .nan}`:       "not a number",
		`limits: {cpu: 0}`:          "not above zero",
		`limits: {timeout: 30}`:     "with a unit",
		`limits: {timeout: 0s}`:     "not above zero",
		`limits: 256m`:              "must be a mapping",
		`filesystem: {read: ~}`:     `write "~"`,
		`filesystem: {read: ""}`:    "path is empty",
		`filesystem: {read: ~bo/x}`: "only ~ and ~/",
		`headers: {A: CANARY}`:      "only to a server with a url",
		`tools: {alow: [a]}`:        `did you mean "allow"`,

		`filesystem: {read: [${project}]}`:                          "must be in quotes",
		`filesystem: {read: "${HOME}/x"}`:                           "has a variable",
		`network: {mode: none, allow: [example.com]}`:               "mode is none",
		`secrets: {A: CANARY}`:                                      "never the secret itself",
		`secrets: {A: {from: CANARY, hosts: example.com}}`:          "never the secret itself",
		`secrets: {A: {from: {}, hosts: example.com}}`:              "names no source",
		`secrets: {A: {from: {command: []}, hosts: example.com}}`:   "names no source",
		`secrets: {A: {from: "command:a | b", hosts: example.com}}`: "no shell",
		`secrets: {A: {from: {env: A, file: a}, expose: true}}`:     "one source",
		`secrets: {A: {from: env:A}}`:                               "needs hosts",
		`secrets: {A: {hosts: example.com, expose: true}}`:          "can't be held to hosts",
		`secrets: {A: {hosts: example.com, ttl: 1m}}`:               "no effect",
		`secrets: {A: {hosts: example.com, format: CANARY}}`:        "one {}",
		`secrets: {A: {hosts: example.com, format: "x {}"}}`:        "needs header",
		`secrets: {A: {hosts: example.com, header: "A: CANARY"}}`:   "name alone",
		`secrets: {A: {hosts: "http://example.com"}}`:               "in clear",

		"network: {mode: none}\n    secrets: {A: {hosts: example.com}}":      "secret A is brokered",
		"secrets: {A: {hosts: example.com}}\n    env: {A: CANARY}":           "both a secret and in env",
		"secrets: {A: {expose: true}}\n    pass_env: [A]":                    "both a secret and in pass_env",
		"secrets: {A: {from: env:B, hosts: example.com}}\n    pass_env: [B]": "source of secret A",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := load(t, c, "servers:\n  a:\n    command: node\n    "+entry+"\n")
			refused(t, err, "bulkhead.yaml:4: ", want)
		})
	}
}

func TestFaultsInAFile(t *testing.T) {
	c := newCaller(t)
	laughs := "x-0: &a0 [a, a]\n"
	for i := 1; i < 40; i++ {
		laughs += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	for source, want := range map[string]string{
		"version: 2\nfuture: 1\n":                     ":1: the config has version 2",
		"version: one\n":                              ":1: version: must be 1",
		"version: 1\nsevers: {}\n":                    `:2: unknown key "severs"; did you mean "servers"?`,
		"version: 1\n---\nservers: {}\n":              ":2: a second YAML document",
		"servers:\n  a:\n\tcommand: x\n":              ":3: bad YAML: the line is indented with a tab",
		"servers:\n  a:\n    command: x\n   b: 1\n":   ":4: bad YAML",
		"servers:\n  a: {command: caf\xe9}\n":         ":2: the text is not UTF-8",
		"servers:\n  a: {command: npx -y CANARY}\n":   "put the rest in args",
		"servers:\n  ../a: {command: x}\n":            "can't be a name",
		"servers: {a: {command: x}, A: {command: x}}": "too like",
		"servers: &a {a: *a}":                         "contains itself",
		"```yaml\nservers: {}\n```\n":                 ":1: bad YAML: this is a Markdown fence",
		"version:\u00a01\nservers: {}\n":              ":1: bad YAML: the line has a no-break space",
		"servers: [a]":                                "must be a mapping",
		"CANARY":                                      "must be a mapping",
		"x-a: 1":                                      "defines no anchor",
		"a: {command: x}":                             `belongs under "servers"`,
		laughs:                                        "aliases repeat",
		"a: " + strings.Repeat("[", 1<<20):            "100 deep",
		"/**/{\"a\":" + strings.Repeat("[", 1<<20):    "100 deep",
		strings.Repeat("#", maxSize+1):                "larger than 8 MiB",
		"\xff\xfea\x00b":                              "damaged UTF-16",

		"servers: {a: {url: 'https://u:CANARY@example.com'}}":               "user or a password",
		"servers: {a: {url: 'example.com/CANARY'}}":                         "http or https URL",
		"servers: {a: {url: 'https://example.com', env: {A: CANARY}}}":      "no effect on a remote server",
		"{\"mcpServers\": {\n\"a\": {\"command\": CANARY}}}":                ":2: bad JSON",
		`{"mcpServers": {"a": {"command": "C:\CANARY"}}}`:                   "backslash",
		`{"mcpServers": {"a": {"command": "x", "command": "y"}}}`:           "duplicate key",
		`{"mcpServers": {"a": {"command": "x", "limit": {"cpu": 1}}}}`:      `did you mean "limits"`,
		`{"mcpServers": {"a": {"command": "x", "network": {"denied": 1}}}}`: `the nearest is "deny"`,
		`{"mcpservers": {}}`: `did you mean "mcpServers"`,
		`{"version": 1, "servers": {"a": {"command": "x", "cwd": "/"}}}`: "unknown key",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := load(t, c, source)
			refused(t, err, want)
		})
	}
}

func TestAnchors(t *testing.T) {
	cfg := mustLoad(t, newCaller(t), `
x-small: &small {limits: {memory: 64m}, subprocess: false}
x-open: &open {subprocess: true, network: {allow: &hosts [example.com]}}
servers:
  a: {<<: [*small, *open], command: x, limits: {pids: 9}}
  b: {command: x, network: {deny: *hosts}}
`)
	a := mustServer(t, cfg, "a")
	equal(t, []any{a.Limits, a.Subprocess, a.Network.Allow}, []any{manifest.Limits{Pids: 9}, false, []string{"example.com"}})
	equal(t, mustServer(t, cfg, "b").Network.Deny, []string{"example.com"})
}

func TestProjectIsNeverHome(t *testing.T) {
	c := newCaller(t)
	home := c.Dirs.UserHome
	testbed.WriteFile(t, filepath.Join(home, ".git"), "")
	const source = "servers:\n  a: {command: x, filesystem: {write: '${project}'}}\n  b: {command: x}\n"
	for _, c.Dir = range []string{home, filepath.Dir(home), filepath.VolumeName(home) + string(filepath.Separator)} {
		cfg := mustLoad(t, c, source)
		_, err := cfg.Server("a")
		refused(t, err, ":2: a.filesystem.write: ${project} has no meaning")
		mustServer(t, cfg, "b")
	}
	c.Dir = filepath.Join(home, "plain")
	equal(t, mustServer(t, mustLoad(t, c, source), "a").Filesystem.Write, []string{c.Dir})
}

func TestClientFiles(t *testing.T) {
	c := newCaller(t)
	t.Setenv("TEAM", "blue")
	cfg := mustLoad(t, c, sample(t, "client.json"))
	names, _ := cfg.Names("")
	equal(t, names, []string{"notes", "Brave-Search", "asks", "socket"})
	notes := mustServer(t, cfg, "notes")
	equal(t, notes.Command, []string{"npx", "-y", "@acme/notes", ".", "1.10", filepath.Dir(c.Dir), "${SHELL_OWN}"})
	equal(t, notes.Env, map[string]string{"PORT": "8080", "ON": "true", "TEAM": "blue", "CITY": "Zürich"})
	equal(t, notes.Network.Mode, manifest.None)
	equal(t, mustServer(t, cfg, "Brave Search").Remote, &manifest.Remote{URL: "https://example.com/mcp", Transport: manifest.Streamable,
		Headers: map[string]string{"X-Team": "team blue"}, OAuth: manifest.OAuth{ClientID: "app"}})
	_, err := cfg.Server("asks")
	refused(t, err, "only the client can ask")
	_, err = cfg.Server("socket")
	refused(t, err, `not "ws"`)
	_, err = cfg.Server("notes", Grant{"secret", "TEAM@example.com"})
	refused(t, err, "hand it over")

	cfg = mustLoad(t, c, `{"mcpServers": {"a": {"args": ["c"], "command": " x b ", "limits": {"cpu": 5E-1}}, "own": {"settings": {}}}}`)
	equal(t, mustServer(t, cfg, "a").Command, []string{"x", "b", "c"})
	_, err = cfg.Server("own")
	refused(t, err, "needs a command")

	for _, source := range []string{`{"servers": {"a": {"type": "stdio", "command": "x"}}, "inputs": []}`, `{"editor.tabSize": 2, "mcp": {"servers": {"a": {"command": "x"}}}}`} {
		equal(t, mustServer(t, mustLoad(t, c, source), "a").Command, []string{"x"})
	}
}

func TestCompare(t *testing.T) {
	c := newCaller(t)
	const local, remote = "command: x, env: {A: 1}", "url: 'https://example.com', headers: {A: 1}"
	for _, tc := range []struct {
		old, next string
		want      manifest.Difference
	}{
		{local, "env: {A: '1'}, command: x", manifest.Same},
		{local, local + ", network: {allow: [example.com]}", manifest.NetworkOnly},
		{local, local + ", network: {ca: ca.pem}", manifest.Different},
		{local, "command: x, env: {A: 2}, network: {allow: [example.com]}", manifest.Different},
		{local + ", isolation: process", local + ", isolation: process, network: {mode: none}", manifest.Different},
		{remote, strings.Replace(remote, "1", "2", 1), manifest.Different},
	} {
		old := mustServer(t, mustLoad(t, c, "servers: {a: {"+tc.old+"}}"), "a")
		next := mustServer(t, mustLoad(t, c, "servers: {a: {"+tc.next+"}}"), "a")
		equal(t, []any{tc.next, old.Compare(next), old.Digest() == next.Digest()}, []any{tc.next, tc.want, tc.want == manifest.Same})
	}
	shown, err := json.Marshal(mustServer(t, mustLoad(t, c, "servers: {a: {command: x, env: {A: CANARY}}}"), "a"))
	equal(t, []any{err, strings.Contains(string(shown), "CANARY")}, []any{nil, false})
}

func TestDocsNameEveryKeyAndFlag(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testbed.Root(t), "docs", "config.md"))
	testbed.Must(t, err)
	var want []string
	for _, f := range Flags() {
		want = append(want, "`--"+f.Name)
	}
	for _, k := range keys() {
		if !strings.Contains(k.path, ".from.") && !strings.Contains(k.path, ".client_secret.") {
			want = append(want, "`"+strings.ReplaceAll(k.path, "*", "NAME")+"`")
		}
	}
	equal(t, slices.DeleteFunc(want, func(s string) bool { return strings.Contains(string(page), s) }), []string{})
}

// FuzzCompile checks that no file crashes the reader or the editor.
func FuzzCompile(f *testing.F) {
	for _, tc := range edits {
		f.Add(tc.before)
	}
	c := Caller{Dirs: dirs.Under(f.TempDir(), f.TempDir()), Dir: f.TempDir()}
	f.Fuzz(func(t *testing.T, source string) {
		cfg, err := compile(c, c.Dirs.ConfigFile(), []byte(source))
		if err != nil {
			return
		}
		if e, err := cfg.Grant("a", grants("allow=new.example", "memory=1g")); err == nil {
			if d := e.after.meaning(e.after.servers[slices.IndexFunc(e.after.servers, func(s server) bool { return s.name == "a" })], nil); !slices.Contains(d.Network.Allow, "new.example") {
				t.Errorf("the grant is missing from %q", e.after.data)
			}
		}
	})
}
