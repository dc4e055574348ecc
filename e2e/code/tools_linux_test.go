package code

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestBadArgumentsSayWhatToCorrect(t *testing.T) {
	c := start(t, testbed.NewUser(t))
	c.fails(c.call("execute_code", args{"language": "ruby", "timeoutMs": 0, "network": true, "workspace": "../x"}),
		`language must be one of ["shell","python","javascript"]`, "code is required", "timeoutMs must be an integer from 1 to 300000",
		`"network" is not one of its arguments`, "workspace must be a string that matches")
	c.fails(c.call("execute_code", args{"language": "shell", "code": strings.Repeat("#", 1<<20+1)}), "at most 1048576 characters")
	c.fails(c.call("execute_wasm", args{"wasmBinaryBase64": "", "functionName": "a-b", "inputNumber": 1.5, "timeoutMs": 5001}),
		"functionName must", "inputNumber must be an integer", "from 1 to 5000")
	c.fails(c.call("write_data", args{"path": "f", "content": "!", "encoding": "base64"}), "not base64")
	c.talk.Expect(`"id":`+c.send("execute_ruby", args{}), "-32602")
	c.prints(c.run("shell", strings.Repeat("#\n", 500_000)+"wc -c", "stdin", strings.Repeat("x", 3<<20)), "3145728")
}

func TestExecuteWASM(t *testing.T) {
	// (func (export "same") (param i64) (result i64) local.get 0)
	module := base64.StdEncoding.EncodeToString([]byte("\x00asm\x01\x00\x00\x00\x01\x06\x01\x60\x01\x7e\x01\x7e\x03\x02\x01\x00\x07\x08\x01\x04same\x00\x00\x0a\x06\x01\x04\x00\x20\x00\x0b"))
	c := start(t, testbed.NewUser(t))
	for input, want := range map[int64]string{-42: `"result":-42,`, 1<<62 + 1: `"result":"4611686018427387905"`} {
		if line := c.talk.Expect(`"id":` + c.send("execute_wasm", args{"wasmBinaryBase64": module, "functionName": "same", "inputNumber": input})); !strings.Contains(line, want) {
			t.Error(line)
		}
	}
	c.fails(c.call("execute_wasm", args{"wasmBinaryBase64": module, "functionName": "other", "inputNumber": 1}), "same")
	c.fails(c.call("execute_wasm", args{"wasmBinaryBase64": "!", "functionName": "same", "inputNumber": 1}), "base64")
}

func TestOutputIsInert(t *testing.T) {
	c := start(t, testbed.NewUser(t))
	r := c.run("shell", `printf 'a\033[2J\377é\r\nb\r'; echo oops >&2; exit 3`)
	if r.Is.Stdout != `a\x1b[2J\xffé`+"\r\n"+`b\x0d` || r.Is.Stderr != "oops\n" || r.Is.ExitCode != 3 || !r.IsError || r.Is.Truncated {
		t.Fatal(r)
	}
}

func TestCancellingAndKillingEndTheWork(t *testing.T) {
	c := start(t, testbed.NewUser(t))
	begin := func() (id, mark string) {
		mark, private := longSleep(), "private-"+longSleep()
		id = c.send("execute_code", args{"language": "shell", "code": "sleep " + mark + " # " + private, "stdin": private, "timeoutMs": 100_000})
		testbed.Eventually(t, "the code runs", func() bool { return onHost(mark) > 0 })
		if onHost(private) > 0 {
			t.Error("the code or its input is on a command line")
		}
		return id, mark
	}
	id, mark := begin()
	c.prints(c.run("shell", "echo beside"), "beside")
	c.talk.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":` + id + `}}`)
	testbed.Eventually(t, "the cancelled code is gone", func() bool { return onHost(mark) == 0 })

	_, mark = begin()
	var sandboxes []string
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", c.talk.Cmd.Process.Pid))
	for _, list := range lists {
		pids, _ := os.ReadFile(list)
		sandboxes = append(sandboxes, strings.Fields(string(pids))...)
	}
	if len(sandboxes) == 0 {
		testbed.Missing(t, "this kernel doesn't list a process's children")
	}
	testbed.Must(t, c.talk.Cmd.Process.Kill())
	testbed.Eventually(t, "the code is gone with Bulkhead", func() bool { return onHost(mark) == 0 })
	for _, pid := range sandboxes {
		testbed.Eventually(t, "the pool is gone with Bulkhead", func() bool {
			line, _ := os.ReadFile("/proc/" + pid + "/cmdline")
			return len(line) == 0
		})
	}
}

func TestCallsAtOnceGetSandboxesOfTheirOwn(t *testing.T) {
	c := start(t, testbed.NewUser(t))
	var ids []string
	for i := range 12 {
		ids = append(ids, c.send("execute_code", args{"language": "shell", "code": fmt.Sprintf("echo %d >> /tmp/f; sleep 0.1; cat /tmp/f", i)}))
	}
	for i, id := range ids {
		c.prints(c.receive(id), fmt.Sprint(i))
	}
	if calls := c.user.Audit(audit.ToolCall); len(calls) != 12 || calls[0].Server != "code" || calls[0].Tool != "execute_code" {
		t.Errorf("the log has %v", calls)
	}
}

func TestWorkspaceFiles(t *testing.T) {
	c := start(t, testbed.NewUser(t))
	outside := testbed.WriteFile(t, filepath.Join(c.user.Dir, "private"), "private")
	c.ok(c.call("write_data", args{"workspace": "w", "path": "lib/a.js", "content": "exports.n = 'aéé'"}))
	c.prints(c.run("javascript", `require("fs").writeFileSync("out", require("./lib/a.js").n)`, "workspace", "w"), "")
	c.prints(c.run("javascript", `import fs from "fs"; console.log(await fs.promises.readdir("."))`, "workspace", "other"), "[]")
	if r := c.ok(c.call("read_data", args{"workspace": "w", "path": "out", "limit": 4})); r.Is.Content != "aé" || r.Is.NextOffset != 3 || r.Is.Size != 5 {
		t.Error(r)
	}
	c.ok(c.run("shell", `printf '\377' > raw; chmod 0 raw; ln -s out inner; ln -s `+outside+` escape; ln -s `+outside+`.new dangling; ln -s .. up; mkfifo pipe`, "workspace", "w"))
	if r := c.ok(c.call("read_data", args{"workspace": "w", "path": "/app/scratch/raw"})); r.Is.Content != "/w==" || r.Is.Encoding != "base64" {
		t.Error(r)
	}
	c.ok(c.call("read_data", args{"workspace": "w", "path": "inner"}))
	for _, path := range []string{"escape", "dangling", "up/x", "../x", "lib/../../x", outside} {
		c.fails(c.call("read_data", args{"workspace": "w", "path": path}), "outside")
		c.fails(c.call("write_data", args{"workspace": "w", "path": path, "content": "x"}), "outside")
		c.fails(c.call("list_data", args{"workspace": "w", "path": path}), "outside")
	}
	const want = "[{dangling symlink} {escape symlink} {inner symlink} {lib directory} {out file} {raw file} {up symlink}]"
	if got := fmt.Sprint(c.ok(c.call("list_data", args{"workspace": "w"})).Is.Entries); got != want {
		t.Error(got)
	}
	for i := range 15 {
		c.ok(c.call("write_data", args{"workspace": fmt.Sprint(i), "path": "f", "content": ""}))
	}
	c.fails(c.call("write_data", args{"path": "f", "content": ""}), "16 workspaces")
}

func TestOnlyTheOperatorWidens(t *testing.T) {
	user := testbed.NewUser(t)
	data, out := filepath.Join(user.Dir, "data"), t.TempDir()
	file := testbed.WriteFile(t, filepath.Join(data, "table.csv"), "1,2")
	hidden := testbed.WriteFile(t, filepath.Join(data, ".mcp.json"), "token")
	testbed.Must(t, os.Symlink("../private", filepath.Join(data, "link")))
	testbed.WriteFile(t, filepath.Join(user.Dir, "private"), "private")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	defer site.Close()
	_, port, _ := net.SplitHostPort(site.Listener.Addr().String())
	fetch := `require("http").get("` + site.URL + `", r => r.pipe(process.stdout))`

	c := start(t, user)
	c.fails(c.run("javascript", fetch), "ECONNREFUSED")
	c.fails(c.run("shell", "cat "+file), "No such file")
	c.fails(c.call("read_data", args{"path": file}), "outside")

	user.Env = append(user.Env, "API_TOKEN=the-real-value-of-it")
	c = start(t, user, "--read", data, "--write", out, "--allow", "localhost:"+port, "--secret", "API_TOKEN@api.example.com")
	c.prints(c.run("javascript", fetch), "hello")
	c.prints(c.run("shell", "cp "+file+" "+out+"; echo ${#API_TOKEN}; env | grep -c real-value; :"), "20\n0")
	for _, path := range []string{file, filepath.Join(out, "table.csv")} {
		if r := c.ok(c.call("read_data", args{"path": path})); r.Is.Content != "1,2" {
			t.Error(r)
		}
	}
	if r := c.ok(c.call("list_data", args{"path": data})); len(r.Is.Entries) != 3 {
		t.Error(r)
	}
	c.fails(c.call("read_data", args{"path": hidden}), "permission denied")
	c.fails(c.call("read_data", args{"path": data + "/link"}), "outside")
	c.fails(c.call("read_data", args{"path": data + "/../private"}), "outside")
	c.fails(c.call("write_data", args{"path": out + "/new", "content": ""}), "outside")
}

func TestRefusals(t *testing.T) {
	user := testbed.NewUser(t)
	user.Run("code", "--isolation", "process").Want(t, 125, "isolation: process can't enforce")
	user.Run("code", "--no-subprocess").Want(t, 125, "subprocess: false")
	user.Run("code", "stray").Want(t, 2, "only flags")
	user.Config("version: 1\nservers:\n  a: {builtin: code, command: x}\n  b: {builtin: cod}\n")
	user.Run("explain", "a").Want(t, 2, "no effect on a built-in server", `"cod"`)
}

func TestBuiltinInTheConfig(t *testing.T) {
	user := testbed.NewUser(t)
	user.Config("version: 1\nservers:\n  box: {builtin: code, isolation: native}\n")
	user.Run("explain", "box").Want(t, 0, "256 MiB", "0.5 cores", "30, threads included", "/app/scratch, 32 MiB, noexec", "10001")
	c := connect(t, user, user.Command("serve"))
	c.prints(c.call("box__execute_code", args{"language": "shell", "code": "echo served"}), "served")
}
