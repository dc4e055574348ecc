package sandbox

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestACommandAndItsStorageAreBounded(t *testing.T) {
	testbed.Limit(t, 2<<20, "more than 2 MiB\n  pass large data", func(n int) error {
		_, err := Command{Args: []string{"a"}, Env: []string{"A=" + strings.Repeat("x", n-len("a A="))}}.check()
		return err
	})
	testbed.Limit(t, 8<<20, "quota", func(n int) error {
		_, err := Command{Args: []string{"a"}, Files: map[string][]byte{"f": make([]byte, n)}}.check()
		return err
	})
	testbed.Limit(t, 1<<30, "at most 1 GiB", func(n int) error {
		_, err := Manifest{Limits: Limits{Storage: int64(n)}}.compile()
		return err
	})
}
