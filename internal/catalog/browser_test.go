//go:build unix

package catalog

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestTheBrowserIsFoundPastItsLauncher(t *testing.T) {
	root := dirs.Real(t.TempDir())
	at := func(path string) string { return filepath.Join(root, path) }
	for path, content := range map[string]string{
		"debian/bin/chromium": "#!/bin/sh\n", "debian/lib/chromium/chromium": "ELF",
		"google/chrome/google-chrome": "#!/bin/sh\n", "google/chrome/resources.pak": "",
		"ubuntu/chromium-browser": "#!/bin/sh\nexec /snap/bin/chromium", "ubuntu/snap": "ELF",
		"downloads/chrome": "ELF",
	} {
		testbed.Must(t, os.Chmod(testbed.WriteFile(t, at(path), content), 0o755))
	}
	testbed.Must(t, os.Symlink("chrome/google-chrome", at("google/google-chrome")))
	testbed.Must(t, os.Symlink("snap", at("ubuntu/chromium")))
	t.Chdir(root)

	for _, c := range []struct{ candidates, writable, path, shown string }{
		{"missing debian/bin/chromium", "", "debian/lib/chromium/chromium", "debian/lib/chromium"},
		{"ubuntu/chromium google/google-chrome", "", "google/chrome/google-chrome", "google/chrome"},
		{"downloads/chrome", "", "downloads/chrome", "downloads/chrome"},
		{"downloads/chrome debian/bin/chromium", "downloads", "debian/lib/chromium/chromium", "debian/lib/chromium"},
	} {
		var candidates []string
		for path := range strings.FieldsSeq(c.candidates) {
			candidates = append(candidates, at(path))
		}
		var writable []string
		if c.writable != "" {
			writable = append(writable, at(c.writable))
		}
		b, err := firstBrowser(candidates, writable, fault.Usage("none"))
		if err != nil || b.path != at(c.path) || b.files[0] != at(c.shown) || slices.Contains(b.files, at("downloads")) {
			t.Errorf("%s: %+v, %v", c.candidates, b, err)
		}
	}
	for path, want := range map[string]string{at("ubuntu/chromium"): "is a Snap", at("ubuntu/chromium-browser"): "is a Snap", "downloads/chrome": "none"} {
		if _, err := firstBrowser([]string{path}, nil, fault.Usage("none")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
