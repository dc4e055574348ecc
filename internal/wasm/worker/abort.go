package worker

import (
	"context"
	"encoding/binary"
	"fmt"
	"reflect"
	"unicode/utf16"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/bulkhead/bulkhead/internal/wasm/module"
)

var abortImport = module.Import{Module: "env", Name: "abort", Kind: module.Function}

// offerAbort gives env.abort the signature that the module expects, since languages differ on it.
func (c *call) offerAbort(ctx context.Context, compiled wazero.CompiledModule) error {
	imports := compiled.ImportedFunctions()
	if len(imports) == 0 {
		return nil
	}
	params := imports[0].ParamTypes()
	abort := api.GoModuleFunc(func(_ context.Context, caller api.Module, stack []uint64) {
		panic(fail(Abort, "the module aborted%s", abortDetail(caller.Memory(), stack[:len(params)])))
	})
	env, err := c.runtime.NewHostModuleBuilder(abortImport.Module).NewFunctionBuilder().
		WithGoModuleFunction(abort, params, imports[0].ResultTypes()).Export(abortImport.Name).Instantiate(ctx)
	if err == nil {
		c.opened = append(c.opened, env)
	}
	return err
}

// abortDetail reads AssemblyScript's arguments: message, file, line and column.
func abortDetail(memory api.Memory, args []uint64) (detail string) {
	// Without a memory, wazero gives a nil pointer inside the interface.
	if len(args) != 4 || memory == nil || reflect.ValueOf(memory).IsNil() {
		return ""
	}
	if message := readString(memory, uint32(args[0])); message != "" {
		detail = ": " + message
	}
	if file := readString(memory, uint32(args[1])); file != "" {
		detail += fmt.Sprintf(" (at %s:%d:%d)", file, uint32(args[2]), uint32(args[3]))
	}
	return detail
}

// readString reads UTF-16 that follows its length in bytes. It is empty for a stray pointer.
func readString(memory api.Memory, at uint32) string {
	const mostBytes = 600
	size, ok := memory.ReadUint32Le(at - 4)
	if at < 4 || !ok {
		return ""
	}
	data, _ := memory.Read(at, min(size, mostBytes))
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(data[2*i:])
	}
	if len(data) == mostBytes && size > mostBytes {
		units = append(units, '…')
	}
	return string(utf16.Decode(units))
}
