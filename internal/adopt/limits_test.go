package adopt

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAnEnvFileIsRefusedAndNotCut(t *testing.T) {
	testbed.Limit(t, 1<<20, "1 MiB", func(n int) error {
		_, err := readText(testbed.WriteFile(t, filepath.Join(t.TempDir(), ".env"), strings.Repeat("#", n)))
		return err
	})
}
