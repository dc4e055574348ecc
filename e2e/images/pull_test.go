//go:build linux && full

package images_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// listen opens a port on the loopback that the engine pulls from.
func (w world) listen() (l net.Listener) {
	var err error
	if w.engine.Daemon == nil {
		l, err = net.Listen("tcp", "127.0.0.1:0")
		testbed.Must(w.t, err)
		return l
	}
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", w.engine.Daemon.Pid))
	testbed.Must(w.t, err)
	defer namespace.Close()
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // the thread ends with the goroutine
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			err = exec.Command("busybox", "ip", "link", "set", "lo", "up").Run()
		}
		if err == nil {
			l, err = net.Listen("tcp", "127.0.0.1:0")
		}
		done <- err
	}()
	testbed.Must(w.t, <-done)
	return l
}

// serveImage serves test/echo, which prints words and then its arguments, and returns the registry's address.
func (w world) serveImage(words ...string) string {
	busybox, err := os.ReadFile(testbed.Tool(w.t, "busybox"))
	testbed.Must(w.t, err)
	var layer, packed bytes.Buffer
	archive, compressor := tar.NewWriter(&layer), gzip.NewWriter(&packed)
	testbed.Must(w.t, archive.WriteHeader(&tar.Header{Name: "echo", Mode: 0o755, Size: int64(len(busybox))}))
	_, _ = archive.Write(busybox)
	// Tests share an engine, which would not pull a layer that another has left there.
	testbed.Must(w.t, archive.WriteHeader(&tar.Header{Name: path.Base(path.Dir(w.t.TempDir()))}))
	testbed.Must(w.t, archive.Close())
	_, _ = compressor.Write(layer.Bytes())
	testbed.Must(w.t, compressor.Close())

	blobs := map[string][]byte{}
	describe := func(kind string, data []byte) string {
		digest := fmt.Sprintf("sha256:%x", sha256.Sum256(data))
		blobs[digest] = data
		return fmt.Sprintf(`{"mediaType":"application/vnd.oci.image.%s","digest":%q,"size":%d}`, kind, digest, len(data))
	}
	config := fmt.Appendf(nil, `{"os":"linux","architecture":%q,"config":{"Entrypoint":["/echo",%q]},"rootfs":{"type":"layers","diff_ids":["sha256:%x"]}}`,
		runtime.GOARCH, strings.Join(append([]string{"pulled"}, words...), " "), sha256.Sum256(layer.Bytes()))
	manifest := fmt.Appendf(nil, `{"schemaVersion":2,"config":%s,"layers":[%s]}`, describe("config.v1+json", config), describe("layer.v1.tar+gzip", packed.Bytes()))
	server := &httptest.Server{Listener: w.listen(), Config: &http.Server{Handler: http.HandlerFunc(func(out http.ResponseWriter, req *http.Request) {
		switch {
		case strings.HasPrefix(req.URL.Path, "/v2/test/echo/manifests/"):
			out.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
			_, _ = out.Write(manifest)
		case strings.Contains(req.URL.Path, "/blobs/"):
			_, _ = out.Write(blobs[path.Base(req.URL.Path)])
		case req.URL.Path != "/v2/":
			http.Error(out, `{"errors":[{"code":"MANIFEST_UNKNOWN","message":"manifest unknown"}]}`, http.StatusNotFound)
		}
	})}}
	server.Start()
	w.t.Cleanup(server.Close)
	address := server.Listener.Addr().String()
	conf := filepath.Join(w.Home, "registries.conf")
	others, _ := os.ReadFile(conf)
	testbed.WriteFile(w.t, conf, fmt.Sprintf("%s[[registry]]\nlocation = %q\ninsecure = true\n", others, address))
	w.Env = append(w.Env, "CONTAINERS_REGISTRIES_CONF="+conf)
	return address
}

func TestPullShowsProgressOnStderrAlone(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		address := w.serveImage()
		ref, progress := address+"/test/echo", map[string]string{"docker": "Pull complete", "podman": "Copying blob"}[w.engine.Name]
		if r := w.run("explain --image "+ref).Want(t, 0, ref); r.Stderr != "" {
			t.Errorf("explaining said %q", r.Stderr)
		}
		if r := w.run("exec --image "+ref).Want(t, 0, "pulling the image", progress); r.Stdout != "pulled\n" {
			t.Errorf("stdout is %q", r.Stdout)
		}
		if r := w.run("exec --image "+ref).Want(t, 0, "pulled"); strings.Contains(r.Stderr, "pulling") {
			t.Error("it was pulled again")
		}
		w.run("exec -- docker run -i --pull=always "+ref+" again").Want(t, 0, "pulling the image", "pulled again")
		w.run("install --image "+address+"/test/absent").Want(t, 125, "can't pull the image", "manifest unknown")
	})
}
