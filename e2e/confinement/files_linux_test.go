package confinement

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestOnlyGrantedFilesAreRead(t *testing.T) {
	each(t, func(w *world) {
		file, other, beside := w.file("data/file"), w.file("other/file"), w.file("data/beside")
		w.denies(nil, "read", file)
		w.allowsOnly(flags("--read", w.path("data")), do("read", file),
			"read", other, "or", "read", w.path("data")+"/../other/file", "or", "read", "/proc/1/root"+other).Want(w, 0, canary)
		w.allowsOnly(flags("--read", file), do("read", file), "read", beside)
	})
}

func TestOnlyWriteGrantsAreChanged(t *testing.T) {
	each(t, func(w *world) {
		file, spare := w.file("work/file"), w.file("work/spare")
		w.file("work/sub/other")
		changes := [][]string{
			{"write", "file"}, {"write", "new"}, {"mkdir", "folder"}, {"chmod", "file", "0o600"},
			{"rename", "file", "sub/moved"}, {"remove", "spare"},
		}
		w.denies(flags("--read", "."), anyOf(changes...)...)
		w.untouched(file)
		w.untouched(spare)
		w.allows(flags("--write", "."), allOf(changes...)...)
		if data, _ := os.ReadFile(w.path("work/new")); string(data) != "written" {
			w.Errorf("the host sees %q", data)
		}

		var system [][]string
		for _, path := range []string{"/usr/bin/new", "/etc/hosts", "/etc/new", "/new", "/proc/self/oom_score_adj"} {
			system = append(system, do("write", path))
		}
		if !w.has(ownKernel) || w.engine != "" { // under runsc alone that device is gVisor's own, and the server's
			system = append(system, do("chmod", "/dev/null", "0o666"))
		}
		w.allowsOnly(nil, do("write", "/dev/null"), anyOf(system...)...)
		reopens := w.unconfined("write", "/dev/stdout").Status
		if w.has(overStdio) { // the pipe is the guest's, whoever made Bulkhead's
			reopens = 0
		}
		w.run(nil, "write", "/dev/stdout").Want(w, reopens)
	})
}

func TestNestedGrantsKeepTheirOwnRights(t *testing.T) {
	each(t, func(w *world) {
		inner := w.file("work/a/inner/file")
		w.allowsOnly(flags("--read", ".", "--write", "a/inner"), do("write", "a/inner/new"), "write", "a/new")
		w.allowsOnly(flags("--write", ".", "--read", "a/inner"), do("write", "a/new"),
			"write", inner, "or", "rename", "a", "b", "or", "link", inner, "alias")
		w.allows(flags("--write", "."), "link", inner, "alias", "+", "rename", "a", "b")
	})
}

func TestSymlinksLeadNowhereNew(t *testing.T) {
	each(t, func(w *world) {
		secret := w.file("outside/secret")
		w.must(os.Symlink(secret, w.path("work/absolute")))
		w.must(os.Symlink("../outside", w.path("work/relative")))
		reads := [][]string{{"read", "absolute"}, {"read", "relative/secret"}, {"symlink", secret, "own", "+", "read", "own"}}
		w.denies(flags("--write", "."), anyOf(reads...)...)
		os.Remove(w.path("work/own"))
		w.repeats(w.allows(flags("--write", ".", "--read", w.path("outside")), allOf(reads...)...).Stdout, canary, len(reads))
		w.run(flags("--write", "."), "write", "absolute")
		w.untouched(secret)
	})
}

func TestGrantThroughASymlink(t *testing.T) {
	each(t, func(w *world) {
		w.file("outside/secret")
		link := w.path("work/docs")
		w.must(os.Symlink("../outside", link))
		w.allows(flags("--read", link), "read", link+"/secret").Want(w, 0, canary)
		// An earlier run of this server could have planted it.
		w.run(flags("--write", ".", "--read", link), "read", link+"/secret").Want(w, 2, "symlink", w.path("outside"))
	})
}

func TestPathsOfAnySpelling(t *testing.T) {
	each(t, func(w *world) {
		file := w.file("a b,c:d\\e'\n\xff é/file")
		if w.has(engineMounts) {
			w.run(flags("--read", filepath.Dir(file)), "read", file).Want(w, 125, "not plain UTF-8")
			file = w.file("a b,c:d\\e'\n\",readonly=false é/file")
		}
		w.allows(flags("--read", filepath.Dir(file)), "read", file, "+", "say", "\xfe").Want(w, 0, canary, "\xfe")
	})
}

func TestPrivateFoldersAreTheSandboxsOwn(t *testing.T) {
	each(t, func(w *world) {
		name := filepath.Base(filepath.Dir(w.root())) + "-file"
		var writes, reads [][]string
		for _, path := range []string{"/tmp/" + name, "/dev/shm/" + name, "$HOME/" + name} {
			writes, reads = append(writes, do("write", path, "+", "read", path)), append(reads, do("read", path))
		}
		w.repeats(w.allows(nil, allOf(writes...)...).Stdout, "written", len(writes))
		w.denies(nil, anyOf(reads...)...)
		w.unconfined(anyOf(reads...)...).Want(w, statusDenied)
	})
}

func TestStartsInTheCallersFolderOnlyIfGranted(t *testing.T) {
	each(t, func(w *world) {
		w.allows(flags("--read", "."), "pwd").Want(w, 0, w.Dir+"\n")
		result := w.allows(nil, "pwd", "+", "env")
		if dir, _, _ := strings.Cut(result.Stdout, "\n"); dir == w.Dir || dir == w.Home || !strings.Contains(result.Stdout, "HOME="+dir+"\n") {
			w.Errorf("started in %s:\n%s", dir, result.Stdout)
		}
	})
}

func TestNoSetuidProgramIsLeftBehind(t *testing.T) {
	each(t, func(w *world) {
		w.file("work/file")
		w.allowsOnly(flags("--write", "."), do("chmod", "file", "0o755", "+", "create", "plain", "0o755"),
			"chmod", "file", "0o4755", "or", "create", "new", "0o4755")
	})
}

func TestNamedPipeInAReadGrantCannotBeFed(t *testing.T) {
	each(t, func(w *world) {
		// Outside /tmp, whose Landlock rule would extend to a grant below it.
		dir, err := os.MkdirTemp("/var/tmp", "confinement-")
		w.must(err)
		defer os.RemoveAll(dir)
		pipe := filepath.Join(dir, "pipe")
		w.must(unix.Mkfifo(pipe, 0))
		w.must(os.Chmod(pipe, 0o666))
		w.must(os.Chmod(dir, 0o755))
		reader, err := os.OpenFile(pipe, os.O_RDWR, 0)
		w.must(err)
		defer reader.Close()
		w.denies(flags("--read", dir), "write", pipe)
		w.allows(flags("--write", dir), "write", pipe)
	})
}

func TestNoDescriptorIsInherited(t *testing.T) {
	each(t, func(w *world) {
		leaked, err := os.Open(w.file("secret"))
		w.must(err)
		defer leaked.Close()
		reads := [][]string{{"read-fd", "3"}, {"read-fd", "4"}, {"read-fd", "7"}}
		inside, outside := w.confined(nil, anyOf(reads...)...), w.program(w.probe, allOf(reads...)...)
		inside.ExtraFiles = []*os.File{leaked, leaked, leaked, leaked, leaked}
		outside.ExtraFiles = inside.ExtraFiles
		w.lacks(testbed.Finish(w, inside).Want(w, statusDenied).Stdout, canary)
		w.repeats(testbed.Finish(w, outside).Want(w, 0).Stdout, canary, len(reads))
	})
}

func TestStandardInputGivesOnlyItsContent(t *testing.T) {
	each(t, func(w *world) {
		file := w.file("folder/secret")
		with := func(path string, confined bool, steps ...string) testbed.Result {
			input, err := os.Open(path)
			w.must(err)
			defer input.Close()
			cmd := w.program(w.probe, steps...)
			if confined {
				cmd = w.confined(nil, steps...)
			}
			cmd.Stdin = input
			return testbed.Finish(w, cmd)
		}
		with(filepath.Dir(file), false, "open-at", "0", "secret").Want(w, 0)
		with(filepath.Dir(file), true, "open-at", "0", "secret").Want(w, statusDenied)

		status := 0
		if w.has(ownKernel) { // it changes no pipe's mode
			status = statusDenied
		}
		with(file, true, "await-input", "+", "fchmod", "0", "0o777").Want(w, status, canary)
		if info, _ := os.Stat(file); info.Mode().Perm() == 0o777 {
			w.Error("the file's mode was changed through standard input")
		}
		with(file, false, "fchmod", "0", "0o777").Want(w, 0)
	})
}
