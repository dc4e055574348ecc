package wasm

import (
	"errors"
	"fmt"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wasm/engine"
	"github.com/bulkhead/bulkhead/internal/wasm/module"
	"github.com/bulkhead/bulkhead/internal/wasm/wasi"
)

const (
	maxModule = 256 << 20
	rebuild   = "build it as a command for WASI preview 1: GOOS=wasip1 in Go, wasm32-wasip1 in Rust and C"
)

func cannotRun(code, path, format string, args ...any) *fault.Error {
	return fault.New(fault.ExitNotFound, code, "can't run %s: %s", path, fmt.Sprintf(format, args...)).Fix(rebuild)
}

// readModule returns the bytes of a WASI command. They are what runs, whatever happens to the file.
func readModule(path string, limits manifest.Limits) ([]byte, error) {
	binary, err := bounded.File(path, maxModule)
	if errors.Is(err, bounded.ErrTooLarge) {
		return nil, cannotRun("wasm_too_large", path, "%v", errors.Unwrap(err)).Fix("build it without debug information")
	} else if err != nil {
		return nil, cannotRun("not_found", path, "%v", err).Fix("check that you may read it")
	}
	outline, err := module.Read(binary)
	if errors.Is(err, module.ErrComponent) {
		return nil, cannotRun("wasm_component", path, "%v", err)
	} else if err != nil {
		return nil, cannotRun("wasm_invalid", path, "it is not valid WebAssembly: %v", err)
	}
	for _, i := range outline.Imports {
		if i.Module != wasi.Namespace || i.Kind != module.Function {
			return nil, cannotRun("wasm_not_wasi", path, "it imports %s, which is not part of WASI preview 1", text.Cut(i.String(), 200))
		}
	}
	if !outline.Exports(wasi.Entry) {
		return nil, cannotRun("wasm_not_wasi", path, "it exports no %s, so it is not a WASI command", wasi.Entry)
	}
	if size := int64(outline.Pages) * engine.PageSize; size > limits.MaxMemory() {
		return nil, fault.NoSandbox("memory_limit", "the memory of %s starts at %d MiB, above its limit of %d MiB", path, size>>20, limits.MaxMemory()>>20).
			Fix("%s", backend.Memory.Remedy())
	}
	return binary, nil
}
