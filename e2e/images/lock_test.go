//go:build linux && full

package images_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func (w world) locked() string {
	data, err := os.ReadFile(filepath.Join(w.Bulkhead, "bulkhead.lock"))
	testbed.Must(w.t, err)
	return string(data)
}

func TestLockedImageIsFoundByItsContent(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		address := w.serveImage("locked")
		ref := address + "/test/echo:1"
		w.Config("version: 1\nservers: {echo: {image: " + ref + ", tools: {pin: off}}}")
		w.run("lock").Want(t, 0, "echo: added")
		if lock := w.locked(); strings.Contains(lock, address) || !strings.Contains(lock, `"digests"`) {
			t.Fatal(lock)
		}
		id := w.inspect(ref, "{{.Id}}")
		w.engine.Run(t, "rmi", "--force", id)
		w.engine.Import(t, ref, testbed.Rootfs{Files: map[string]string{"/other": "x"}}, `ENTRYPOINT ["/bin/echo", "planted"]`)
		// It prints its words, and is no server.
		w.run("tools echo").Want(t, 1, "pulling the image "+address+"/test/echo@sha256:", "pulled locked")
	})
}

func TestUpdateMovesATagOnceAccepted(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		ref := w.serveImage("moved") + "/test/echo:1"
		older := w.serveImage("older") + "/test/echo:1"
		w.run("install --image "+older).Want(t, 0)
		w.engine.Run(t, "tag", older, ref)
		w.Config("version: 1\nservers: {echo: {image: " + ref + ", tools: {pin: off}}}")
		w.OnTerminal("update", "echo").Answer("[y/N]", "n\n").Want(t, 1, "image sha256:")
		w.run("exec --image "+ref).Want(t, 0, "pulled older")
		w.run("update echo --yes").Want(t, 0, "updated")
		w.run("exec --image "+ref).Want(t, 0, "pulled moved")
	})
}

func TestBakedPackageIsLockedAndUpdated(t *testing.T) {
	w := on(t, "docker")
	r := w.withNode(testbed.RegistryOptions{})
	w.Config("version: 1\nservers: {relocked: {command: npx, args: [hello], isolation: container, tools: {pin: off}}}")
	w.run("lock").Want(t, 0, "hello 1.0.0", "image sha256:")
	publish(r, "hello", "2.0.0", "")
	testbed.Must(t, os.RemoveAll(filepath.Join(w.Bulkhead, "state")))
	w.run("install").Want(t, 0, "baking", "hello 1.0.0")
	if said := w.run("update relocked --yes").Want(t, 0, "hello 1.0.0 -> 2.0.0").Stderr; strings.Count(said, "baking") != 1 {
		t.Fatalf("the update was not baked just once:\n%s", said)
	}
	w.run("tools relocked").Want(t, 1, "hello 2.0.0")
}
