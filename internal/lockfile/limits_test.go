package lockfile

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestTheFileIsBounded(t *testing.T) {
	file := testbed.WriteFile(t, filepath.Join(t.TempDir(), "bulkhead.lock"), encoded(t)+strings.Repeat(" ", 1<<20))
	_, err := Read(file)
	testbed.Must(t, err)
	testbed.Must(t, os.Truncate(file, maxSize+1))
	if _, err := Read(file); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("past the limit: %v", err)
	}
}
