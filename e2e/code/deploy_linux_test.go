//go:build full

package code

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// With no registry the Dockerfile can't be built, so the Compose file's settings run on an image of the tests'.
func TestComposeSettingsHoldUnderRunsc(t *testing.T) {
	if os.Getuid() != 0 {
		testbed.Missing(t, "the engines need root")
	}
	data, err := os.ReadFile(filepath.Join(testbed.Root(t), "deploy", "compose.yaml"))
	testbed.Must(t, err)
	var compose struct{ Services map[string]map[string]any }
	testbed.Must(t, yaml.Unmarshal(data, &compose))
	flags := map[string]string{
		"runtime": "runtime", "user": "user", "working_dir": "workdir", "environment": "env", "network_mode": "network", "read_only": "read-only",
		"cap_drop": "cap-drop", "security_opt": "security-opt", "tmpfs": "tmpfs", "shm_size": "shm-size", "mem_limit": "memory",
		"memswap_limit": "memory-swap", "cpus": "cpus", "pids_limit": "pids-limit", "ulimits": "ulimit",
	}
	run, service := []string{"run", "--rm"}, compose.Services["sandbox"]
	for key, flag := range flags {
		switch value := service[key].(type) {
		case []any:
			for _, item := range value {
				run = append(run, fmt.Sprintf("--%s=%v", flag, item))
			}
		case map[string]any:
			for name, item := range value {
				run = append(run, fmt.Sprintf("--%s=%s=%v", flag, name, item))
			}
		default:
			run = append(run, fmt.Sprintf("--%s=%v", flag, value))
		}
	}
	engine := testbed.SharedEngine(t, "docker")
	run = append(run, engine.Need(t, testbed.BusyBoxImage), "sh", "-c", `echo uid $(id -u); touch /x; cp /bin/busybox .; ./busybox true || echo noexec; rm busybox
		dd if=/dev/zero of=f bs=1048576 count=40; echo wrote $(($(wc -c < f) >> 20)); ulimit -u; for i in $(seq 40); do sleep 5 & done`)
	testbed.Finish(t, engine.Command(run...)).Want(t, 2, "uid 10001", "noexec", "wrote 32", "30\n", "can't fork")
}
