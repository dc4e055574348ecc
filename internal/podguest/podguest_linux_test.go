package podguest

import (
	"errors"
	"io"
	"net"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestOnlyALastingCutAfterAControlIsProof(t *testing.T) {
	// Each letter is one connection: it succeeds, fails, or fails as the target hangs up. The last one repeats.
	for script, want := range map[string]string{
		"sf": "reached cut", "ffsssf": "reached cut", "f": "unreachable", "s": "reached open", "sffsffs": "reached open", "shf": "reached left",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			var control net.Conn
			rest := script
			p := prover{"target", map[bool]time.Duration{true: time.Minute, false: 300 * time.Millisecond}[strings.HasSuffix(want, "cut")], func(time.Duration) (net.Conn, error) {
				step := rest[0]
				if len(rest) > 1 {
					rest = rest[1:]
				}
				if step == 'h' {
					control.Close()
				}
				if step != 's' {
					return nil, errors.New("no answer")
				}
				ours, theirs := net.Pipe()
				control = theirs
				return ours, nil
			}}
			var said strings.Builder
			err := p.prove(strings.NewReader("\n\n"), &said)
			if got := strings.TrimSpace(strings.ReplaceAll(said.String(), "target\n", "")); got != want || (err == nil) != (want == "reached cut") {
				t.Errorf("it said %q, and returned %v", got, err)
			}
		})
	}
}

func TestAProofThatNoGatewayHearsFails(t *testing.T) {
	dials := 0
	p := prover{"target", time.Minute, func(time.Duration) (net.Conn, error) {
		if dials++; dials > 1 {
			return nil, errors.New("no answer")
		}
		conn, _ := net.Pipe()
		return conn, nil
	}}
	if err := p.prove(strings.NewReader("\n"), io.Discard); !errors.Is(err, io.EOF) {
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
