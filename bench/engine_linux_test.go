package bench

import (
	"bufio"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// The command is a bare echo, so that no server's own start hides Bulkhead's share.
func BenchmarkStartInContainer(b *testing.B) {
	for name, gvisor := range map[string][]string{"docker": {"run", "--runtime=runsc"}, "podman": {"--runtime=runsc", "--runtime-flag=network=none", "run"}} {
		b.Run(name, func(b *testing.B) {
			e, user := testbed.NewEngine(b, name), testbed.NewUser(b)
			image := e.Need(b, testbed.BusyBoxImage)
			e.Use(user)
			for isolation, run := range map[string][]string{"container": {"run"}, "gvisor": gvisor} {
				b.Run(isolation, func(b *testing.B) {
					took := medians(11,
						func() time.Duration {
							return untilFirstLine(b, user.Command("exec", "--isolation", isolation, "--image", image, "--", "echo"))
						},
						func() time.Duration {
							return untilFirstLine(b, e.Command(slices.Concat(run, []string{"--rm", "-i", "--network=none", image, "echo"})...))
						})
					reportRatio(b, "engine", took[0], took[1])
				})
			}
		})
	}
}

func untilFirstLine(b *testing.B, cmd *exec.Cmd) time.Duration {
	stdout, err := cmd.StdoutPipe()
	testbed.Must(b, err)
	start := time.Now()
	testbed.Must(b, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	took := time.Since(start)
	testbed.Must(b, err)
	testbed.Must(b, cmd.Wait())
	return took
}
