package cgroup

import "testing"

func TestFind(t *testing.T) {
	const (
		v2     = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
		hybrid = "37 36 0:33 / /c/cpuset rw - cgroup cgroup rw,cpuset\n" +
			"38 36 0:34 / /c/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n" +
			"39 36 0:35 /docker/ab /c/memory rw - cgroup cgroup rw,memory\n" +
			"40 36 0:36 / /c/unified rw - cgroup2 cgroup2 rw\n"
	)
	for _, c := range []struct{ name, mounts, list, controller, want string }{
		{"v2", v2, "0::/user.slice/a:b.scope\n", unified, "/sys/fs/cgroup/user.slice/a:b.scope"},
		{"the root", v2, "0::/\n", unified, "/sys/fs/cgroup"},
		{"outside the namespace", v2, "0::/../other\n", unified, ""},
		{"above the namespace", v2, "0::/..\n", unified, ""},
		{"mounted outside the namespace", "1 2 0:3 /../.. /c rw - cgroup2 none rw\n", "0::/\n", unified, ""},
		{"a covered mount", v2 + "31 30 0:26 /a /sys/fs/cgroup rw - cgroup2 none rw\n", "0::/a/b\n", unified, "/sys/fs/cgroup/b"},
		{"escapes", `1 2 0:3 /a\134x2db /my\040c rw - cgroup2 none rw`, `0::/a\x2db/c`, unified, "/my c/c"},
		{"no mount", "1 2 0:3 / / rw - ext4 /dev/vda rw\n", "0::/\n", unified, ""},
		{"mounted together", hybrid, "2:cpuset:/x\n1:cpu,cpuacct:/y\n", "cpu", "/c/cpu,cpuacct/y"},
		{"a container's part", hybrid, "3:memory:/docker/ab\n", "memory", "/c/memory"},
		{"beside a container's part", hybrid, "3:memory:/docker/abc\n", "memory", ""},
		{"no such controller", hybrid, "3:memory:/docker/ab\n", "pids", ""},
	} {
		got, err := position{parsePaths(c.list), c.mounts}.find(c.controller)
		if got.dir != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: %q, %v; want %q", c.name, got.dir, err, c.want)
		}
	}
}

func TestSliceOf(t *testing.T) {
	for _, c := range []struct {
		path string
		uid  int
		want string
	}{
		{"/system.slice/agent.service", 0, "system.slice"},
		{"/user.slice/user-7.slice/user@7.service/app.slice/term.scope", 0, "user-7.slice"},
		{"/user.slice/user-7.slice/user@7.service/app.slice/app-x.slice/term.scope", 7, "app-x.slice"},
		{"/user.slice/user-7.slice/user@7.service/app.slice/term.scope", 8, ""},
		{"/user.slice/user-7.slice/session-1.scope", 7, ""},
		{"/_cpu.slice/job.service", 0, "cpu.slice"},
		{"/init.scope", 0, ""},
	} {
		if got := sliceOf(c.path, c.uid); got != c.want {
			t.Errorf("%s as %d: %q, want %q", c.path, c.uid, got, c.want)
		}
	}
}
