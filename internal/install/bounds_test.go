package install

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestASourceArchiveIsBounded(t *testing.T) {
	usual := maxArchive
	if usual != 1<<30 {
		t.Errorf("the limit is %d", usual)
	}
	defer func() { maxArchive = usual }()
	maxArchive = 1 << 20
	testbed.Limit(t, 1<<20, "larger than 1 MiB", func(n int) error {
		return saveAs(filepath.Join(t.TempDir(), "source.tgz"), bytes.NewReader(make([]byte, n)))
	})
}

func TestWhatIsShownOfAnInstallerIsBounded(t *testing.T) {
	var shown []string
	p := &progress{job: &job{request: &request{server: &manifest.Manifest{Name: "s"}}, host: compartment.Host{Notify: func(s string) { shown = append(shown, s) }}}}
	for range 502 {
		p.show(bytes.Repeat([]byte("x"), 401))
	}
	if len(shown) != 501 || shown[499] != "s: | "+strings.Repeat("x", 400)+"…" || !strings.Contains(shown[500], "is not shown") {
		t.Errorf("%d lines, the last two: %q", len(shown), shown[len(shown)-2:])
	}
}
