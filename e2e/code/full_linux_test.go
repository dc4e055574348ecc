//go:build full

package code

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func init() {
	subjects = append(subjects, subject{"gvisor", false}, subject{"gvisor", true})
	cgoSettings = append(cgoSettings, "1")
}

func TestMain(m *testing.M) {
	m.Run()
	testbed.StopEngines()
}

func TestGVisorIsChosenWhereItIsCurrent(t *testing.T) {
	runsc := testbed.Tool(t, "runsc")
	user := testbed.NewUser(t)
	c := connect(t, user, user.Command("code"))
	c.prints(c.run("shell", "touch f; ls; stat -c %s f"), "f\n0")

	for version, want := range map[string]string{"0.0~20221219.0": "native", "release-20250113.0": "gvisor"} {
		user := testbed.NewUser(t)
		user.Env = append(user.Env, "PATH="+runscOfVersion(t, runsc, version)+":"+os.Getenv("PATH"))
		c := connect(t, user, user.Command("code"))
		if r := c.ok(c.run("shell", ":")); r.Is.Isolation != want {
			t.Errorf("with runsc %s: %v", version, r)
		}
	}
}

// runscOfVersion returns a folder with a runsc that is the real one in all but its version.
func runscOfVersion(t *testing.T, runsc, version string) string {
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n[ $1 = --version ] && exec echo runsc version %s\nexec %s \"$@\"\n", version, runsc)
	testbed.Must(t, os.Chmod(testbed.WriteFile(t, dir+"/runsc", script), 0o755))
	return dir
}

func TestPython(t *testing.T) {
	testbed.Tool(t, "python3")
	c := start(t, testbed.NewUser(t))
	c.ok(c.call("write_data", args{"path": "helper.py", "content": "def shout(s): return s.upper()"}))
	c.prints(c.run("python", "import helper\nprint(helper.shout(input()))", "stdin", "é", "workspace", "default"), "É")
	c.fails(c.run("python", "1/0"), "ZeroDivisionError")
}

// The loop sees pauses as gaps in the clock, since gVisor counts throttled time as used. A busy machine only adds gaps.
func TestHalfACPU(t *testing.T) {
	each(t, func(c *client) {
		r := c.ok(c.run("javascript", `let ran = 0, last = performance.now();
			for (const end = last + 3000; last < end;) { const now = performance.now(); if (now - last < 0.1) ran += now - last; last = now }
			console.log(ran / 3000)`))
		if share, err := strconv.ParseFloat(strings.TrimSpace(r.Is.Stdout), 64); err != nil || share > 0.65 {
			c.Fatal(r)
		}
	})
}

func TestInContainers(t *testing.T) {
	if os.Getuid() != 0 {
		testbed.Missing(t, "the engines need root")
	}
	t.Parallel()
	for _, name := range []string{"docker", "podman"} {
		t.Run(name, func(t *testing.T) {
			engine, user := testbed.SharedEngine(t, name), testbed.NewUser(t)
			engine.Use(user)
			c := connect(t, user, user.Command("code", "--isolation", "container", "--image", engine.Need(t, testbed.BusyBoxImage)))
			c.prints(c.run("shell", `id -u; cp /bin/busybox /tmp; /tmp/busybox true 2>/dev/null; echo $?; echo kept > f`, "workspace", "w"), "10001\n126")
			c.prints(c.run("shell", `cat f`, "workspace", "w"), "kept")
			excesses["disk filler"](c)
			excesses["endless loop"](c)
			c.fails(c.run("python", "print(1)"), `no program "python3"`)
		})
	}
}
