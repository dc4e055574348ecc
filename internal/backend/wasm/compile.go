package wasm

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/native"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/view"
	"github.com/bulkhead/bulkhead/internal/wasm/wasi"
)

const (
	compileTimeout = 5 * time.Minute
	compileThreads = 4
	maxComplaint   = 1 << 10
)

// compile fills dir in a sandbox that has none of the server's grants. The
// compiler needs far more memory than most modules, so it has limits of its own.
func compile(ctx context.Context, spec backend.Spec, dir string) error {
	compiler, err := worker(spec, view.Entry{Source: dir, Writable: true})
	if err != nil {
		return err
	}
	limits := manifest.Limits{Memory: max(spec.Manifest.Limits.MaxMemory(), manifest.DefaultMemory), CPU: spec.Manifest.Limits.MaxCPU(), BestEffort: true}
	var exhausted atomic.Bool
	compiler.Manifest.Limits, compiler.LimitHit, compiler.Notify = limits, func(backend.Limit) { exhausted.Store(true) }, func(string) {}
	compiler.Args = []string{wasi.Compiler}
	compiler.Env = []string{fmt.Sprint("GOMAXPROCS=", min(runtime.GOMAXPROCS(0), compileThreads)), fmt.Sprint("GOMEMLIMIT=", limits.Memory/4*3)}
	complaints, output, err := os.Pipe()
	if err != nil {
		return err
	}
	defer complaints.Close()
	compiler.Stdin, compiler.Stdout, compiler.Stderr = output, output, output
	process, err := native.Backend{}.Start(ctx, compiler)
	output.Close()
	if err != nil {
		return err
	}
	timed, cancel := context.WithTimeout(ctx, compileTimeout)
	defer cancel()
	defer context.AfterFunc(timed, process.Kill)()
	complaint, _ := io.ReadAll(io.LimitReader(complaints, maxComplaint))
	complaints.Close()
	switch status := process.Wait(); {
	case status == 0:
		return nil
	case ctx.Err() != nil:
		return abandoned(ctx)
	case timed.Err() != nil:
		return fault.New(fault.ExitTimeout, "timeout", "%s was still compiling after %s", spec.Path, compileTimeout).Fix("use a smaller module")
	case exhausted.Load():
		return fault.NoSandbox("memory_limit", "compiling %s took more than %d MiB", spec.Path, limits.Memory>>20).Fix("%s", backend.Memory.Remedy())
	default:
		return cannotRun("wasm_invalid", spec.Path, "it does not compile (exit status %d): %s", status, complaint)
	}
}

func abandoned(ctx context.Context) error {
	return fault.NoSandbox("start_abandoned", "the start was given up while the module was compiled: %w", ctx.Err()).
		Fix("run it once with bulkhead exec, which waits; later starts use the cache")
}
