package podguest

import (
	"errors"
	"io"
	"net"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// network plays the gateway, the cluster and the target for a prover.
type network struct {
	// connects is asked for each connection, counted from 1.
	connects func(n *network) bool

	mu      sync.Mutex
	said    []string
	dials   int
	control net.Conn
}

// fenced is what a cluster that enforces the policy would do.
func (n *network) fenced() bool { return len(n.said) != 1 }

func (n *network) Write(line []byte) (int, error) {
	n.said = append(n.said, strings.Fields(string(line))[0])
	return len(line), nil
}

func (n *network) dial(time.Duration) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.dials++; !n.connects(n) {
		return nil, errors.New("no answer")
	}
	ours, theirs := net.Pipe()
	n.control = theirs
	return ours, nil
}

func links(names ...string) func() ([]string, error) {
	return func() ([]string, error) { return names, nil }
}

func TestAPodWithASecondLinkIsNotProven(t *testing.T) {
	n := &network{connects: func(n *network) bool { return !n.fenced() }}
	err := prover{"target", time.Minute, n.dial, links("eth0", "net1")}.prove(strings.NewReader("\n\n\n"), n)
	if got := strings.Join(n.said, " "); got != SeveralLinks || err == nil {
		t.Errorf("it said %q, and returned %v", got, err)
	}
}

func TestOnlyATargetThatComesAndGoesWithTheFenceIsProof(t *testing.T) {
	const proof = "cut reached cut"
	for name, c := range map[string]struct {
		connects func(n *network) bool
		want     string
	}{
		"enforced":                           {func(n *network) bool { return !n.fenced() }, proof},
		"enforced late":                      {func(n *network) bool { return !n.fenced() || n.dials < 3 }, proof},
		"not enforced":                       {func(*network) bool { return true }, "open"},
		"not enforced, and the target down":  {func(*network) bool { return false }, "cut unreachable"},
		"a target that takes one connection": {func(n *network) bool { return n.dials == 1 }, "cut unreachable"},
		"a service with one endpoint in ten": {func(n *network) bool { return n.dials%10 == 0 }, "open"},
		"a network that came up late":        {func(n *network) bool { return len(n.said) > 0 }, "cut reached open"},
		"a target that ends after the control": {func(n *network) bool {
			if len(n.said) == 2 {
				n.control.Close()
			}
			return !n.fenced()
		}, "cut reached left"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, settling := &network{connects: c.connects}, 300*time.Millisecond
			if c.want == proof {
				settling = time.Minute
			}
			err := prover{"target", settling, n.dial, links("eth0")}.prove(strings.NewReader("\n\n\n"), n)
			if got := strings.Join(n.said, " "); got != c.want || (err == nil) != (c.want == proof) {
				t.Errorf("it said %q, and returned %v", got, err)
			}
		})
	}
}

func TestAProofThatNoGatewayHearsFails(t *testing.T) {
	t.Parallel()
	n := &network{connects: func(n *network) bool { return !n.fenced() }}
	if err := (prover{"target", time.Minute, n.dial, links("eth0")}).prove(strings.NewReader("\n\n"), n); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestBakedPackagesAreFound(t *testing.T) {
	tree := t.TempDir()
	for file, content := range map[string]string{
		"node_modules/@a/one/package.json": `{"version": "1.2.0", "bin": {"x": "x.js", "alias": "x.js"}}`,
		"node_modules/two/package.json":    `{"version": "2.0.0", "bin": {"y": "y.js", "z": "z.js"}}`,
		"node_modules/.bin/alias":          "#!/usr/bin/env node\n", "node_modules/.bin/z": "#!/bin/sh\n", "node_modules/two/y.js": "1",
		"venv/lib/python3.12/site-packages/mcp_time-0.6.dist-info/RECORD": "../../../bin/clock,sha256=a,1\nmcp_time/a.py,,\n", "venv/bin/clock": "",
	} {
		testbed.WriteFile(t, path.Join(tree, file), content)
	}
	testbed.Must(t, os.Symlink("../two/y.js", tree+"/node_modules/.bin/y"))
	for b, want := range map[Baked]string{
		{"node", "@a/one", "", "one", true}:       ".bin/alias",
		{"node", "@a/one", "1.2.0", "one", true}:  ".bin/alias",
		{"node", "@a/one", "latest", "one", true}: ".bin/alias",
		{"node", "@a/one", "1.3.0", "one", true}:  "has @a/one 1.2.0, and the line asks for 1.3.0",
		{"node", "@a/one", "", "one", false}:      "no executable called one",
		{"node", "two", "", "two", true}:          "no executable called two",
		{"node", "two", "", "z", false}:           ".bin/z",
		{"node", "three", "", "z", false}:         "has no three",
		{"", "MCP-time", "==0.6.0", "x", true}:    "venv/bin/clock",
		{"", "mcp-time", ">=0.5", "clock", false}: "venv/bin/clock",
		{"", "mcp-time", "==0.7", "clock", false}: "asks for 0.7",
	} {
		got, err := b.find(tree)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%+v: %s", b, got)
		}
	}
	for command, want := range map[string]bool{"alias": true, "y": true, "z": false} {
		if isForNode(tree+"/node_modules/.bin/"+command) != want {
			t.Errorf("%s: want %t", command, want)
		}
	}
}
