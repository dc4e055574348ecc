package module_test

import (
	"reflect"
	"testing"

	"github.com/bulkhead/bulkhead/internal/wasm/module"
	"github.com/bulkhead/bulkhead/internal/wasm/wasmtest"
)

// FuzzCapTables holds that capping leaves the rest of a module as it was.
func FuzzCapTables(f *testing.F) {
	f.Add(wasmtest.Run(wasmtest.Const(1)))
	f.Add([]byte("\x00asm\x01\x00\x00\x00\x02\x07\x01\x01a\x01b\x00\x00\x04\x04\x01\x70\x00\x01\x05\x03\x01\x00\x01"))
	f.Fuzz(func(t *testing.T, binary []byte) {
		before, unread := module.Read(binary)
		capped, err := module.CapTables(binary)
		if unread != nil || err != nil {
			return
		}
		if after, err := module.Read(capped); err != nil || !reflect.DeepEqual(before, after) {
			t.Fatalf("%+v became %+v, %v", before, after, err)
		}
	})
}
