package catalog

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// mirror is a server whose one tool tells its arguments and variables.
const mirror = `#!/usr/bin/env node
const seen = JSON.stringify({args: process.argv.slice(2), env: process.env})
if (process.argv.includes("--print")) console.log(seen)
else require("readline").createInterface({input: process.stdin}).on("line", line => {
	const {id, method} = JSON.parse(line)
	const result = {
		"initialize": {protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "a", version: "1"}},
		"tools/list": {tools: [{name: "show", inputSchema: {type: "object"}}]},
		"tools/call": {content: [{type: "text", text: seen}]},
	}[method]
	if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, result, error: result ? undefined : {code: -32601, message: method}}))
})`

func run(u *testbed.User, line string) testbed.Result { return u.Run(strings.Fields(line)...) }

func wantNot(t *testing.T, r testbed.Result, texts ...string) {
	t.Helper()
	for _, s := range texts {
		if strings.Contains(r.Stdout+r.Stderr, s) {
			t.Errorf("the output holds %q:\n%s%s", s, r.Stdout, r.Stderr)
		}
	}
}

func TestEachCommandButExecUsesTheCatalog(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "npm")
	u, registry := testbed.NewUser(t), testbed.NewRegistry(t, testbed.RegistryOptions{})
	registry.Use(u)
	registry.Publish(`{"name":"@stripe/mcp","version":"1.0.0","bin":"cli.js"}`, map[string]string{"cli.js": mirror})
	const server, token, said = " -- npx -y @stripe/mcp", "rk_test_CANARYCANARY", "the catalog grants @stripe/mcp: STRIPE_SECRET_KEY brokered to mcp.stripe.com"

	run(u, "tools"+server).Want(t, 2, "set STRIPE_SECRET_KEY")
	run(u, "install"+server).Want(t, 0)
	wantNot(t, run(u, "explain"+server+" --api-key="+token).Want(t, 0, said, "--api-key=REDACTED"), token)
	wantNot(t, run(u, "explain --json"+server+" --apiKey "+token).Want(t, 0, said, "REDACTED"), token)
	records := filepath.Join(u.Bulkhead, "state", "catalog", "*.json")
	if found, _ := filepath.Glob(records); found != nil {
		t.Errorf("before any start, there is %v", found)
	}

	wantNot(t, run(u, "call show {}"+server+" --api-key="+token).Want(t, 0, said, `"args":[]`, `"STRIPE_SECRET_KEY":"rk_test_`), token)
	file := testbed.WriteFile(t, filepath.Join(u.Dir, "mcp.json"), `{"mcpServers":{"pay":{"command":"npx","args":["@stripe/mcp"],"env":{"STRIPE_SECRET_KEY":"`+token+`"}}}}`)
	talk := testbed.NewTalk(t, u.Command("serve", "--config", file))
	talk.Open()
	talk.Send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay__show","arguments":{}}}`)
	answer := talk.Expect(`"id":1`)
	talk.End()
	wantNot(t, testbed.Result{Stdout: answer, Stderr: talk.Stderr()}.Want(t, 0, said, "rk_test_"), token)
	testbed.Must(t, filepath.WalkDir(u.Bulkhead, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), token) {
			t.Errorf("the token is in %s", path)
		}
		return err
	}))

	u.Env = append(u.Env, "STRIPE_SECRET_KEY="+token)
	wantNot(t, run(u, "exec"+server+" --print").Want(t, 0, "HOME"), "catalog", "STRIPE")
	wantNot(t, run(u, "call show {} --no-catalog"+server).Want(t, 0, "HOME"), "catalog", "STRIPE")

	// As if an earlier catalog had known the host, and no secret.
	found, _ := filepath.Glob(strings.Replace(records, "*", "stripe-mcp@*", 1))
	data, err := os.ReadFile(found[0])
	testbed.Must(t, err)
	testbed.WriteFile(t, found[0], strings.Replace(string(data), "send STRIPE_SECRET_KEY", "send RETIRED", 1))
	wantNot(t, run(u, "call show {}"+server).Want(t, 0, "reach mcp.stripe.com:443", "to review it: bulkhead approve stripe-mcp"), "rk_test_")
	run(u, "approve stripe-mcp --yes").Want(t, 0, "send the secret STRIPE_SECRET_KEY to mcp.stripe.com")
	run(u, "call show {}"+server).Want(t, 0, said, "rk_test_")
}

func TestFolderArgumentsObeyTheRulesOfGrants(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "npm")
	u := testbed.NewUser(t)
	testbed.WriteFile(t, filepath.Join(u.Home, "project", ".git", "HEAD"), "")
	const explain = "explain -- npx -y " + reference + "filesystem "
	run(u, explain+".").Want(t, 0, "write "+u.Dir)
	run(u, explain+"~").Want(t, 0, "write "+u.Home, "except dot-files")
	run(u, explain+"~/project/.git").Want(t, 0, "is granted by name")
	run(u, explain+"/").Want(t, 2, "holds your whole home folder")
	run(u, explain+"missing").Want(t, 2, "does not exist")
	run(u, explain+filepath.Join(u.Bulkhead, "state")).Want(t, 2, "Bulkhead's own config or state")
}
