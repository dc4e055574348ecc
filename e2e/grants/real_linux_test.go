//go:build full

package grants

import (
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestARealGitServerCommits(t *testing.T) {
	w := newWorld(t)
	registry := testbed.NewRegistry(t, testbed.RegistryOptions{})
	registry.PublishSet("git")
	registry.Use(w.User)
	w.repository(w.Dir)
	w.write(w.Dir+"/second", "2")
	call := func(flag, tool, arguments string) testbed.Result {
		return w.User.Run("call", flag, w.Dir, tool, `{"path":"`+w.Dir+`",`+arguments+`}`, "--", "npx", "-y", "@cyanheads/git-mcp-server")
	}
	r := call("--write", "git_add", `"paths":["second"]`).Want(t, 1, "it blocked writing to "+w.Dir+"/.git", "to allow commits: add --git "+w.Dir)
	w.lacks(r.Stdout, "--git")
	w.equal(w.Audit(audit.LimitHit)[0].Code, "git_read_only")
	w.equal(w.host(w.Dir, "git", "status", "--porcelain"), "?? second")

	call("--git", "git_add", `"paths":["second"]`).Want(t, 0)
	call("--git", "git_commit", `"message":"second"`).Want(t, 0)
	w.equal(w.host(w.Dir, "git", "log", "-1", "--format=%s %ae"), "second ada@example.test")
	w.equal(w.host(w.Dir, "git", "status", "--porcelain"), "")
}

func TestCommitsOnOtherBackends(t *testing.T) {
	for _, backend := range []string{"gvisor", "docker", "podman", "docker-gvisor"} {
		t.Run(backend, func(t *testing.T) {
			w := newWorld(t)
			w.repository(w.Dir)
			if backend == "gvisor" || backend == "docker-gvisor" {
				testbed.Tool(t, "runsc")
				w.Flags = []string{"--isolation", "gvisor"}
			}
			if backend != "gvisor" {
				e, image := testbed.SharedEngine(t, backend[:6]), "bulkhead-test/git-"+backend
				e.Import(t, image, testbed.Rootfs{Programs: []string{"git"}})
				e.Use(w.User)
				w.Flags = append(w.Flags, "--image", image)
			}
			w.sh(commit, "--write", ".").Want(t, 128, "to allow commits")
			w.sh(commit+" && ! (echo >> .git/config) && ! (echo > .git/hooks/x)", "--git", ".").Want(t, 0)
			w.equal(w.host(w.Dir, "git", "log", "-1", "--format=%s %ae"), "second ada@example.test")
			w.sh("echo x > .git/commondir; exec sleep 100", "--git", ".").Want(t, 137, "commondir appeared")
		})
	}
}

func TestARealSSHAgent(t *testing.T) {
	w, socket := newWorld(t), filepath.Join(shortDir(t), "agent")
	agent := exec.Command(testbed.Tool(t, "ssh-agent"), "-D", "-a", socket)
	testbed.Must(t, agent.Start())
	t.Cleanup(func() { _, _ = agent.Process.Kill(), agent.Wait() })
	testbed.Eventually(t, "the agent listens", func() bool {
		conn, err := net.Dial("unix", socket)
		return err == nil && conn.Close() == nil
	})
	w.Env = append(w.Env, "SSH_AUTH_SOCK="+socket)
	w.host(w.Home, "sh", "-c", "ssh-keygen -q -t ed25519 -N '' -C test-key -f key && ssh-add -q key")

	const sign = "ssh-add -L > key.pub && cat key.pub && echo text | ssh-keygen -Y sign -n test -f key.pub"
	w.sh(sign, "--env", "SSH_AUTH_SOCK").Want(t, 2, "Error connecting to agent")
	for _, name := range []string{socket, "${SSH_AUTH_SOCK}"} {
		w.sh(sign, "--socket", name).Want(t, 0, "test-key", "BEGIN SSH SIGNATURE", "every key in your ssh-agent")
	}
	// ssh takes a key only from a file that is private, with its last line break.
	w.sh("ssh-keygen -y -f $KEY", "--secret-file", "KEY="+w.home("key")).Want(t, 0, "test-key")
}

func TestARealSQLiteDatabase(t *testing.T) {
	w := newWorld(t)
	w.host(w.Dir, "python3", "-c", `import sqlite3; sqlite3.connect("data").executescript("pragma journal_mode=wal; create table t(n)")`)
	const insert = `python3 -c 'import sqlite3; c = sqlite3.connect("data"); c.executescript("insert into t values (7)"); print(c.execute("select * from t").fetchall())'`
	w.sh(insert, "--write", "data").Want(t, 2, "add --write "+w.Dir+" to")
	w.sh(insert, "--write", w.Dir).Want(t, 0, "[(7,)]")

	const query = `python3 -c 'import sqlite3; print(sqlite3.connect("data").execute("select * from t").fetchall())'`
	w.host(w.Dir, "python3", "-c", `import sqlite3; c = sqlite3.connect("data"); c.execute("select * from t").fetchall(); c.close()`)
	w.sh(query, "--read", "data").Want(t, 2, "WAL mode", "the folder needs --write")
	w.sh(query, "--read", w.Dir).Want(t, 1, "unable to open")
	w.host(w.Dir, "python3", "-c", `import sqlite3; sqlite3.connect("data").executescript("pragma journal_mode=delete")`)
	w.lacks(w.sh(query, "--read", "data").Want(t, 2, "add --read "+w.Dir+" to").Stderr, "WAL")
	w.sh(query, "--read", w.Dir).Want(t, 0, "[(7,)]")
}

func TestTheGrantsOfAModule(t *testing.T) {
	w, probe := newWorld(t), testbed.BuildWASI(t, "./e2e/grants/testdata/show")
	run := func(arg string, flags ...string) testbed.Result {
		return w.User.Run(slices.Concat([]string{"exec"}, flags, []string{"--", probe, arg})...)
	}
	w.Env = append(w.Env, "PASSWORD=sesame")
	run("$KEY", "--secret-file", "KEY="+w.write(w.home("key"), "the key")).Want(t, 0, "the key")
	run("$HOME/notes/a", "--read", filepath.Dir(w.write(w.home("notes/a"), "a note"))).Want(t, 0, "a note")
	run(w.repository(w.Dir)+"/.git/HEAD", "--git", ".").Want(t, 0, "refs/heads/main")
	run("${secret:PASSWORD}", "--expose-secret", "PASSWORD").Want(t, 125, "command line of Bulkhead's worker")
	run("x", "--socket", greeter(t, shortDir(t)+"/s")).Want(t, 125, "can't give a socket")
}
