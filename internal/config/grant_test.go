package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// edits grant --allow new.example unless they name a flag. In after, «» mark what is added.
var edits = []struct{ name, flag, before, after string }{
	{name: "block list", after: `# top
servers:
  a:
    command: x   # é
    network:
      allow:
        - old.example  # why«
        - new.example»

      # about deny
      deny: [bad.example]
`},
	{name: "list at its key's indent", after: "servers:\n  a:\n    network:\n      allow:\n      - old.example«\n      - new.example»\n    command: x\n"},
	{name: "new section", after: "servers:\n    a:\n        command: x«\n        network:\n            allow:\n                - new.example»\n\n    # next\n    b:\n        command: x\n"},
	{name: "after a block of text", after: "servers:\n  a:\n    command: x\n    args:\n      - |\n        one\n\n        # two«\n    network:\n      allow:\n        - new.example»\n...\n"},
	{name: "after brackets", after: "servers:\n  a:\n    command: x\n    args: [\n      b,\n    ]«\n    network:\n      allow:\n        - new.example»\n"},
	{name: "empty section", after: "servers:\n  a:\n    network: # none«\n      allow:\n        - new.example»\n    command: x\n"},
	{name: "empty key", after: "servers:\n  a:\n    command: x\n    network:\n      allow:« [new.example]» # none\n"},
	{name: "flow list", after: "servers:\n  a: {command: 'é''s', network: {allow: [\"old.example\"«, new.example»]}} # ]\n"},
	{name: "empty flow list", after: "servers:\n  a: {command: x, network: {allow: [«new.example»]}}\n"},
	{name: "flow map", after: "{servers: {a: {command: x, args: [b, ]«, network: {allow: [new.example]}»}}}\n"},
	{name: "flow lines", after: "servers:\n  a:\n    command: x\n    network:\n      allow: [\n        old.example, # why«\n        new.example,»\n      ]\n"},
	{name: "one value", after: "servers:\n  a:\n    command: x\n    network:\n      allow: «[»old.example«, new.example]» # why\n"},
	{name: "beside a merge", after: "x-a: &base {command: x}\nservers:\n  a:\n    network:\n      deny: [b.example]«\n      allow:\n        - new.example»\n    <<: *base\n"},
	{name: "merge alone", after: "x-a: &base {command: x}\nservers:\n  a:\n    <<: *base«\n    network:\n      allow:\n        - new.example»\n"},
	{name: "quoted", flag: "allow=*.new.example", after: "servers:\n  a: {command: x, network: {allow: [«\"*.new.example\"»]}}\n"},
	{name: "replaced", flag: "memory=1GiB", before: "servers:\n  a:\n    command: x\n    limits:\n      memory: 256m # why\n", after: "servers:\n  a:\n    command: x\n    limits:\n      memory: \"1GiB\" # why\n"},
	{name: "secret", flag: "secret=T@a.example,b.example", after: "servers:\n  a:\n    command: x«\n    secrets:\n      T:\n        hosts:\n          - a.example\n          - b.example»\n"},
	{name: "json lines", after: "{\n\t\"mcpServers\": {\n\t\t\"a\": {\n\t\t\t\"command\": \"x\"«,» // é«\n\t\t\t\"network\": {\"allow\": [\"new.example\"]}»\n\t\t}\n\t}\n}\n"},
	{name: "json list", after: `{"servers": {"a": {"command": "x", "network": {"allow": ["old.example"«, "new.example"» /* ] */,]}}}}` + "\n"},
	{name: "json switch", flag: "no-subprocess=true", after: `{"mcpServers": {"a": {"command": "x", "other": 1«, "subprocess": false»}}}` + "\n"},
}

func init() {
	for i, tc := range edits {
		if tc.flag == "" {
			tc.flag = "allow=new.example"
		}
		if tc.before == "" {
			for part := range strings.SplitSeq(tc.after, "»") {
				kept, _, _ := strings.Cut(part, "«")
				tc.before += kept
			}
		}
		tc.after = strings.NewReplacer("«", "", "»", "").Replace(tc.after)
		edits[i] = tc
	}
}

func content(t *testing.T, file string) string {
	data, err := os.ReadFile(file)
	testbed.Must(t, err)
	return string(data)
}

func mustGrant(t *testing.T, cfg *Config, flags ...string) *Edit {
	t.Helper()
	e, err := cfg.Grant("a", grants(flags...))
	testbed.Must(t, err)
	return e
}

func TestGrantKeepsTheRestOfTheFile(t *testing.T) {
	c := newCaller(t)
	for _, tc := range edits {
		for how, save := range savedAs {
			t.Run(tc.name+", "+how, func(t *testing.T) {
				e := mustGrant(t, mustLoad(t, c, save(tc.before)), tc.flag)
				equal(t, string(e.after.data), save(tc.after))
				equal(t, mustGrant(t, e.after, tc.flag).Changes, []Change{})
			})
		}
	}
}

func TestGrantWritesPathsThatMeanTheSame(t *testing.T) {
	c := newCaller(t)
	e := mustGrant(t, mustLoad(t, c, "servers: {a: {command: x}}"), "read=a: #b", "write=~/n", "write=${project}", "env=K=CANARY")
	testbed.Must(t, e.Save(t.Context()))
	equal(t, e.Changes, []Change{{"filesystem.read", filepath.Join(c.Dir, "a: #b"), true, ""}, {"filesystem.write", "~/n", true, ""},
		{"filesystem.write", "${project}", true, ""}, {"env.K", "", false, "the value is not shown"}})
	cfg, err := Load(c, "")
	testbed.Must(t, err)
	equal(t, mustServer(t, cfg, "a").Filesystem.Read, []string{filepath.Join(c.Dir, "a: #b")})
}

func TestGrantDoesNotDependOnTheProject(t *testing.T) {
	c := newCaller(t)
	const source = "servers: {a: {command: x, filesystem: {read: '${project}'}}}"
	equal(t, len(mustGrant(t, mustLoad(t, c, source), "read=..").Changes), 1)
	c.Dir = c.Dirs.UserHome
	equal(t, len(mustGrant(t, mustLoad(t, c, source), "write=${project}").Changes), 1)
}

func TestGrantRefusals(t *testing.T) {
	c := newCaller(t)
	for _, tc := range [][3]string{
		{"servers: {a: {command: x, network: &n {allow: []}}, b: {command: x, network: *n}}", "allow=new.example", "would change b too"},
		{"servers: {b: {command: x, network: &n {allow: []}}, a: {command: x, network: *n}}", "allow=new.example", "comes from an anchor"},
		{"servers: {a: {command: x, network: {mode: none}}}", "allow=new.example", "mode is none"},
		{"servers: {a: {command: x}}", "allow=*.com", "--allow"},
		{"servers: {a: {command: x}}", "publish=http", "takes a port"},
		{"servers: {a: {command: x}}", "env=A=~/CANARY", "would not hold the value"},
		{"servers: {a: {url: 'https://example.com'}}", "read=.", "remote server"},
	} {
		_, err := mustLoad(t, c, tc[0]).Grant("a", grants(tc[1]))
		refused(t, err, tc[2])
	}
}

func TestConcurrentGrantsAllLand(t *testing.T) {
	c := newCaller(t)
	cfg := mustLoad(t, c, "servers:\n  a:\n    command: x\n")
	var wg sync.WaitGroup
	for i := range 8 {
		e := mustGrant(t, cfg, fmt.Sprintf("allow=h%d.example", i), "allow=all.example")
		wg.Go(func() {
			if err := e.Save(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	cfg, err := Load(c, "")
	testbed.Must(t, err)
	equal(t, len(mustServer(t, cfg, "a").Network.Allow), 9)
}

func TestGrantIsForWhatWasShown(t *testing.T) {
	c := newCaller(t)
	for _, meanwhile := range []string{"servers: {a: {command: other}}", "servers: {a: {command: x, secrets: {T: {from: 'keyring:bank', hosts: b.example}}}}"} {
		e := mustGrant(t, mustLoad(t, c, "servers: {a: {command: x}}"), "secret=T@a.example")
		testbed.WriteFile(t, c.Dirs.ConfigFile(), meanwhile)
		refused(t, e.Save(t.Context()), "edited meanwhile")
		equal(t, content(t, c.Dirs.ConfigFile()), meanwhile)
	}
}
