package wasm

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wasm/wasmtest"
)

func TestAServersModuleIsBounded(t *testing.T) {
	testbed.Limit(t, 256<<20, "larger than 256 MiB\n  build it without", func(n int) error {
		// The rest is a custom section, and a hole in the file.
		start := string(wasmtest.Module{Funcs: []wasmtest.Func{{Name: "_start"}}}.Bytes()) + "\x00"
		file := testbed.WriteFile(t, filepath.Join(t.TempDir(), "s.wasm"), start+wasmtest.Number(n-len(start)-4))
		testbed.Must(t, os.Truncate(file, int64(n)))
		_, err := readModule(file, manifest.Limits{})
		return err
	})
}
