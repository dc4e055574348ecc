package program

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestGoRunFetchesFromItsToolchainsDefaultProxy(t *testing.T) {
	root, project := t.TempDir(), t.TempDir()
	command := testbed.WriteFile(t, filepath.Join(root, "bin", "go"), "#!/bin/sh\n")
	testbed.Must(t, os.Chmod(command, 0o755))
	testbed.WriteFile(t, filepath.Join(root, "go.env"), "GOPROXY=https://modules.example.test,direct\n")
	t.Setenv("GOPROXY", "https://me:password@own.example.test")
	for offline, want := range map[bool]string{false: ",https://modules.example.test", true: ",off"} {
		p, err := Caller{Dir: project}.InProject([]string{command, "run", "."}, Dev{Offline: offline})
		testbed.Must(t, err)
		if !slices.ContainsFunc(p.Env, func(pair string) bool { return strings.HasPrefix(pair, "GOPROXY=") && strings.HasSuffix(pair, want) }) {
			t.Errorf("offline %v: %q", offline, p.Env)
		}
	}
}
