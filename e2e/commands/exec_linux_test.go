package commands

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/guest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// A shell starts a background job with SIGINT ignored, and nohup does so with SIGHUP.
func TestACommandHearsSignalsThatBulkheadWasStartedIgnoring(t *testing.T) {
	u := testbed.NewUser(t)
	ignored := func(before ...string) string {
		cmd := exec.Command("sh", append(append([]string{"-c", `trap "" HUP INT; exec "$@"`, "sh"}, before...), "grep", "SigIgn", "/proc/self/status")...)
		cmd.Dir, cmd.Env = u.Dir, u.Env
		mask := strings.TrimSpace(testbed.Finish(t, cmd).Want(t, 0).Stdout)
		return mask[len(mask)-1:]
	}
	if bare, confined := ignored(), ignored(testbed.Binary(t), "exec", "--"); !strings.Contains("37bf", bare) || confined != "0" {
		t.Errorf("the mask of the first four signals is %s outside and %s inside", bare, confined)
	}
}

func TestAGuestThatIsNotNeededEnds(t *testing.T) {
	guests := func(talk *testbed.Talk) (n int) {
		statuses, _ := filepath.Glob("/proc/[0-9]*/status")
		for _, file := range statuses {
			if status, _ := os.ReadFile(file); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", talk.Cmd.Process.Pid)) {
				if argv, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "cmdline")); string(argv) == guest.Name+"\x00" {
					n++
				}
			}
		}
		return n
	}
	for isolation, want := range map[string]int{"native": 1, "process": 0} {
		u := testbed.NewUser(t)
		u.Config("servers: {s: {command: sh, args: [-c, 'echo ready; cat'], isolation: " + isolation + "}}")
		talk := testbed.NewTalk(t, u.Command("exec", "s"))
		talk.Expect("ready")
		testbed.Eventually(t, fmt.Sprintf("%s has %d guests", isolation, want), func() bool { return guests(talk) == want })
		talk.End()
	}
}
