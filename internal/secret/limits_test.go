package secret

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestASecretAndItsSourceAreBounded(t *testing.T) {
	testbed.Limit(t, 64<<10, "larger than 64 KiB", func(n int) error {
		_, err := resolve(t, newDirs(t), manifest.Secret{From: file(t, strings.Repeat("a", n))})
		return err
	})
	testbed.Limit(t, 8<<20, "larger than 8 MiB", func(n int) error {
		_, err := readSettings(file(t, strings.Repeat("#", n)).Ref)
		return err
	})
}
