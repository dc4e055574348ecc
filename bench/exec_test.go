package bench

import (
	"os/exec"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func BenchmarkExecTrue(b *testing.B) {
	bwrap, user := testbed.Tool(b, "bwrap"), testbed.NewUser(b)
	took := medians(100,
		timed(func() { testbed.Must(b, user.Command("exec", "--", "true").Run()) }),
		timed(func() {
			testbed.Must(b, exec.Command(bwrap, "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "true").Run())
		}))
	reportRatio(b, "bubblewrap", took[0], took[1])
}
