package wasi

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tetratelabs/wazero/experimental/sys"
	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// newJail has root/dir/file inside it, and outside/file beside it.
func newJail(t *testing.T) (j *jail, root, outside string) {
	top := t.TempDir()
	root, outside = filepath.Join(top, "root"), filepath.Join(top, "outside")
	testbed.WriteFile(t, root+"/dir/file", "inside")
	testbed.WriteFile(t, outside+"/file", "outside")
	j, err := openJail(root)
	testbed.Must(t, err)
	t.Cleanup(func() { unix.Close(j.root) })
	return j, root, outside
}

func read(j *jail, path string) string {
	f, errno := j.OpenFile(path, sys.O_RDONLY, 0)
	if errno != 0 {
		return errno.Error()
	}
	defer f.Close()
	data := make([]byte, 16)
	n, _ := f.Read(data)
	return string(data[:n])
}

func TestPathsResolveAsAfterAChroot(t *testing.T) {
	j, root, outside := newJail(t)
	for name, target := range map[string]string{"absolute": "/dir", "dir/up": "../../..", "out": outside, "dangling": outside + "/new", "loop": "loop"} {
		testbed.Must(t, os.Symlink(target, filepath.Join(root, name)))
	}
	descriptors, _ := os.ReadDir("/proc/self/fd")
	for path, want := range map[string]string{
		"dir/file": "inside", "absolute/file": "inside", "dir/up/dir/file": "inside", "../dir//./file": "inside", "absolute/../dir/file": "inside",
		"out/file": sys.ENOENT.Error(), "out/": sys.ENOENT.Error(), "dir/up/outside/file": sys.ENOENT.Error(),
		"dir/file/": sys.ENOTDIR.Error(), "loop": sys.ELOOP.Error(), "loop/file": sys.ELOOP.Error(),
	} {
		if got := read(j, path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	_, create := j.OpenFile("dangling", sys.O_CREAT|sys.O_WRONLY, 0)
	_, lstat := j.Lstat("out/")
	for i, c := range [][2]sys.Errno{
		{create, sys.ENOENT}, {lstat, sys.ENOENT}, {j.Rmdir("out/"), sys.ENOTDIR}, {j.Rename("out/file", "taken"), sys.ENOENT},
		{j.Mkdir("made/", 0), 0}, {j.Rmdir("made/"), 0}, {j.Unlink("out"), 0},
	} {
		if c[0] != c[1] {
			t.Errorf("step %d: got %v, want %v", i, c[0], c[1])
		}
	}
	if now, _ := os.ReadDir("/proc/self/fd"); len(now) != len(descriptors) {
		t.Errorf("%d descriptors became %d", len(descriptors), len(now))
	}
}

func TestANameThatBecomesASymlinkMeanwhileLeadsNowhere(t *testing.T) {
	for path, target := range map[string]string{"dir": "", "dir/file": "/file"} {
		j, root, outside := newJail(t)
		testbed.Must(t, os.Symlink(outside+target, root+"/link"))
		swapped := make(chan error, 1)
		go func() {
			var err error
			for i := 0; i < 4000 && err == nil; i++ {
				err = unix.Renameat2(j.root, path, j.root, "link", unix.RENAME_EXCHANGE)
			}
			swapped <- err
		}()
		for len(swapped) == 0 {
			if read(j, "dir/file") == "outside" {
				t.Errorf("swapping %s led outside", path)
				break
			}
		}
		testbed.Must(t, <-swapped)
		if got := read(j, "dir/file"); got != "inside" {
			t.Errorf("at rest: %s", got)
		}
	}
}
