// Package worker is the process that runs calls for package wasm, one at a
// time, and the protocol on its standard input and output.
package worker

import (
	"bufio"
	"context"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/tetratelabs/wazero"

	"github.com/bulkhead/bulkhead/internal/wasm/engine"
)

// Name is the argv[0] that makes a worker of this binary.
const Name = "bulkhead-wasm"

// MaxMemory is how far a module's memory can grow, in bytes.
const MaxMemory = 128 << 20

func init() { engine.Become(Name, serve) }

func serve([]string) int {
	ctx := engine.WithMemory(context.Background())
	r := wazero.NewRuntimeWithConfig(ctx, engine.Config(MaxMemory))
	requests := bufio.NewReader(os.Stdin)
	_, err := os.Stdout.WriteString(Greeting)
	for err == nil {
		var request Request
		if request, err = ReadRequest(requests); err == nil {
			c := &call{Request: request, runtime: r}
			err = c.answer(ctx).Send(os.Stdout)
			c.close(ctx)
			shrink()
		}
	}
	return 0
}

// shrink gives back what a large compile or a deep stack took, which an idle worker would keep.
func shrink() {
	const usual = 32 << 20
	var stats runtime.MemStats
	if runtime.ReadMemStats(&stats); stats.HeapSys-stats.HeapReleased > usual {
		debug.FreeOSMemory()
	}
}
