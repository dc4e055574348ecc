package terminal

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

var ownColour = regexp.MustCompile("\x1b\\[(1|3[123])m([^\x1b]*)\x1b\\[0m")

func screen(u *testbed.User, args ...string) string {
	return u.OnTerminal(args...).Answer("", "").Stdout
}

func TestColourIsForTerminalsThatWantIt(t *testing.T) {
	t.Parallel()
	u := testbed.NewUser(t)
	base := slices.Clip(u.Env)
	for _, args := range [][]string{{"--help"}, {"explain", "nothing"}} {
		u.Env = append(base, "TERM=xterm")
		piped := u.Run(args...)
		plain := strings.ReplaceAll(piped.Stdout+piped.Stderr, "\n", "\r\n")
		for env, coloured := range map[string]bool{"TERM=xterm": true, "TERM=xterm NO_COLOR=": true, "TERM=xterm NO_COLOR=0": false, "TERM=dumb": false, "": false} {
			u.Env = append(base, strings.Fields(env)...)
			got := screen(u, args...)
			if (got != plain) != coloured || ownColour.ReplaceAllString(got, "$2") != plain {
				t.Errorf("%v with %q: colour should be %v, and the words those of a pipe:\n%q\n%q", args, env, coloured, got, plain)
			}
		}
	}
}

// noisy colours its every word, as many real servers do with their logs.
const noisy = `
const loud = "\x1b[35mloud\x9b0m";
console.error(loud);
require("readline").createInterface({input: process.stdin}).on("line", line => {
	const {id, method, params} = JSON.parse(line);
	const result = {
		"initialize": {protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: loud, version: "1"}},
		"tools/list": {tools: ["say", "fail", loud].map(name => ({name, description: loud, inputSchema: {type: "object"}}))},
		"tools/call": params?.name == "say" && {content: [{type: "text", text: loud}]},
	}[method];
	if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...result ? {result} : {error: {code: -32601, message: loud}}}));
});
`

func TestServersTextCarriesNoEscapes(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "node")
	u := testbed.NewUser(t)
	testbed.WriteFile(t, filepath.Join(u.Dir, "noisy.js"), noisy)
	u.Config("servers: {noisy: {command: node, args: [" + filepath.Join(u.Dir, "noisy.js") + "], tools: {deny: ['*loud*']}}}")
	u.Env = append(u.Env, "TERM=xterm")
	for _, step := range []struct {
		args     []string
		coloured bool
	}{
		{[]string{"tools", "noisy"}, false},
		{[]string{"call", "say", "{}", "noisy"}, false},
		{[]string{"call", "fail", "{}", "noisy"}, true},
		{[]string{"call", "\x1b[35mloud\u009b0m", "{}", "noisy"}, false},
		{[]string{"audit", "--event", "tool_blocked"}, true},
	} {
		got := screen(u, step.args...)
		if !strings.Contains(got, `\x1b[35mloud`) || strings.ContainsAny(ownColour.ReplaceAllString(got, "$2"), "\x1b\u009b") || ownColour.MatchString(got) != step.coloured {
			t.Errorf("%q shows %q", step.args, got)
		}
	}
}
