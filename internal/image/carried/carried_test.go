package carried

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestGuestIsUnpackedAndMended(t *testing.T) {
	from, cache := fstest.MapFS{"builds/linux-arm64": {Data: []byte("arm")}, "builds/linux-amd64": {Data: []byte("x86")}}, t.TempDir()
	for range 2 {
		path, err := unpack(from, cache, "arm64")
		testbed.Must(t, err)
		if data, _ := os.ReadFile(path); string(data) != "arm" {
			t.Fatalf("the guest holds %q", data)
		}
		testbed.WriteFile(t, path, "damaged")
	}
}

func TestMissingGuestHasARemedy(t *testing.T) {
	for arch, want := range map[string]string{"arm64": "go run ./scripts/install", "s390x": "architecture is s390x"} {
		if _, err := unpack(fstest.MapFS{}, t.TempDir(), arch); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arch, err, want)
		}
	}
}
