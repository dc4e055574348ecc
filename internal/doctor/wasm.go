package doctor

import (
	"context"
	"fmt"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/wasm"
	"github.com/bulkhead/bulkhead/internal/wasm/module"
)

// identity exports a function f that returns its i32.
const identity = module.Header + "\x01\x06\x01\x60\x01\x7f\x01\x7f" + "\x03\x02\x01\x00" + "\x07\x05\x01\x01f\x00\x00" + "\x0a\x06\x01\x04\x00\x20\x00\x0b"

// tryWASM only warns: where the sandbox is at fault, its own check fails.
func tryWASM(ctx context.Context, d dirs.Dirs) Check {
	const name = "wasm"
	pool := wasm.NewPool(compartment.Host{Dirs: d, Audit: unrecorded{}}, "doctor")
	defer pool.Close()
	result, err := pool.Run(ctx, wasm.Call{Module: []byte(identity), Function: "f", Input: 7, Timeout: wasm.MaxTimeout})
	if err == nil && string(result.Value) != "7" {
		err = fmt.Errorf("a module gave %s in place of 7", result.Value)
	}
	if err != nil {
		c := failed(name, err)
		c.Status = Warn
		return c
	}
	return Check{Name: name, Status: OK, Detail: "a module ran in a worker inside the native sandbox"}
}
