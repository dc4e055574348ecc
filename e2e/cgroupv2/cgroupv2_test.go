//go:build full && linux && amd64

package cgroupv2

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/backend/native"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const (
	plain     = "cgroup v2"
	delegated = "cgroup v2, delegated by systemd"
	manager   = "/user.slice/user-1000.slice/user@1000.service"
)

// One boot serves all: systemd takes over halfway.
func TestMachine(t *testing.T) {
	m := boot(t)
	t.Run("root without systemd", caller{m, "root", "/"}.suite(plain, "/bulkhead-"))
	t.Run("container", m.container)

	m.startSystemd(t)
	root := caller{m, "root", "/system.slice/agent.service"}
	t.Run("root under systemd", root.suite(delegated, "/system.slice/bulkhead-"))
	t.Run("service", m.service)
	t.Run("user without a manager", caller{m, "user", root.cgroup}.withoutCgroups)

	session := m.login(t)
	t.Run("user in a login session", session.suite(delegated, manager+"/app.slice/bulkhead-"))
	t.Run("user on a desktop", m.desktop)
	t.Run("user without the cpu controller", session.withoutCPU)
	t.Run("network", session.network)
	t.Run("AppArmor", session.appArmor)
	t.Run("packaged AppArmor profile", session.packagedProfile)
}

// login opens a session as sshd would, which also starts the user's manager.
func (m *machine) login(t *testing.T) caller {
	t.Helper()
	m.run(t, "systemd-run -q -p PAMName=login -p User=user sleep infinity").Want(t, 0)
	session := m.await(t, "systemctl -q is-active user@1000 && cd /sys/fs/cgroup && ls -d user.slice/*/session-*.scope")
	return caller{m, "user", "/" + session}
}

// container starts Bulkhead at the top of a cgroup namespace, which can't give
// controllers to a child while it holds processes.
func (m *machine) container(t *testing.T) {
	start := func(name, script string) testbed.Result {
		m.run(t, "mkdir /sys/fs/cgroup/"+name).Want(t, 0)
		return caller{m, "root", "/" + name}.run(t, "exec unshare --cgroup --mount sh -c "+
			quote("umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup && "+script))
	}
	start("alone", "exec bulkhead exec --memory 32MiB -- "+hog).Want(t, 137)
	start("shared", "bulkhead exec --memory 32MiB -- true; echo status $?; cat /proc/self/cgroup").
		Want(t, 0, "status 125", "shared with other programs", "0::/\n")
	m.run(t, "cd /sys/fs/cgroup && rmdir alone/gateway alone shared").Want(t, 0)
}

// service checks that a unit's own limit still binds its sandboxes.
func (m *machine) service(t *testing.T) {
	const unit = "systemd-run -q --pipe --wait --setenv HOME=/root "
	m.run(t, unit+"--unit own -p Delegate=yes bulkhead exec --memory 512MiB -- cat /proc/self/cgroup").
		Want(t, 0, "0::/system.slice/own.service/bulkhead-")
	m.run(t, unit+"-p MemoryMax=64M bulkhead exec --memory 512MiB -- "+hog).Want(t, 137)
	m.run(t, unit+"-p MemoryMax=512M bulkhead exec --memory 512MiB -- "+hog).Want(t, 0)
}

// desktop starts Bulkhead in a scope of the user's manager, as a terminal or an
// editor is. The user owns that cgroup's files, but systemd alone may write them.
func (m *machine) desktop(t *testing.T) {
	const app = "XDG_RUNTIME_DIR=/run/user/1000 systemd-run -q --user --scope --slice app-editor.slice "
	user := caller{m, "user", manager + "/init.scope"}
	user.run(t, app+"bulkhead exec --memory 32MiB -- sh -c "+quote("cat /proc/self/cgroup; "+hog)).
		Want(t, 137, "0::"+manager+"/app.slice/app-editor.slice/bulkhead-")
}

func (c caller) withoutCgroups(t *testing.T) {
	c.run(t, "bulkhead exec -- echo ran").Want(t, 0, "ran")
	c.run(t, "bulkhead exec --memory 32MiB -- true").Want(t, 125, "no systemd manager")
}

// withoutCPU delegates what systemd did before version 252.
func (c caller) withoutCPU(t *testing.T) {
	c.m.run(t, `set -e; mkdir /run/systemd/system/user@.service.d
		printf '[Service]\nDelegate=\nDelegate=memory pids\n' >/run/systemd/system/user@.service.d/old.conf
		systemctl daemon-reload; systemctl restart user@1000`).Want(t, 0)
	c.run(t, "bulkhead exec --cpu 0.5 -- true").Want(t, 125, "cpu controller is not delegated")
	c.run(t, "bulkhead exec --memory 32MiB -- "+hog).Want(t, 137)
}

// network shows that capture works on this kernel, with its modules loaded on demand.
func (c caller) network(t *testing.T) {
	const (
		serve = `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8000", Listen => 5) or die;
			fork and exit; print { $s->accept } "hello\n"'`
		fetch = ` -- perl -MIO::Socket::INET -e 'print readline(IO::Socket::INET->new("127.0.0.1:8000") // exit 3)'`
	)
	c.run(t, serve).Want(t, 0)
	c.run(t, "bulkhead exec"+fetch).Want(t, 3)
	c.run(t, "bulkhead exec --allow localhost:8000"+fetch).Want(t, 0, "hello")
}

// appArmor runs the command that doctor prints where user namespaces are
// restricted. This kernel can't restrict them, but it loads and attaches the profile.
func (c caller) appArmor(t *testing.T) {
	for _, binary := range []string{"/opt/bulkhead", `/opt/it's "my" [1] {a,b} @{HOME} * é\/bulkhead`} {
		c.m.run(t, "install -D /usr/local/bin/bulkhead "+quote(binary)).Want(t, 0)
		label := quote(binary) + " exec -- cat /proc/self/attr/current"
		if r := c.run(t, label).Want(t, 0); r.Stdout != "unconfined\n" {
			t.Fatalf("%s starts out as %s", binary, r.Stdout)
		}
		c.m.run(t, native.AppArmorCommand(binary)).Want(t, 0)
		c.run(t, label).Want(t, 0, "bulkhead-", "(unconfined)")
	}
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
