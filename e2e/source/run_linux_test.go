package source

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

type keys = map[string]any

// configExample is a YAML block, completed to a whole file.
type configExample struct {
	place         string
	file, servers keys
}

// configs completes each example, which is a file, some keys of one server, or servers by name.
func configs(t *testing.T) (all []configExample) {
	var schema struct {
		Properties  keys
		Definitions struct{ Server struct{ Properties keys } }
	}
	testbed.Must(t, json.Unmarshal([]byte(testbed.NewUser(t).Run("schema").Want(t, 0).Stdout), &schema))
	for _, block := range blocks(t) {
		var file keys
		if block.language != "yaml" {
			continue
		}
		if err := yaml.Unmarshal([]byte(block.text), &file); err != nil {
			t.Fatalf("%s: %v", block.place, err)
		}
		hasAny := func(known keys) bool {
			return slices.ContainsFunc(slices.Collect(maps.Keys(file)), func(key string) bool { return known[key] != nil })
		}
		switch {
		case file["apiVersion"] != nil || file["resources"] != nil || file["services"] != nil:
			continue // Kubernetes', Kustomize's or Compose's
		case hasAny(schema.Properties) && file["command"] == nil:
		case file["oauth"] != nil:
			file["url"] = cmp.Or[any](file["url"], "https://mcp.example.com/mcp")
			file = keys{"servers": keys{"a": file}}
		case hasAny(schema.Definitions.Server.Properties):
			file["command"] = cmp.Or[any](file["command"], "npx")
			file = keys{"servers": keys{"a": file}}
		default:
			file = keys{"servers": file}
		}
		if file["servers"] == nil {
			file["servers"] = keys{"a": keys{"command": "npx"}}
		}
		all = append(all, configExample{block.place, file, file["servers"].(keys)})
	}
	if len(all) < 20 {
		t.Fatalf("only %d examples were found", len(all))
	}
	return all
}

func asYAML(t *testing.T, file keys) string {
	text, err := yaml.Marshal(file)
	testbed.Must(t, err)
	return string(text)
}

// offline is a user with no engine, cluster or package manager, in a network with no way out.
// It is nil in the test's first process.
func offline(t *testing.T) (*testbed.Net, *testbed.User) {
	testbed.Binary(t)
	n := testbed.Isolate(t)
	if n == nil {
		return nil, nil
	}
	u := n.User(t)
	// A bare PATH would not do, since Bulkhead also searches the system's folders.
	bin := t.TempDir()
	for _, name := range []string{"docker", "podman", "kubectl", "npm", "uv"} {
		testbed.Must(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	}
	u.Env = append(u.Env, "PATH="+bin, "SSH_AUTH_SOCK="+filepath.Join(u.Dir, "agent"))
	return n, u
}

func TestTheBinaryLoadsEachConfigOfTheManual(t *testing.T) {
	n, u := offline(t)
	if n == nil {
		return
	}
	// A report is printed once the entry has compiled, even if this machine could not start it.
	load := func(name string) (bool, string) {
		got := u.Run("explain", "--json", name)
		return json.Valid([]byte(got.Stdout)), got.Stderr
	}
	var policies []configExample
	for _, c := range configs(t) {
		if c.file["ceilings"] != nil {
			policies = append(policies, c)
			continue
		}
		u.Config(asYAML(t, c.file))
		for name := range c.servers {
			if ok, said := load(name); !ok {
				t.Errorf("%s: %s", c.place, said)
			}
		}
	}
	u.Config("servers: {a: {command: npx, nonsense: {}}}\n")
	if ok, _ := load("a"); ok {
		t.Error("a config with a fault passes for an example")
	}
	u.Config("")
	for _, c := range policies {
		file := n.Policy(asYAML(t, c.file))
		if name, ok := c.file["ca"].(string); ok {
			roots, err := os.ReadFile(n.CA.File)
			testbed.Must(t, err)
			testbed.Must(t, os.WriteFile(filepath.Join(filepath.Dir(file), name), roots, 0o644))
		}
		for name := range c.servers {
			if ok, said := load(name); !ok {
				t.Errorf("%s: %s", c.place, said)
			}
		}
	}
}

// needsNothing matches the lines that need no package, image, host, keyring, terminal or variable.
var needsNothing = regexp.MustCompile(`^(audit|completion|explain|import --check|schema|status|code|call .* code)( [^$]*)?$`)

func TestTheManualsLinesThatNeedNothingElseRun(t *testing.T) {
	n, u := offline(t)
	if n == nil {
		return
	}
	// The lines name servers of the manual's examples.
	servers := keys{}
	for _, c := range slices.Backward(configs(t)) {
		if c.file["ceilings"] == nil {
			maps.Copy(servers, c.servers)
		}
	}
	u.Config(asYAML(t, keys{"servers": servers}))
	testbed.WriteFile(t, filepath.Join(u.Home, "data", "file"), "")
	u.Run("call", "list_data", "{}", "code").Want(t, 0) // so that there is an audit log
	ran := 0
	for _, block := range blocks(t) {
		for _, args := range commandLines(block.text) {
			if !needsNothing.MatchString(strings.ReplaceAll(strings.Join(args, " "), "\n", " ")) || slices.Contains(args, "--image") || slices.Contains(args, "--follow") {
				continue
			}
			ran++
			// What explain finds may be a refusal, since nothing is installed here.
			if got := u.Run(args...); got.Status != 0 && (args[0] != "explain" || got.Stdout == "") {
				t.Errorf("%s: %q: status %d: %s%s", block.place, args, got.Status, got.Stdout, got.Stderr)
			}
		}
	}
	if ran < 8 {
		t.Errorf("only %d lines ran", ran)
	}
}
