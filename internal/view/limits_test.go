//go:build unix

package view

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAGitConfigIsBounded(t *testing.T) {
	testbed.Limit(t, 16<<20, "16 MiB", func(n int) error {
		dir := t.TempDir()
		testbed.WriteFile(t, filepath.Join(dir, "list"), strings.Repeat("x", n))
		git := testbed.WriteFile(t, filepath.Join(dir, "git"), "#!/bin/sh\nexec cat list\n")
		testbed.Must(t, os.Chmod(git, 0o755))
		_, err := new(planner).readGitSettings(git, checkout{own: dir})
		return err
	})
}
