package doctor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/guest"
)

func probeKernel() []Check {
	status, _ := os.ReadFile("/proc/self/status")
	says := func(line string) bool { return strings.Contains(string(status), "\n"+line+"\n") }
	processes, _ := filepath.Glob("/proc/[0-9]*")
	// Landlock refuses with EACCES. Without it, the missing capability would, with EPERM.
	landlock := unix.Mknod("/tmp/device", unix.S_IFCHR, int(unix.Mkdev(1, 3)))
	return []Check{
		verdict("sandbox", "native: it sees only itself and the guest", claim{len(processes) == 2, "other processes are visible"}),
		verdict("privileges", "no capabilities, and no way to gain one",
			claim{says("CapPrm:\t0000000000000000") && says("CapBnd:\t0000000000000000"), "capabilities remain"},
			claim{says("NoNewPrivs:\t1"), "no_new_privs is not set"}),
		// Unfiltered, an unshare of nothing succeeds.
		verdict("seccomp", "the filter is in force", claim{errors.Is(unix.Unshare(0), unix.EPERM), "a denied system call went through"}),
		verdict("landlock", fmt.Sprintf("in force, at version %d", guest.LandlockABI()), claim{errors.Is(landlock, unix.EACCES), "its rules are not in force"}),
	}
}
