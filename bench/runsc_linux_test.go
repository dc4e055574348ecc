package bench

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// The baseline is the same server on a ready-made bundle whose root is the host's.
func BenchmarkStartUnderRunscAlone(b *testing.B) {
	runsc, user, bundle := testbed.Tool(b, "runsc"), testbed.NewUser(b), b.TempDir()
	argv := []string{testbed.Tool(b, "node"), filepath.Join(testbed.NPM(b, "core"), "@modelcontextprotocol/server-memory", "dist", "index.js")}
	config, err := json.Marshal(map[string]any{
		"ociVersion": "1.0.2", "root": map[string]any{"path": "/", "readonly": true},
		"process": map[string]any{"args": argv, "cwd": "/", "env": user.Env},
	})
	testbed.Must(b, err)
	testbed.WriteFile(b, filepath.Join(bundle, "config.json"), string(config))
	took := medians(7,
		func() time.Duration {
			return untilToolsListed(b, user.Command(append([]string{"run", "--isolation", "gvisor", "--"}, argv...)...))
		},
		func() time.Duration {
			return untilToolsListed(b, exec.CommandContext(b.Context(), runsc, "--rootless", "--network=none", "--ignore-cgroups", "--overlay2=none",
				"--file-access=shared", "--root="+filepath.Join(bundle, "state"), "run", "--bundle="+bundle, filepath.Base(filepath.Dir(bundle))))
		})
	reportRatio(b, "runsc", took[0], took[1])
}
