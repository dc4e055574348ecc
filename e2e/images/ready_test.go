//go:build linux && full

package images_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestReadyMadeImageRunsItsEntryPointAndChangesNothingElse(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		w.engine.Import(t, "test/ready", testbed.Rootfs{Files: map[string]string{"/data/f": "", "/app/start": `#!/bin/sh
echo "args=$* dir=$(pwd) A=$A B=$B root=$([ $(id -u) = 0 ] && echo yes || echo no)"
for dir in /app /data /tmp; do touch $dir/new 2>/dev/null && echo "wrote $dir"; done; grep CapBnd /proc/self/status`}},
			`ENTRYPOINT ["./start"]`, `CMD ["default"]`, "WORKDIR /app", "ENV A=image", "ENV B=image", "USER 0", "VOLUME /data", "EXPOSE 80",
			"LABEL mcp.sandbox.base=--privileged")
		w.Config("servers:\n  own: {image: test/ready, env: {B: mine}}\n  given: {image: test/ready, args: [x, -y]}\n")
		got := w.run("exec own").Want(t, 0).Stdout
		if want := "args=default dir=/app A=image B=mine root=no\nwrote /tmp\nCapBnd:\t0000000000000000\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		w.run("exec given").Want(t, 0, "args=x -y")
		w.run("explain given").Want(t, 0, "image        test/ready", "./start x -y")
	})
}

func TestDockerRunLine(t *testing.T) {
	onBoth(t, func(t *testing.T, w world) {
		box := w.engine.Need(t, testbed.BusyBoxImage)
		for _, file := range []string{"rw/.git/config", "rw/.mcp.json", "ro/f"} {
			path := testbed.WriteFile(t, filepath.Join(w.Dir, file), "content of "+file)
			for ; path != w.Dir; path = filepath.Dir(path) {
				testbed.Must(t, os.Chown(path, 1000, 1000))
			}
		}
		w.Env = append(w.Env, "NAMED=passed", "UNNAMED=passed")
		got := w.run("exec -- docker run -i --rm -e NAMED -eSET=1 -w /p -v ./rw:/p/rw --mount type=bind,src=./ro,dst=/p/ro,ro --entrypoint sh "+box+" -c",
			`exec 2>/dev/null; echo "$NAMED,$UNNAMED,$SET"; cat ro/f rw/.mcp.json; echo
			for f in rw/new ro/new rw/.git/config; do touch $f && echo "wrote $f"; done; ls `+w.Dir+`/rw; true`).Want(t, 0).Stdout
		if want := "passed,,1\ncontent of ro/f\nwrote rw/new\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		_, err := os.Stat(filepath.Join(w.Dir, "rw", "new"))
		testbed.Must(t, err)
		w.run("exec -- podman run -i --privileged "+box).Want(t, 2, "--privileged can't be honoured")
		w.run("exec -- docker run --pull never test/absent").Want(t, 125, "has no image test/absent")
	})
}

func TestLauncherInsideADockerRunLineIsBaked(t *testing.T) {
	w := on(t, "docker")
	w.withNode(testbed.RegistryOptions{})
	w.run("exec -- docker run -i node:22-alpine npx -y hello there").Want(t, 0, "hello 1.0.0 there")
}

func TestOwnCodeInTheDefaultImage(t *testing.T) {
	w := on(t, "docker")
	w.withNode(testbed.RegistryOptions{})
	testbed.WriteFile(t, filepath.Join(w.Dir, "s.js"), "console.log(process.execPath)")
	w.run("exec --isolation container -- "+testbed.Tool(t, "node")+" s.js").Want(t, 0, "/usr/local/bin/node")
	testbed.Must(t, os.WriteFile(filepath.Join(w.Dir, "server"), []byte("\xcf\xfa\xed\xfe"+strings.Repeat("\x00", 60)), 0o755))
	w.run("exec --isolation container -- ./server").Want(t, 125, "is built for macOS")
}
