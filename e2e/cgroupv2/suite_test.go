//go:build full && linux && amd64

package cgroupv2

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const (
	// hog fits in the machine's swap, so it ends only if the limit covers that.
	hog = "dd if=/dev/zero of=/dev/null bs=100M count=1"
	// bomb doubles five times. Each process stays until all have forked.
	bomb = `perl -e 'pipe R, W; for (1..5) { defined fork or print "refused\n" } close W; <R>; 1 while wait > 0'`
	// groups lists every cgroup and scope of Bulkhead's.
	groups = "find /sys/fs/cgroup -name 'bulkhead-*'"
)

// caller is who starts Bulkhead, and from which cgroup.
type caller struct {
	m            *machine
	user, cgroup string
}

// run runs a script with as little environment as an MCP client gives.
func (c caller) run(t *testing.T, script string) testbed.Result {
	t.Helper()
	return c.m.run(t, fmt.Sprintf(`echo $$ >/sys/fs/cgroup%s/cgroup.procs && cd ~%s &&
		exec env -i PATH="$PATH" HOME="$PWD" setpriv --reuid %[2]s --regid %[2]s --clear-groups sh -c %s`,
		c.cgroup, c.user, quote(script)))
}

// await repeats a script until it succeeds, and returns its output.
func (m *machine) await(t *testing.T, script string) string {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(300 * time.Millisecond) {
		if r := m.run(t, script); r.Status == 0 {
			return strings.TrimSpace(r.Stdout)
		} else if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s\n%s", script, r.Stderr)
		}
	}
}

// suite checks a caller who should get all limits, by the given means and in a
// cgroup whose path starts with place.
func (c caller) suite(kind, place string) func(*testing.T) {
	return func(t *testing.T) {
		t.Run("doctor", func(t *testing.T) {
			c.run(t, "bulkhead doctor").Want(t, 0, kind+"\n")
		})
		t.Run("files", func(t *testing.T) {
			const cat = " -- cat ~/notes/text"
			c.run(t, "mkdir -p notes; echo hello >notes/text; bulkhead exec --read notes"+cat).Want(t, 0, "hello")
			c.run(t, "bulkhead exec"+cat).Want(t, 1, "No such file")
		})
		t.Run("memory", func(t *testing.T) {
			c.run(t, "bulkhead exec --memory 32MiB -- "+hog).Want(t, 137, "memory")
			c.run(t, "bulkhead exec --memory 256MiB -- "+hog).Want(t, 0)
		})
		t.Run("pids", func(t *testing.T) {
			c.run(t, "bulkhead exec --pids 31 -- "+bomb).Want(t, 0, "refused\n")
			// Exactly enough, so the guest is not counted.
			if r := c.run(t, "bulkhead exec --pids 32 -- "+bomb).Want(t, 0); r.Stdout != "" {
				t.Errorf("a fork below the limit was %s", r.Stdout)
			}
		})
		t.Run("cpu and kill -9", func(t *testing.T) { c.spinAndKill(t, place) })
	}
}

// spinAndKill runs two sandboxes side by side, of which one is capped, and then
// kills their gateways.
func (c caller) spinAndKill(t *testing.T, place string) {
	start := func(cores string) (pid, dir string) {
		const spin = `perl -e '$| = 1; print <>; 1 until (times)[0] > 0.3; print "spun\n"; sleep 300' /proc/self/cgroup`
		out := "/tmp/spin-" + c.user + cores
		pid = c.run(t, fmt.Sprintf("rm -f %s; bulkhead exec --cpu %s -- %s >%[1]s 2>&1 & echo $!", out, cores, spin)).Want(t, 0).Stdout
		path := c.m.await(t, fmt.Sprintf("grep -q spun %s && sed -n s/^0:://p %[1]s", out))
		if !strings.HasPrefix(path, place) {
			t.Errorf("the sandbox is in %s, not %s…", path, place)
		}
		return strings.TrimSpace(pid), "/sys/fs/cgroup" + path
	}
	cappedPID, capped := start("0.25")
	freePID, free := start("8")
	c.m.run(t, "grep '^nr_throttled [1-9]' "+capped+"/cpu.stat").Want(t, 0)
	c.m.run(t, "grep '^nr_throttled 0' "+free+"/cpu.stat").Want(t, 0)

	if strings.Contains(place, ".slice") {
		// This is when systemd would undo what was written to cgroups of its own.
		c.m.run(t, "systemctl daemon-reload").Want(t, 0)
		if c.user != "root" {
			c.run(t, "XDG_RUNTIME_DIR=/run/user/1000 systemctl --user daemon-reload").Want(t, 0)
		}
	}
	c.m.run(t, "cd "+capped+" && cat cpu.max memory.max pids.max").Want(t, 0, "25000 100000\n2147483648\n1024\n")

	c.m.run(t, "kill -9 "+cappedPID+" "+freePID).Want(t, 0)
	c.m.await(t, `test -z "$(cat /proc/[0-9]*/comm | grep -e perl -e bulkhead)" && ! grep -qs 'populated 1' `+
		capped+"/cgroup.events "+free+"/cgroup.events")
	c.run(t, "bulkhead exec -- true").Want(t, 0)
	c.m.await(t, `test -z "$(`+groups+`)"`)
}
