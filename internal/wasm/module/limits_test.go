package module_test

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wasm/module"
	"github.com/bulkhead/bulkhead/internal/wasm/wasmtest"
)

func TestImportsAndExportsAreBounded(t *testing.T) {
	// Each entry is the first function, or one of the first type, and has no name.
	for section, entry := range map[string]string{"\x02": "\x00\x00\x00\x00", "\x07": "\x00\x00\x00"} {
		testbed.Limit(t, 100_000, "the limit is 100000", func(n int) error {
			content := wasmtest.Number(n) + strings.Repeat(entry, n)
			_, err := module.Read([]byte(module.Header + section + wasmtest.Number(len(content)) + content))
			return err
		})
	}
}
