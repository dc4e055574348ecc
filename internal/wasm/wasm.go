// Package wasm calls one function of a WebAssembly module that nobody has
// audited, in a warm worker process inside the native sandbox.
//
//	pool := wasm.NewPool(host, "code")
//	defer pool.Close()
//	result, err := pool.Run(ctx, wasm.Call{Module: module, Function: "fib", Input: 20})
package wasm

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wasm/worker"
)

// The limits on a call.
const (
	MaxModule       = 5 << 20
	MaxFunctionName = 1024
	DefaultTimeout  = 2 * time.Second
	MaxTimeout      = 5 * time.Second
)

// Call names a function that takes one number and returns one.
type Call struct {
	Module   []byte
	Function string
	Input    int64
	// Timeout covers compiling, starting and calling. Zero means DefaultTimeout.
	Timeout time.Duration
}

// Result is what the function returned in time.
type Result struct {
	// Value is a JSON number. It is a JSON string where clients can't hold the
	// number: an integer beyond 2^53, "NaN", "Infinity" or "-Infinity".
	Value json.RawMessage
	// Took is measured as Timeout is, and not by the worker.
	Took time.Duration
}

// Decode reads a module in base64, with or without padding and line breaks.
func Decode(encoded string) ([]byte, error) {
	encoded = strings.TrimRight(strings.TrimSpace(encoded), "=")
	if size := base64.RawStdEncoding.DecodedLen(len(encoded) - strings.Count(encoded, "\n") - strings.Count(encoded, "\r")); size > MaxModule {
		return nil, tooLarge(size)
	}
	module, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, refuse("wasm_bad_base64", "the module is not valid base64: %w", err).Fix("send the bytes of the .wasm file in standard base64")
	}
	return module, nil
}

func refuse(code, format string, args ...any) *fault.Error {
	return fault.New(fault.ExitFailed, code, format, args...)
}

func tooLarge(size int) error {
	return refuse("wasm_too_large", "the module is too large: it has %d bytes, and the limit is %d (%d MiB)", size, MaxModule, MaxModule>>20).
		Fix("build it for size, without debug information")
}

func (c Call) check() error {
	const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	switch {
	case len(c.Module) > MaxModule:
		return tooLarge(len(c.Module))
	case c.Function == "" || len(c.Function) > MaxFunctionName || strings.Trim(c.Function, nameBytes) != "":
		return refuse("wasm_bad_name", "%q is not allowed as a function's name", text.Cut(c.Function, 64)).
			Fix("use 1 to %d of a-z, A-Z, 0-9 and _", MaxFunctionName)
	case c.Timeout < 0 || c.Timeout > MaxTimeout:
		return refuse("wasm_bad_timeout", "a time-out of %d ms is out of range", c.Timeout.Milliseconds()).
			Fix("ask for 1 to %d ms", MaxTimeout.Milliseconds())
	}
	return nil
}

func (c Call) timeout() time.Duration { return cmp.Or(c.Timeout, DefaultTimeout) }

// interpret words an answer. The worker chooses among codes and supplies inert text, and no more.
func interpret(a worker.Answer) (json.RawMessage, error) {
	failed := func(code, remedy string) (json.RawMessage, error) {
		return nil, refuse(code, "%s", text.Line(a.Reason)).Fix("%s", remedy)
	}
	switch a.Outcome {
	case worker.I32:
		return integer(int64(int32(a.Bits))), nil
	case worker.I64:
		return integer(int64(a.Bits)), nil
	case worker.F32:
		return float(float64(math.Float32frombits(uint32(a.Bits))))
	case worker.F64:
		return float(math.Float64frombits(a.Bits))
	case worker.Import:
		return failed("wasm_import", "build it without WASI or other imports, and with a memory of its own")
	case worker.NoExport:
		return failed("wasm_no_export", "name a function that it exports")
	case worker.Signature:
		return failed("wasm_signature", "export a function with one parameter and one result, each i32, i64, f32 or f64")
	case worker.Range:
		return failed("wasm_input_range", "pass a smaller number, or take an i64")
	case worker.Trap:
		return failed("wasm_trap", "mend the code, or try another input")
	case worker.Abort:
		return failed("wasm_abort", "mend the code, or try another input")
	case worker.Limit:
		return failed("wasm_memory_limit", "declare a smaller memory and smaller tables")
	default:
		return failed("wasm_invalid", "send a whole core module in the binary format")
	}
}

func integer(n int64) json.RawMessage {
	const safe = 1<<53 - 1
	digits := strconv.FormatInt(n, 10)
	if n < -safe || n > safe {
		digits = strconv.Quote(digits)
	}
	return json.RawMessage(digits)
}

func float(f float64) (json.RawMessage, error) {
	switch {
	case math.IsNaN(f):
		return json.Marshal("NaN")
	case math.IsInf(f, 1):
		return json.Marshal("Infinity")
	case math.IsInf(f, -1):
		return json.Marshal("-Infinity")
	}
	return json.Marshal(f)
}
