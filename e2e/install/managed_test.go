//go:build linux && full

package install_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// standalone packs the Python that scripts/setup installs as uv's own Pythons are packed.
func standalone(t *testing.T) (version string, data []byte) {
	cache, _ := os.UserCacheDir()
	prefix := filepath.Join(cache, "bulkhead-test", "fetch")
	out, err := exec.Command(filepath.Join(prefix, "bin", "python3"), "-V").Output()
	if err != nil {
		testbed.Missing(t, "a second Python is not installed: run scripts/setup")
	}
	version = strings.Fields(string(out))[1]
	name := "python" + version[:strings.LastIndex(version, ".")]
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	archive := tar.NewWriter(zipped)
	for _, top := range []string{"bin/" + name, "lib/" + name} {
		testbed.Must(t, fs.WalkDir(os.DirFS(prefix), top, func(file string, _ fs.DirEntry, err error) error {
			if slices.Contains([]string{"site-packages", "__pycache__", "test", "idlelib", "ensurepip"}, filepath.Base(file)) {
				return fs.SkipDir
			}
			if content, failed := os.ReadFile(filepath.Join(prefix, file)); err == nil && failed == nil {
				_ = archive.WriteHeader(&tar.Header{Name: "python/" + file, Mode: 0o755, Size: int64(len(content))})
				_, _ = archive.Write(content)
			}
			return err
		}))
	}
	for _, link := range []string{"python", "python3"} {
		_ = archive.WriteHeader(&tar.Header{Name: "python/bin/" + link, Typeflag: tar.TypeSymlink, Linkname: name})
	}
	archive.Close()
	zipped.Close()
	return version, packed.Bytes()
}

func TestManagedPythons(t *testing.T) {
	n := isolate(t)
	if n == nil {
		return
	}
	u, x := n.User(t), newIndex(t, testbed.RegistryOptions{})
	giveUV(t, u)
	x.use(t, u)
	version, data := standalone(t)
	parts := strings.Split(version, ".")
	minor, arch := parts[0]+"."+parts[1], map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	if _, err := exec.LookPath("python" + minor); err == nil {
		testbed.Missing(t, "the test needs a Python that the machine lacks, and it has %s", minor)
	}
	mirror := newIndex(t, testbed.RegistryOptions{})
	key := "cpython-" + version + "-linux-" + arch + "-gnu"
	list := testbed.WriteFile(t, filepath.Join(u.Home, "pythons.json"), fmt.Sprintf(`{%q: {"name": "cpython", "arch": {"family": %q, "variant": null}, "os": "linux", "libc": "gnu",
		"major": %s, "minor": %s, "patch": %s, "prerelease": "", "variant": null, "sha256": "%x",
		"url": "https://github.com/astral-sh/python-build-standalone/releases/download/1/python.tar.gz"}}`, key, arch, parts[0], parts[1], parts[2], sha256.Sum256(data)))
	u.Env = append(u.Env, "UV_PYTHON_INSTALL_MIRROR="+mirror.store.URL, "UV_PYTHON_DOWNLOADS_JSON_URL="+list)
	x.add("where-1.0-py3-none-any.whl", wheel("where", "1.0", "where", "Requires-Python: >="+minor+"\n", `print(sys.version.split()[0], "in", sys.base_prefix)`))

	asked := " --python " + minor + " where"
	run(u, "exec -- uvx --no-python-downloads"+asked).Want(t, 127, "uv python install "+minor)
	run(u, "exec --env UV_PYTHON_DOWNLOADS=never -- uvx"+asked).Want(t, 127, "uv python install "+minor)
	if len(mirror.store.Requests()) > 0 {
		t.Fatal("the mirror was asked")
	}
	mirror.add("python.tar.gz", testbed.Tarball("python", map[string]string{"bin/python3": "swapped"}))
	run(u, "exec -- uvx"+asked).Want(t, 1, "Hash mismatch")
	mirror.add("python.tar.gz", data)
	cached := version + " in " + filepath.Join(u.Bulkhead, "cache")
	run(u, "exec -- uvx where").Want(t, 0, "it needs Python "+minor, "downloading Python "+version, cached)
	downloads := len(mirror.store.Requests())
	run(u, "exec -- uvx"+asked).Want(t, 0, cached)

	// One in the user's own uv folder comes first.
	trees, _ := filepath.Glob(filepath.Join(u.Bulkhead, "cache", "packages", "cpython-*", "*", key))
	own := filepath.Join(u.Home, ".local", "share", "uv", "python", key)
	testbed.Must(t, os.MkdirAll(filepath.Dir(own), 0o755))
	testbed.Must(t, os.Rename(trees[0], own))
	run(u, "exec -- uvx"+asked).Want(t, 0, version+" in "+own)
	if len(mirror.store.Requests()) != downloads {
		t.Fatal("a Python that was here was downloaded again")
	}
}
