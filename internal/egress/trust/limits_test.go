package trust

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAFileOfRootsIsBounded(t *testing.T) {
	const root = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
	testbed.Limit(t, maxFile, "4 MiB", func(n int) error {
		_, err := read(testbed.WriteFile(t, filepath.Join(t.TempDir(), "ca"), root+strings.Repeat("#", n-len(root))))
		return err
	})
}
