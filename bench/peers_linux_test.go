package bench

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// bare is a command as the user would run it without Bulkhead.
func bare(b *testing.B, user *testbed.User, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.Context(), argv[0], argv[1:]...)
	// Killed at once, sandbox-runtime would leave its relays behind.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, 5*time.Second
	cmd.Dir, cmd.Env = user.Dir, user.Env
	return cmd
}

// confined is the same command under Bulkhead.
func confined(user *testbed.User, argv ...string) *exec.Cmd {
	return user.Command(append([]string{"run", "--"}, argv...)...)
}

// underSandboxRuntime is the same under @anthropic-ai/sandbox-runtime, with nothing granted.
func underSandboxRuntime(b *testing.B, user *testbed.User, argv ...string) *exec.Cmd {
	settings := testbed.WriteFile(b, filepath.Join(user.Home, "srt.json"),
		`{"network":{"allowedDomains":[],"deniedDomains":[]},"filesystem":{"denyRead":[],"allowWrite":[],"denyWrite":[]}}`)
	return bare(b, user, slices.Concat([]string{filepath.Join(testbed.NPM(b, "peers"), ".bin", "srt"), "--settings", settings, "--"}, argv)...)
}

// tinyproxy starts one on loopback, and returns its address.
func tinyproxy(b *testing.B) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(b, err)
	l.Close()
	config := testbed.WriteFile(b, filepath.Join(b.TempDir(), "tinyproxy.conf"), fmt.Sprintf("Listen 127.0.0.1\nPort %d\nLogLevel Critical\n", l.Addr().(*net.TCPAddr).Port))
	cmd := exec.Command(testbed.Tool(b, "tinyproxy"), "-d", "-c", config)
	testbed.Must(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Process.Signal(os.Kill)
		_ = cmd.Wait()
	})
	testbed.Eventually(b, "tinyproxy listens", func() bool {
		conn, err := net.Dial("tcp", l.Addr().String())
		return err == nil && conn.Close() == nil
	})
	return l.Addr().String()
}
