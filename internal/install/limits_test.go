package install

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAnOversizeLockIsRefusedAndNotCut(t *testing.T) {
	file := testbed.WriteFile(t, filepath.Join(t.TempDir(), "lock"), "")
	folder, err := rooted(filepath.Dir(file))
	testbed.Must(t, err)
	defer folder.Close()
	testbed.Limit(t, maxMetadata, "64 MiB", func(n int) error {
		testbed.Must(t, os.Truncate(file, int64(n)))
		_, err := folder.metadata("lock")
		return err
	})
}
