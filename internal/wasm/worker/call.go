package worker

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wasm/engine"
	"github.com/bulkhead/bulkhead/internal/wasm/module"
)

type call struct {
	Request
	runtime wazero.Runtime
	opened  []api.Closer
}

type failure struct {
	outcome Outcome
	reason  string
}

func (f failure) Error() string { return f.reason }

func fail(outcome Outcome, format string, args ...any) failure {
	return failure{outcome, text.Cut(fmt.Sprintf(format, args...), MaxReason-len("…"))}
}

func (c *call) answer(ctx context.Context) Answer {
	outcome, bits, err := c.run(ctx)
	if err == nil {
		return Answer{ID: c.ID, Outcome: outcome, Bits: bits}
	}
	f := classify(err)
	return Answer{ID: c.ID, Outcome: f.outcome, Reason: f.reason}
}

func classify(err error) failure {
	if f, ok := errors.AsType[failure](err); ok {
		return f
	}
	if errors.Is(err, module.ErrTableLimit) {
		return fail(Limit, "the module is refused: %v", errors.Unwrap(err))
	}
	if reason, ok := engine.Trap(err); ok {
		return fail(Trap, "the module trapped: %s", reason)
	}
	return fail(Invalid, "the module is not valid WebAssembly: %s", engine.Reason(err))
}

func (c *call) close(ctx context.Context) {
	for _, opened := range slices.Backward(c.opened) {
		_ = opened.Close(ctx)
	}
}

func (c *call) run(ctx context.Context) (Outcome, uint64, error) {
	compiled, err := c.compile(ctx)
	if err != nil {
		return 0, 0, err
	}
	f := compiled.ExportedFunctions()[c.Function]
	params, results := f.ParamTypes(), f.ResultTypes()
	if len(params) != 1 || len(results) != 1 || numeric(params[0]) == 0 || numeric(results[0]) == 0 {
		return 0, 0, fail(Signature, "%s has the wrong signature: it takes (%s) and returns (%s)", c.Function, typeNames(params), typeNames(results))
	}
	input, exact := encode(c.Input, params[0])
	if !exact {
		return 0, 0, fail(Range, "%s takes an %s, which can't hold %d", c.Function, typeNames(params), c.Input)
	}
	if err := c.offerAbort(ctx, compiled); err != nil {
		return 0, 0, err
	}
	instance, err := c.runtime.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize"))
	if err != nil {
		return 0, 0, err
	}
	c.opened = append(c.opened, instance)
	stack := []uint64{input}
	err = instance.ExportedFunction(c.Function).CallWithStack(ctx, stack)
	return numeric(results[0]), stack[0], err
}

func (c *call) compile(ctx context.Context) (wazero.CompiledModule, error) {
	outline, err := module.Read(c.Module)
	if err != nil {
		return nil, err
	}
	if foreign := slices.DeleteFunc(outline.Imports, func(i module.Import) bool { return i == abortImport }); len(foreign) > 0 {
		return nil, fail(Import, "the only import on offer is the function %s, and the module imports %s", abortImport, list(foreign))
	}
	if size := int64(outline.Pages) * engine.PageSize; size > MaxMemory {
		return nil, fail(Limit, "the module's memory starts at %d pages, and the limit is %d (%d MiB)", outline.Pages, MaxMemory/engine.PageSize, MaxMemory>>20)
	}
	if !outline.Exports(c.Function) {
		return nil, fail(NoExport, "the module exports no function %s; it exports %s", c.Function, list(outline.Functions))
	}
	capped, err := module.CapTables(c.Module)
	if err != nil {
		return nil, err
	}
	compiled, err := c.runtime.CompileModule(ctx, capped)
	if err == nil {
		c.opened = append(c.opened, compiled)
	}
	return compiled, err
}

func list[T any](items []T) string {
	const most, longest = 24, 64
	if len(items) == 0 {
		return "none"
	}
	var words []string
	for _, item := range items[:min(len(items), most)] {
		words = append(words, text.Cut(fmt.Sprint(item), longest))
	}
	if len(items) > most {
		words = append(words, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(words, ", ")
}

// numeric is zero for a vector or a reference.
func numeric(t api.ValueType) Outcome {
	return map[api.ValueType]Outcome{api.ValueTypeI32: I32, api.ValueTypeI64: I64, api.ValueTypeF32: F32, api.ValueTypeF64: F64}[t]
}

func typeNames(types []api.ValueType) string {
	var names []string
	for _, t := range types {
		name := api.ValueTypeName(t)
		if other, ok := map[api.ValueType]string{0x7b: "v128", 0x70: "funcref"}[t]; ok {
			name = other
		}
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

func encode(n int64, t api.ValueType) (bits uint64, exact bool) {
	same := func(f float64) bool { return f < math.MaxInt64 && int64(f) == n }
	switch t {
	case api.ValueTypeI32:
		return api.EncodeI32(int32(n)), int64(int32(n)) == n
	case api.ValueTypeF32:
		return api.EncodeF32(float32(n)), same(float64(float32(n)))
	case api.ValueTypeF64:
		return api.EncodeF64(float64(n)), same(float64(n))
	}
	return api.EncodeI64(n), true
}
