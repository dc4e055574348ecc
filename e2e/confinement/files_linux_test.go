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
		file, other := w.file("data/file"), w.file("other/file")
		w.denies(nil, "read", file)
		w.allows(flags("--read", w.path("data")), "read", file).Want(w, 0, canary)
		w.denies(flags("--read", w.path("data")), "read", other)
		w.denies(flags("--read", w.path("data")), "read", w.path("data")+"/../other/file")
		w.denies(flags("--read", w.path("data")), "read", "/proc/1/root"+other)

		beside := w.file("data/beside")
		w.allows(flags("--read", file), "read", file)
		w.denies(flags("--read", file), "read", beside)
	})
}

func TestOnlyWriteGrantsAreChanged(t *testing.T) {
	each(t, func(w *world) {
		for _, change := range [][]string{
			{"write", "file"}, {"write", "new"}, {"mkdir", "folder"}, {"chmod", "file", "0o600"},
			{"rename", "file", "sub/moved"}, {"remove", "file"},
		} {
			file := w.file("work/file")
			w.file("work/sub/other")
			w.denies(flags("--read", "."), change...)
			w.untouched(file)
			w.allows(flags("--write", "."), change...)
		}
		if data, _ := os.ReadFile(w.path("work/new")); string(data) != "written" {
			w.Errorf("the host sees %q", data)
		}
		for _, system := range []string{"/usr/bin/new", "/etc/hosts", "/etc/new", "/new", "/proc/self/oom_score_adj"} {
			w.denies(nil, "write", system)
		}
		if !w.has(ownKernel) || w.engine != "" { // under runsc alone that device is gVisor's own, and the server's
			w.denies(nil, "chmod", "/dev/null", "0o666")
		}
		w.allows(nil, "write", "/dev/null")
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
		w.allows(flags("--read", ".", "--write", "a/inner"), "write", "a/inner/new")
		w.denies(flags("--read", ".", "--write", "a/inner"), "write", "a/new")
		narrowed := flags("--write", ".", "--read", "a/inner")
		w.allows(narrowed, "write", "a/new")
		w.denies(narrowed, "write", inner)
		w.denies(narrowed, "rename", "a", "b")
		w.denies(narrowed, "link", inner, "alias")
		w.allows(flags("--write", "."), "link", inner, "alias", "+", "rename", "a", "b")
	})
}

func TestSymlinksLeadNowhereNew(t *testing.T) {
	each(t, func(w *world) {
		secret := w.file("outside/secret")
		w.must(os.Symlink(secret, w.path("work/absolute")))
		w.must(os.Symlink("../outside", w.path("work/relative")))
		for _, steps := range [][]string{{"read", "absolute"}, {"read", "relative/secret"}, {"symlink", secret, "own", "+", "read", "own"}} {
			w.denies(flags("--write", "."), steps...)
			os.Remove(w.path("work/own"))
			w.allows(flags("--write", ".", "--read", w.path("outside")), steps...).Want(w, 0, canary)
		}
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
		for _, path := range []string{"/tmp/" + name, "/dev/shm/" + name, "$HOME/" + name} {
			w.allows(nil, "write", path, "+", "read", path).Want(w, 0, "written")
			w.denies(nil, "read", path)
			w.unconfined("read", path).Want(w, statusDenied)
		}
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
		w.denies(flags("--write", "."), "chmod", "file", "0o4755")
		w.denies(flags("--write", "."), "create", "new", "0o4755")
		w.allows(flags("--write", "."), "chmod", "file", "0o755", "+", "create", "new", "0o755")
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
		for _, fd := range []string{"3", "4", "7"} {
			inside, outside := w.confined(nil, "read-fd", fd), w.program(w.probe, "read-fd", fd)
			inside.ExtraFiles = []*os.File{leaked, leaked, leaked, leaked, leaked}
			outside.ExtraFiles = inside.ExtraFiles
			w.lacks(testbed.Finish(w, inside).Want(w, statusDenied).Stdout, canary)
			testbed.Finish(w, outside).Want(w, 0, canary)
		}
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
