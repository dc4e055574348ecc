package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// Root's sandbox joins a cgroup. An ordinary user's does only where systemd delegates one, so the two show the cgroup's cost.
func BenchmarkExecTrue(b *testing.B) {
	const nobody = 65534
	if os.Getuid() != 0 {
		testbed.Missing(b, "it compares root with an ordinary user")
	}
	root, ordinary := testbed.NewUser(b), testbed.NewUser(b)
	binary, err := os.ReadFile(testbed.Binary(b))
	testbed.Must(b, err)
	top := filepath.Dir(ordinary.Home)
	testbed.Must(b, os.WriteFile(filepath.Join(top, "bh"), binary, 0o755))
	for _, dir := range []string{filepath.Dir(top), top, ordinary.Home, ordinary.Bulkhead, ordinary.Dir} {
		testbed.Must(b, os.Chown(dir, nobody, nobody))
	}
	as := func(uid uint32, u *testbed.User, argv ...string) subject {
		return timed(func() {
			cmd := exec.Command(argv[0], argv[1:]...)
			cmd.Dir, cmd.Env, cmd.SysProcAttr = u.Dir, u.Env, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
			testbed.Must(b, cmd.Run())
		})
	}
	ours := []string{filepath.Join(top, "bh"), "exec", "--", "true"}
	bwrap := []string{testbed.Tool(b, "bwrap"), "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "true"}
	took := medians(100, as(nobody, ordinary, ours...), as(nobody, ordinary, bwrap...), as(0, root, ours...), as(0, root, bwrap...))
	reportRatio(b, "bubblewrap", took[0], took[1])
	b.ReportMetric(float64(took[2])/float64(took[3]), "x-bubblewrap-with-cgroup")
	b.ReportMetric((took[2]-took[0]).Seconds()*1000, "ms-cgroup")
}
