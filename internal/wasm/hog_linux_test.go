//go:build full

package wasm

import (
	"slices"
	"testing"

	"github.com/bulkhead/bulkhead/internal/fault"
	w "github.com/bulkhead/bulkhead/internal/wasm/wasmtest"
)

// A few bytes declare two billion locals, which the compiler would lay out one by one.
func TestCompilerThatHogsMemoryIsStopped(t *testing.T) {
	r := newRig(t)
	small := typed(w.I32, w.I32, w.Input)
	body := "\x01" + w.Number(1<<31-2) + w.I32 + w.Input + w.End
	code := "\x01" + w.Number(len(body)) + body
	const codeSection = 8 // bytes, at the end
	hog := slices.Concat(small[:len(small)-codeSection], []byte("\x0a"+w.Number(len(code))+code))
	_, err := r.Run(t.Context(), run(hog, 0))
	if err == nil || !slices.Contains([]string{"wasm_memory_limit", "wasm_timeout"}, fault.From(err).Code) {
		t.Errorf("got %v, want a limit", err)
	}
	t.Log(err)
	r.gives(run(double, 21), "42")
}
