package wasm

import (
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wasm/wasmtest"
)

func TestACallIsTakenAtEachLimitAndRefusedPastIt(t *testing.T) {
	r := newRig(t)
	try := func(call Call) error {
		_, err := r.Run(t.Context(), call)
		return err
	}
	testbed.Limit(t, 5<<20, "5 MiB", func(n int) error {
		custom := n - len(double) - 5
		return try(run([]byte(string(double)+"\x00"+wasmtest.Number(custom)+strings.Repeat("\x00", custom)), 1))
	})
	testbed.Limit(t, 1024, "1024", func(n int) error {
		f := wasmtest.Func{Name: strings.Repeat("f", n), Params: wasmtest.I32, Results: wasmtest.I32, Code: wasmtest.Input}
		return try(Call{Module: wasmtest.Module{Funcs: []wasmtest.Func{f}}.Bytes(), Function: f.Name, Timeout: MaxTimeout})
	})
	testbed.Limit(t, 5000, "5000", func(n int) error {
		return try(Call{Module: double, Function: "run", Timeout: time.Duration(n) * time.Millisecond})
	})
}
