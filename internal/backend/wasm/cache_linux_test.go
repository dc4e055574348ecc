package wasm

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestASymlinkOfTheCompilersIsNotFollowed(t *testing.T) {
	outside := testbed.WriteFile(t, filepath.Join(t.TempDir(), "outside"), "as it was")
	leaving := func(link string) error {
		_, err := cached(t.Context(), t.TempDir(), []byte("module"), func(dir string) error {
			if link == "" {
				return nil
			}
			return os.Symlink(outside, filepath.Join(dir, link))
		})
		return err
	}
	testbed.Must(t, leaving(""))
	for _, link := range []string{sealFile, "code"} {
		err := leaving(link)
		if data, _ := os.ReadFile(outside); err == nil || string(data) != "as it was" {
			t.Errorf("%s: %v, and the file holds %q", link, err, data)
		}
	}
}
