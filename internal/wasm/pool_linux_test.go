package wasm

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wasm/module"
	w "github.com/bulkhead/bulkhead/internal/wasm/wasmtest"
)

// rig is a pool that counts its workers.
type rig struct {
	*Pool
	t              *testing.T
	counting       sync.Mutex
	started, ended int
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t}
	r.Pool = NewPool(compartment.Host{Dirs: dirs.Under(t.TempDir(), ""), Audit: r}, "test")
	t.Cleanup(func() {
		r.Close()
		if started, ended := r.counts(); started != ended {
			t.Errorf("%d workers started and %d ended", started, ended)
		}
	})
	return r
}

func (r *rig) Record(record audit.Record) error {
	r.counting.Lock()
	defer r.counting.Unlock()
	switch record.Event {
	case audit.Connect:
		r.started++
	case audit.Disconnect:
		r.ended++
	}
	return nil
}

func (r *rig) counts() (started, ended int) {
	r.counting.Lock()
	defer r.counting.Unlock()
	return r.started, r.ended
}

func run(module []byte, input int64) Call {
	return Call{Module: module, Function: "run", Input: input, Timeout: MaxTimeout}
}

var double = w.Run(w.Input + w.Input + w.Add)

func (r *rig) gives(call Call, want string) {
	r.t.Helper()
	if result, err := r.Run(r.t.Context(), call); err != nil || string(result.Value) != want || result.Took <= 0 {
		r.t.Errorf("input %d: got %s in %v, %v; want %s", call.Input, result.Value, result.Took, err, want)
	}
}

// fails also wants the next call answered.
func (r *rig) fails(call Call, code, words string) {
	r.t.Helper()
	result, err := r.Run(r.t.Context(), call)
	if err == nil {
		r.t.Errorf("got %s, want %s", result.Value, code)
	} else if f := fault.From(err); f.Code != code || !strings.Contains(f.Reason, words) || f.Remedy == "" || len(f.Reason) > 4096 {
		r.t.Errorf("got %s: %v\nwant %s: %s", f.Code, f, code, words)
	}
	r.gives(run(double, 21), "42")
}

func typed(params, results, code string) []byte {
	return w.Module{Funcs: []w.Func{{Name: "run", Params: params, Results: results, Code: code}}}.Bytes()
}

func TestNumbersGoInAndOutExactly(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		kind  string
		input int64
		want  string // empty if the input is out of range
	}{
		{w.I32, math.MinInt32, "-2147483648"}, {w.I32, math.MaxInt32, "2147483647"}, {w.I32, math.MaxInt32 + 1, ""}, {w.I32, math.MinInt32 - 1, ""},
		{w.I64, 1<<53 - 1, "9007199254740991"}, {w.I64, 1 << 53, `"9007199254740992"`}, {w.I64, math.MinInt64, `"-9223372036854775808"`},
		{w.F32, 1 << 24, "16777216"}, {w.F32, 1<<24 + 1, ""},
		{w.F64, -1 << 53, "-9007199254740992"}, {w.F64, 1<<53 + 1, ""}, {w.F64, math.MaxInt64, ""},
	} {
		if call := run(typed(c.kind, c.kind, w.Input), c.input); c.want == "" {
			r.fails(call, "wasm_input_range", fmt.Sprint(c.input))
		} else {
			r.gives(call, c.want)
		}
	}
	const byZero, byTwo = "\x44\x00\x00\x00\x00\x00\x00\x00\x00\xa3", "\x44\x00\x00\x00\x00\x00\x00\x00\x40\xa3"
	for input, want := range map[int64]string{0: `"NaN"`, 1: `"Infinity"`, -1: `"-Infinity"`} {
		r.gives(run(typed(w.F64, w.F64, w.Input+byZero), input), want)
	}
	r.gives(run(typed(w.F64, w.F64, w.Input+byTwo), 3), "1.5")
}

func TestEachFaultHasItsOwnError(t *testing.T) {
	r := newRig(t)
	entry := w.Func{Name: "run", Params: w.I32, Results: w.I32, Code: w.Input}
	for _, c := range []struct {
		module      []byte
		code, words string
	}{
		{nil, "wasm_invalid", "does not start with"},
		{[]byte("(module)"), "wasm_invalid", "text format"},
		{[]byte(module.Magic + "\x0d\x00\x01\x00"), "wasm_invalid", "component"},
		{double[:len(double)-2], "wasm_invalid", "cut short"},
		{w.Run(w.Add), "wasm_invalid", "i32.add"},
		{make([]byte, MaxModule+1), "wasm_too_large", "5 MiB"},
		{w.Module{Funcs: []w.Func{{Name: "one"}, {Name: "t\x1bwo"}}}.Bytes(), "wasm_no_export", `no function run; it exports one, t\x1bwo`},
		{w.Module{Funcs: []w.Func{{From: "wasi_snapshot_preview1", Name: "sched_yield"}, entry}}.Bytes(), "wasm_import", "wasi_snapshot_preview1.sched_yield"},
		{[]byte(module.Header + "\x02\x0e\x01\x03env\x05abort\x02\x00\x01"), "wasm_import", "imports env.abort"},
		{typed(w.I32+w.I64, w.I32, w.Input), "wasm_signature", "takes (i32, i64) and returns (i32)"},
		{typed("", w.I32, w.Const(1)), "wasm_signature", "takes ()"},
		{typed(w.I32, "", ""), "wasm_signature", "returns ()"},
		{typed("\x7b", w.I32, w.Const(1)), "wasm_signature", "v128"},
		{w.Run(w.Unreachable), "wasm_trap", "unreachable"},
		{w.Run(w.Const(1) + w.Input + w.Div), "wasm_trap", "divide by zero"},
		{w.Run(w.Const(1<<16) + w.Load), "wasm_trap", "out of bounds"},
		{w.Run(w.Input + w.Call(0) + w.Input + w.Add), "wasm_trap", "stack overflow"},
		{w.Module{Start: true, Funcs: []w.Func{entry, {Code: w.Unreachable}}}.Bytes(), "wasm_trap", "unreachable"},
		{w.Module{Pages: 2049, Funcs: []w.Func{entry}}.Bytes(), "wasm_memory_limit", "128 MiB"},
		{w.Module{Tables: []int{module.MaxTableEntries + 1}, Funcs: []w.Func{entry}}.Bytes(), "wasm_memory_limit", "entries"},
		{w.Module{Tables: make([]int, module.MaxTables+1), Funcs: []w.Func{entry}}.Bytes(), "wasm_memory_limit", "there are 17"},
	} {
		r.fails(run(c.module, 0), c.code, c.words)
	}
	for _, name := range []string{"", "a-b", "run\n", "é", strings.Repeat("a", MaxFunctionName+1)} {
		r.fails(Call{Module: double, Function: name}, "wasm_bad_name", "")
	}
	r.fails(Call{Module: double, Function: "run", Timeout: MaxTimeout + time.Millisecond}, "wasm_bad_timeout", "5001")
	if started, _ := r.counts(); started != 1 {
		t.Errorf("%d workers were started, where one could have stayed warm", started)
	}
}

func TestAbortIsReadSafely(t *testing.T) {
	r := newRig(t)
	const strs = "\x06\x00\x00\x00n\x00\x1b\x00\xe9\x00" + "\x02\x00\x00\x00f\x00" + "\xff\xff\xff\xffx\x00"
	aborting := func(pages int, data string, args ...int32) Call {
		var code string
		for _, arg := range args {
			code += w.Const(arg)
		}
		return run(w.Module{Pages: pages, Data: data, Funcs: []w.Func{
			{From: "env", Name: "abort", Params: strings.Repeat(w.I32, len(args))},
			{Name: "run", Params: w.I32, Results: w.I32, Code: w.Input + w.If + code + w.Call(0) + w.End + w.Const(7)},
		}}.Bytes(), 1)
	}
	call := aborting(1, strs, 4, 14, 3, 9)
	r.fails(call, "wasm_abort", `aborted: n\x1bé (at f:3:9)`)
	call.Input = 0
	r.gives(call, "7")
	r.fails(aborting(1, strs, 20, 0, 0, 0), "wasm_abort", "…")
	for _, call := range []Call{aborting(1, strs, -1, 1<<16, 0, 0), aborting(0, "", 4, 4, 0, 0), aborting(0, "")} {
		r.fails(call, "wasm_abort", "aborted")
	}
}

func TestMemoryAndTablesStopGrowingAtTheirCaps(t *testing.T) {
	r := newRig(t)
	grow := w.Run(w.Input + w.Grow)
	r.gives(run(grow, 2047), "1")
	r.gives(run(grow, 2048), "-1")
	const null, growTable = "\xd0\x70", "\xfc\x0f\x00"
	grow = w.Module{Tables: []int{1}, Funcs: []w.Func{{Name: "run", Params: w.I32, Results: w.I32, Code: null + w.Input + growTable}}}.Bytes()
	r.gives(run(grow, module.MaxTableEntries-1), "1")
	r.gives(run(grow, module.MaxTableEntries), "-1")
}

func TestNoStateCarriesBetweenCalls(t *testing.T) {
	r := newRig(t)
	swap := w.Run(w.Const(8) + w.Load + w.Const(8) + w.Input + w.Store)
	for range 3 {
		r.gives(run(swap, 99), "0")
	}
	r.gives(run(w.Run(w.Const(8)+w.Input+w.Store+w.Const(8)+w.Load), 99), "99")
}

func TestTimeOutEndsTheWorker(t *testing.T) {
	r := newRig(t)
	entry := w.Func{Name: "run", Params: w.I32, Results: w.I32, Code: w.Input}
	branches := strings.Repeat(w.Input+w.If+w.Input+w.Input+w.Store+w.End, 400_000)
	for i, module := range [][]byte{
		w.Run(w.Forever),
		w.Module{Start: true, Funcs: []w.Func{entry, {Code: w.Forever}}}.Bytes(),
		w.Run(branches + w.Input),
	} {
		r.fails(Call{Module: module, Function: "run", Timeout: 100 * time.Millisecond}, "wasm_timeout", "100 ms")
		testbed.Eventually(t, "the worker is gone", func() bool { _, ended := r.counts(); return ended == i+1 })
	}
	r.fails(Call{Module: double, Function: "run", Timeout: time.Nanosecond}, "wasm_timeout", "")
}

func TestCallsBeyondTheWorkersWaitOrAreRefused(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	spin := func() {
		calls.Go(func() {
			if _, err := r.Run(ctx, run(w.Run(w.Forever), 0)); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v, want a cancelled call", err)
			}
		})
	}
	spin()
	testbed.Eventually(t, "it spins", func() bool { return len(r.running) == 1 })
	r.gives(run(double, 4), "8")
	for range cap(r.admitted) - 1 {
		spin()
	}
	testbed.Eventually(t, "all are admitted", func() bool { return len(r.admitted) == cap(r.admitted) })
	if _, err := r.Run(t.Context(), run(double, 1)); err == nil || fault.From(err).Code != "wasm_busy" {
		t.Errorf("got %v, want wasm_busy", err)
	}
	if started, _ := r.counts(); started > cap(r.running) {
		t.Errorf("%d workers were started", started)
	}
	cancel()
	calls.Wait()
	for i := range int64(20) {
		calls.Go(func() { r.gives(run(double, i), fmt.Sprint(2*i)) })
	}
	calls.Wait()
}

func TestWorkerThatDiedIdleIsReplaced(t *testing.T) {
	r := newRig(t)
	r.gives(run(double, 1), "2")
	r.idle[0].compartment.Kill()
	r.idle[0].compartment.Wait()
	r.gives(run(double, 2), "4")
}

func TestCloseEndsACallInProgress(t *testing.T) {
	r := newRig(t)
	r.gives(run(double, 1), "2")
	defer time.AfterFunc(50*time.Millisecond, r.Close).Stop()
	for range 2 {
		if _, err := r.Run(t.Context(), run(w.Run(w.Forever), 0)); err == nil || fault.From(err).Code != "wasm_closed" {
			t.Errorf("got %v, want wasm_closed", err)
		}
	}
}

func TestNothingRunsWithoutASandbox(t *testing.T) {
	r := newRig(t)
	r.host.Dirs.State = testbed.WriteFile(t, r.host.Dirs.State, "a file where the sandbox needs a folder")
	if _, err := r.Run(t.Context(), run(double, 1)); err == nil || fault.From(err).Code != "wasm_no_sandbox" {
		t.Errorf("got %v, want wasm_no_sandbox", err)
	}
}

func TestDecode(t *testing.T) {
	sized := func(n int) string { return base64.StdEncoding.EncodeToString(make([]byte, n)) }
	for encoded, want := range map[string]string{
		"AGFzbQ==": "4", "AGFzbQ": "4", " AGFz\r\nbQ==\n": "4", sized(MaxModule): fmt.Sprint(MaxModule),
		sized(MaxModule + 1): "wasm_too_large", "AG!zbQ==": "wasm_bad_base64", "AG==bQ==": "wasm_bad_base64", "A": "wasm_bad_base64",
	} {
		module, err := Decode(encoded)
		got := fmt.Sprint(len(module))
		if err != nil {
			got = fault.From(err).Code
		}
		if got != want {
			t.Errorf("%.20q: got %s, want %s", encoded, got, want)
		}
	}
}
