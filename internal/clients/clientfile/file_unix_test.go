//go:build unix

package clientfile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestSaveThatIsCutShortLeavesOnlyAPrivateCopy(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	stat := func(path string) os.FileInfo {
		t.Helper()
		info, err := os.Stat(path)
		must(err)
		return info
	}
	path := filepath.Join(t.TempDir(), "mcp.json")
	must(errors.Join(os.WriteFile(path, []byte("{}"), 0o600), os.Chmod(path, 0o644)))
	f, err := Read(path)
	must(err)
	left, err := f.stage(path, stat(path))
	must(err)
	must(left.Close())
	if mode := stat(left.Name()).Mode(); mode != 0o600 {
		t.Errorf("the copy has mode %v", mode)
	}
	must(f.Save())
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 || stat(path).Mode() != 0o644 {
		t.Errorf("the folder holds %v, and the file has mode %v", files, stat(path).Mode())
	}
}
