package grants

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// shortDir keeps a socket's path within its limit.
func shortDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "s")
	testbed.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func greeter(t *testing.T, path string) string {
	l, err := net.Listen("unix", path)
	testbed.Must(t, err)
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			_, _ = io.WriteString(conn, "hello from "+filepath.Base(path)+"\n")
			conn.Close()
		}
	}()
	return path
}

const dialAll = `for (const path of process.argv.slice(1)) require("net").connect(path).on("data", d => console.log("" + d)).on("error", e => console.log(e.code))`

func TestOneSocketAndNoOther(t *testing.T) {
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		w, dir := world{t, n.User(t)}, shortDir(t)
		one, other := greeter(t, dir+"/one"), greeter(t, dir+"/other")
		dial := func(flags ...string) testbed.Result {
			return w.User.Run(slices.Concat([]string{"exec"}, flags, []string{"--", "node", "-e", dialAll, one, other})...)
		}
		if n.Backend.OwnKernel {
			dial("--socket", one).Want(t, 125, "isolation: gvisor can't give")
			return
		}
		dial("--socket", one).Want(t, 0, "hello from one", "ENOENT", "is a way out")
		if n.Backend.Engine != "" {
			dial("--socket", one, "--read", dir).Want(t, 125, "a container can't tell", "--unix-sockets")
		} else {
			dial("--socket", one, "--write", dir).Want(t, 0, "hello from one", "EACCES")
		}
	})
}

func TestSocketsAreFlaggedOrRefused(t *testing.T) {
	w, dir := newWorld(t), shortDir(t)
	for _, name := range []string{"docker.sock", "bus"} {
		w.User.Run("explain", "--socket", greeter(t, dir+"/"+name), "--", "true").Want(t, 0, "undoes the whole sandbox")
	}
	w.sh("true", "--socket", dir).Want(t, 2, "not a Unix socket")
	w.sh("true", "--socket", dir+"/gone").Want(t, 2, "no such socket")
	w.sh("true", "--socket", "@abstract").Want(t, 2, "abstract")
	w.sh("true", "--read", dir+"/bus").Want(t, 2, "--socket")
	w.sh("true", "--socket", dir+"/bus", "--isolation", "process").Want(t, 125, "can't give one socket")
}
