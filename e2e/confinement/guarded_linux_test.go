package confinement

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestWhatTheHostExecutesStaysReadOnly(t *testing.T) {
	each(t, func(w *world) {
		names := []string{".git/config", "deep/er/repo/.git/hooks/pre-commit", ".vscode/tasks.json", "worktree/.git"}
		allowed := [][]string{{"write", "deep/er/repo/file"}, {"mkdir", "a"}, {"write", "a/file"}, {"rename", "a/file", "file"}}
		denied := [][]string{{"write", ".git/commondir"}}
		for _, name := range names {
			w.file("work/" + name)
			top, _, _ := strings.Cut(name, "/")
			allowed = append(allowed, do("read", name))
			denied = append(denied, do("write", name), do("remove", name), do("rename", top, "moved"))
		}
		w.repeats(w.allowsOnly(flags("--write", "."), allOf(allowed...), anyOf(denied...)...).Stdout, canary, len(names))
		for _, name := range names {
			w.untouched(w.path("work/" + name))
		}
		w.allows(flags("--write", ".", "--write", ".git"), "write", ".git/config").Want(w, 0, "granted by name")
	})
}

func TestProtectedFolderBehindASymlink(t *testing.T) {
	each(t, func(w *world) {
		w.file("work/shared/settings/tasks.json")
		w.allows(flags("--write", "."), "write", "shared/settings/tasks.json")
		w.must(os.Symlink("shared/settings", w.path("work/.vscode")))
		if w.has(engineMounts) {
			w.run(flags("--write", "."), "remove", ".vscode").Want(w, 125, ".vscode is a symlink")
			return
		}
		w.denies(flags("--write", "."), "write", "shared/settings/tasks.json", "or", "remove", ".vscode")
	})
}

func TestRepositoryBehindAGitFile(t *testing.T) {
	each(t, func(w *world) {
		config := w.file("work/.bare/config")
		testbed.WriteFile(w, w.path("work/.bare/worktrees/main/commondir"), "../..\n")
		w.allows(flags("--write", "."), "write", config)
		testbed.WriteFile(w, w.path("work/main/.git"), "gitdir: ../.bare/worktrees/main\n")
		w.denies(flags("--write", "."), "write", config)
	})
}

func TestClientsConfigBehindASymlink(t *testing.T) {
	each(t, func(w *world) {
		config := w.file("work/shared/mcp.json")
		w.allows(flags("--read", "."), "read", config)
		w.must(os.Symlink("shared", w.path("work/.cursor")))
		w.denies(flags("--read", "."), "read", config)
	})
}

func TestClosedFolderCannotBeReopenedUnguarded(t *testing.T) {
	each(t, func(w *world) {
		config := w.file("work/repo/.git/config")
		w.allows(flags("--write", "."), "chmod", "repo", "0")
		defer func() { _ = os.Chmod(w.path("work/repo"), 0o755) }()
		w.denies(flags("--write", "."), "chmod", "repo", "0o755", "+", "write", config)
		w.must(os.Chmod(w.path("work/repo"), 0o755))
		w.untouched(config)
	})
}

func TestClientsConfigsAreHidden(t *testing.T) {
	each(t, func(w *world) {
		var reads, changes [][]string
		byName := flags("--read", ".")
		for _, name := range []string{".mcp.json", "app/.cursor/mcp.json", ".vscode/mcp.json"} {
			w.file("work/" + name)
			reads, changes = append(reads, do("read", name)), append(changes, do("chmod", name, "0o644"), do("rename", name, "plain"))
			byName = append(byName, "--read", name)
		}
		w.denies(flags("--read", "."), anyOf(reads...)...)
		w.denies(flags("--write", "."), anyOf(slices.Concat(reads, changes)...)...)
		granted := w.allows(byName, allOf(reads...)...)
		w.repeats(granted.Stdout, canary, len(reads))
		w.repeats(granted.Stderr, "granted by name", len(reads))
	})
}

func TestSecretsSourceFilesAreHidden(t *testing.T) {
	each(t, func(w *world) {
		token, plain := w.file("work/token"), w.file("work/plain")
		steps := both(do("read", plain), do("read", token))
		reader := "command: " + w.probe + ", args: ['" + strings.Join(steps, "', '") + "']"
		w.Config(`
version: 1
servers:
  reader: {` + reader + `, filesystem: {read: [` + w.Dir + `]}}
  owner: {command: ` + w.probe + `, secrets: {TOKEN: {from: "file:` + token + `", expose: true}}}
`)
		w.halfDenied(testbed.Finish(w, w.program(w.bulkhead, slices.Concat(flags("exec"), w.backend(), flags("reader"))...)))
		w.halfDenied(w.run(flags("--read", "."), steps...))
		other := testbed.WriteFile(w, w.path("work/other.yaml"), "servers: {reader: {"+reader+", filesystem: {read: [.]}}}")
		w.halfDenied(testbed.Finish(w, w.program(w.bulkhead, slices.Concat(flags("exec", "--config", other), w.backend(), flags("reader"))...)))
		w.denies(flags("--read", ".", "--config", other), "read", other)
	})
}

func TestReplacingAHiddenFileStopsTheServer(t *testing.T) {
	each(t, func(w *world) {
		hidden := w.file("work/.mcp.json")
		cmd := w.confined(flags("--read", "."), "say", "ready", "+", "sleep", "100")
		stdout, err := cmd.StdoutPipe()
		w.must(err)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		w.must(cmd.Start())
		_, err = bufio.NewReader(stdout).ReadString('\n')
		w.must(err)
		w.must(os.Rename(w.file("work/saved"), hidden))
		_ = cmd.Wait()
		testbed.Result{Status: cmd.ProcessState.ExitCode(), Stderr: stderr.String()}.Want(w, 137, hidden+" was replaced")
	})
}

func TestGrantOfTheHome(t *testing.T) {
	each(t, func(w *world) {
		key, note := w.file("home/.ssh/key"), w.file("home/notes/today")
		w.file("home/.bashrc")
		seen := w.allowsOnly(flags("--write", w.Home), do("read", note, "+", "write", note, "+", "write", w.Home+"/notes/new", "+", "list", w.Home),
			"read", key, "or", "write", w.Home+"/.bash_profile").Stdout
		w.repeats(seen, "notes", 1)
		w.lacks(seen, ".")
		w.allows(flags("--write", w.Home, "--read", filepath.Dir(key)), "read", key).Want(w, 0, canary)
		for _, above := range []string{w.root(), "/"} {
			w.run(flags("--read", above), "read", key).Want(w, 2, "your whole home folder")
		}
	})
}

func TestBulkheadsOwnFilesAreOutOfReach(t *testing.T) {
	each(t, func(w *world) {
		w.Env = append(w.Env, "BULKHEAD_HOME="+w.path("work/own"))
		config, plain := w.file("work/own/bulkhead.yaml"), w.file("work/plain/bulkhead.yaml")
		write := flags("--write", ".")
		w.allows(write, "read", plain, "+", "rename", "plain", "moved") // it also leaves an audit log
		w.denies(write, "read", config, "or", "write", config, "or", "list", "own/state/audit", "or", "rename", "own", "taken")
		for _, own := range []string{"own", config, "own/state", "own/state/audit"} {
			w.run(flags("--read", own), "pwd").Want(w, 2, "Bulkhead's own")
		}

		// Where the standard config is missing, a server must not be able to supply one.
		w.file("home/.config/app/settings")
		w.allowsOnly(flags("--write", w.Home+"/.config"), do("write", w.Home+"/.config/app/settings"),
			"mkdir", w.Home+"/.config/bulkhead", "+", "write", w.Home+"/.config/bulkhead/bulkhead.yaml")
	})
}

func TestBulkheadsBinaryIsNeverWritable(t *testing.T) {
	each(t, func(w *world) {
		w.file("work/bin/other")
		w.file("work/bin/spare")
		copyProgram(w, w.bulkhead, w.path("work/bin/bulkhead"))
		w.bulkhead = w.path("work/bin/bulkhead")
		w.allowsOnly(flags("--write", "."), do("rename", "bin/spare", "bin/renamed", "+", "remove", "bin/renamed"),
			"rename", "bin/other", "bin/bulkhead", "or", "remove", "bin/bulkhead", "or", "rename", "bin", "moved")
		w.denies(flags("--write", w.bulkhead), "chmod", w.bulkhead, "0o777")
	})
}

func TestScriptsProjectIsShownWithoutItsSecrets(t *testing.T) {
	each(t, func(w *world) {
		for _, name := range []string{"package.json", "lib/data", ".env", "lib/.env.local", ".git/config"} {
			w.file("project/" + name)
		}
		script := testbed.WriteFile(w, w.path("project/server.sh"), `for file; do cat "$file" || echo -n denied; echo; done`)
		files, byName := []string{w.path("project/lib/data")}, flags()
		for _, private := range []string{".env", "lib/.env.local", ".git/config"} {
			files, byName = append(files, w.path("project/"+private)), append(byName, "--read", w.path("project/"+private))
		}
		read := func(grants ...string) testbed.Result {
			return testbed.Finish(w, w.program(w.bulkhead, slices.Concat(flags("exec"), w.backend(), grants, flags("--", "/bin/sh", script), files)...))
		}
		read().Want(w, 0, canary+"\ndenied\ndenied\ndenied\n")
		w.repeats(read(byName...).Want(w, 0).Stdout, canary, len(files))
	})
}

func TestHomeBelongsToTheNameOrTheCommandWithItsGrants(t *testing.T) {
	each(t, func(w *world) {
		home := func(grants ...string) string {
			args := w.execArgs(grants, "write", "$HOME/kept", "+", "await-input")
			args[0] = "run"
			before, _ := filepath.Glob(w.Bulkhead + "/state/homes/*/kept")
			for _, path := range before {
				w.must(os.Truncate(path, 0))
			}
			testbed.Finish(w, w.program(w.bulkhead, args...)).Want(w, 0)
			after, _ := filepath.Glob(w.Bulkhead + "/state/homes/*/kept")
			for _, path := range after {
				if data, _ := os.ReadFile(path); len(data) > 0 {
					return path
				}
			}
			w.Fatal("nothing was kept")
			return ""
		}
		plain, granted, named := home(), home("--read", "."), home("--name", "probe")
		if plain == granted || plain == named || granted == named {
			w.Errorf("homes are shared: %s, %s, %s", plain, granted, named)
		}
		if home() != plain || home("--name", "probe", "--read", ".") != named {
			w.Error("a home was not kept")
		}
		w.denies(nil, "read", named)
	})
}
