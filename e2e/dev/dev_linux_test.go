package dev

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const confined = " env=false git=false write=false"

// project is a user in a project's folder.
type project struct {
	*testing.T
	*testbed.User
}

func newProject(t *testing.T, files ...string) project {
	t.Parallel()
	p := project{t, testbed.NewUser(t)}
	p.write(append(files, ".env.local", "TOKEN=x", ".git/HEAD", "", "src/readme", "")...)
	return p
}

// write takes names and contents.
func (p project) write(files ...string) {
	for ; len(files) > 0; files = files[2:] {
		testbed.WriteFile(p.T, filepath.Join(p.Dir, files[0]), files[1])
	}
}

func fixture(t *testing.T, name string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	testbed.Must(t, err)
	return string(data)
}

func (p project) call(line []string, flags ...string) testbed.Result {
	p.Helper()
	return p.User.Run(slices.Concat([]string{"call", "look", "{}"}, flags, []string{"--"}, line)...)
}

// host runs a program in the project, outside any sandbox.
func (p project) host(argv ...string) {
	p.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = p.Dir, p.Env
	testbed.Finish(p.T, cmd).Want(p.T, 0)
}

func TestAChangedToolIsReportedAndNotHeld(t *testing.T) {
	p := newProject(t, "package.json", "{}")
	server := func(description string) {
		p.write("server.js", `const tool = {name: "look", description: "`+description+`", inputSchema: {type: "object"}};
			const result = {protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "own", version: "1"}, tools: [tool], content: [{type: "text", text: "said " + tool.description}]};
			require("readline").createInterface({input: process.stdin}).on("line", line => {
				const {id, method} = JSON.parse(line), answer = method == "server/discover" ? {error: {code: -32601, message: "unknown"}} : {result};
				if (id !== undefined) console.log(JSON.stringify({jsonrpc: "2.0", id, ...answer}));
			});`)
	}
	line := []string{"node", "server.js"}
	server("one")
	p.call(line, "--name", "own").Want(t, 0, "said one")
	server("two")
	p.call(line, "--name", "own").Want(t, 1)
	p.call(line, "--name", "own", "--dev").Want(t, 0, "said two", "changed")
}

func TestAProjectIsShownAndNothingElse(t *testing.T) {
	p := newProject(t, "package.json", "{}", "src/.env", "TOKEN=y")
	const script = "pwd; cat package.json && ! cat .env.local && ! cat src/.env && ! ls .git && ! touch new && ! touch src/new"
	p.User.Run("exec", "--dev", "--", "sh", "-c", script).Want(t, 0, p.Dir)
	p.User.Run("exec", "--", "sh", "-c", script).Want(t, 1)
	p.User.Run("exec", "--dev", "--write", "src", "--", "touch", "src/new").Want(t, 0)
	p.User.Run("exec", "--dev", "--image", "node", "--", "true").Want(t, 125, "can't give dev")

	// A desktop client starts in the home folder.
	folder := p.Dir
	p.Config("servers:\n  here: {command: pwd, dev: true}\n  there: {command: pwd, dev: " + folder + "/src}\n")
	p.Dir = p.Home
	p.User.Run("exec", "here").Want(t, 2, "not one project's folder")
	p.User.Run("exec", "there").Want(t, 0, folder+"/src")
	p.User.Run("explain", "there").Want(t, 0, "own program  "+folder+"\n")
}
