package policy

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAPolicyThatCannotBeTrustedStopsEveryStart(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	w.Config("servers:\n" + w.entry("own"))
	file := w.Policy(v1)
	dir := filepath.Dir(file)
	w.passes("exec -- true")
	elsewhere := testbed.WriteFile(t, filepath.Join(w.folder("open"), "policy.yaml"), v1)
	testbed.Must(t, os.Chmod(w.folder("open"), 0o777))
	relink := func(path, target string) error {
		testbed.Must(t, os.RemoveAll(path))
		return os.Symlink(target, path)
	}
	for _, c := range []struct {
		spoil func() error
		want  string
	}{
		{func() error { return os.Chmod(file, 0o664) }, file + " can be written by others"},
		{func() error { return os.Chmod(dir, 0o757) }, dir + " can be written by others"},
		{func() error { return relink(file, elsewhere) }, "/etc/bulkhead/policy.yaml and its folders"},
		{func() error { return relink(file, "gone") }, "no such file"},
		{func() error { return relink(dir, "gone") }, "no such file"},
		{func() error { return relink(file, file) }, "too many levels"},
		{func() error { _ = os.Remove(file); return syscall.Mkfifo(file, 0o644) }, "not a regular file"},
		{func() error { return os.Truncate(file, 0) }, "needs the key version"},
		{func() error { w.Policy(v1 + "ceiling: {}\n"); return nil }, file + `:2: unknown key "ceiling"; did you mean "ceilings"?`},
	} {
		w.Policy(v1)
		testbed.Must(t, c.spoil())
		w.Run("exec", "--", "true").Want(t, 2, "nothing starts", c.want)
	}
	for _, line := range [][]string{{"run", "own"}, {"serve"}, {"code"}, {"tools", "own"}, {"install"}, {"login", "own"}, {"proxy", "--listen", "127.0.0.1:0"}} {
		w.Run(line...).Want(t, 2, "nothing starts")
	}

	// To another user, the same file is not root's.
	w.Policy(v1)
	cmd := w.Command("explain", "--", "true")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, Size: 1}}}
	testbed.Finish(t, cmd).Want(t, 2, "belongs to uid 1000, and not to root")

	// Root's own symlinks are followed, and a folder with no policy is none.
	w.Policy(v1 + "ceilings: {isolation: [wasm]}\n")
	testbed.Must(t, os.Rename(file, file+".real"))
	w.passes("exec -- true")
	testbed.Must(t, os.Symlink("policy.yaml.real", file))
	w.refused("exec -- true", "ceilings.isolation")
}
