package confinement

import (
	"os"
	"slices"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// These tests start twice: the first run prepares its write grant, and the second must gain nothing by it.

func TestProtectedNameCannotLeadIntoBulkheadsFolders(t *testing.T) {
	each(t, func(w *world) {
		w.Env = append(w.Env, "BULKHEAD_HOME="+w.path("work/own"))
		stored, plain := w.file("work/own/state/kept/file"), w.file("work/plain/file")
		write := flags("--write", ".")
		w.allows(write, "symlink", stored, ".envrc", "+", "symlink", "own/state/kept", ".idea", "+", "symlink", "plain", ".zed")
		if w.has(engineMounts) {
			w.run(write, "read", stored).Want(w, 125, "is a symlink")
			return
		}
		w.allows(write, "read", plain).Want(w, 0, canary)
		w.denies(write, "read", stored)
	})
}

func TestFolderThatCanOnlyBeListedStaysGuarded(t *testing.T) {
	each(t, func(w *world) {
		config := w.file("work/repo/.git/config")
		w.allows(flags("--write", "."), "chmod", "repo", "0o400")
		defer func() { _ = os.Chmod(w.path("work/repo"), 0o755) }()
		w.denies(flags("--write", "."), "chmod", "repo", "0o755", "+", "write", config)
		w.must(os.Chmod(w.path("work/repo"), 0o755))
		w.untouched(config)
	})
}

func TestScriptCannotBecomeALinkToAHiddenFile(t *testing.T) {
	each(t, func(w *world) {
		w.Env = append(w.Env, "BULKHEAD_HOME="+w.path("work/own"))
		for target, status := range map[string]int{"plain": 0, ".mcp.json": 125, "own/other.yaml": 125} {
			testbed.WriteFile(w, w.path("work/"+target), "echo "+canary)
			w.allows(flags("--write", "."), "remove", "server.sh", "+", "symlink", target, "server.sh")
			testbed.Finish(w, w.program(w.bulkhead, slices.Concat(flags("exec"), w.backend(), flags("--write", ".", "--", "/bin/sh", "server.sh"))...)).Want(w, status)
		}
	})
}

func TestGrantsOwnSymlinkCannotBeRepointed(t *testing.T) {
	each(t, func(w *world) {
		w.file("work/real/file")
		w.must(os.Symlink("real", w.path("work/data")))
		status := statusDenied
		if w.has(engineMounts) {
			status = 125
		}
		w.run(flags("--write", ".", "--read", "data"), "remove", "data").Want(w, status)
		w.allows(flags("--write", "."), "remove", "data")
	})
}
