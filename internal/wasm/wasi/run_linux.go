package wasi

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tetratelabs/wazero/sys"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wasm/engine"
)

// exitTrap is the status of a native program that aborts.
const exitTrap = 134

func init() {
	engine.Become(Compiler, compile)
	engine.Become(Runner, run)
}

func load(ctx context.Context, memory int64) (wazero.Runtime, wazero.CompiledModule, error) {
	binary, err := os.ReadFile(Cache + "/" + ModuleFile)
	if err != nil {
		return nil, nil, err
	}
	cache, err := wazero.NewCompilationCacheWithDir(Cache)
	if err != nil {
		return nil, nil, err
	}
	r := wazero.NewRuntimeWithConfig(ctx, engine.Config(memory).WithCompilationCache(cache))
	compiled, err := r.CompileModule(ctx, binary)
	return r, compiled, err
}

func compile([]string) int {
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	if _, _, err := load(ctx, math.MaxInt64); err != nil {
		fmt.Fprint(os.Stderr, engine.Reason(err))
		return fault.ExitFailed
	}
	return 0
}

func run(args []string) int {
	err := execute(args)
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		return int(exit.ExitCode())
	}
	if reason, ok := engine.Trap(err); ok {
		err = fault.New(exitTrap, "wasm_trap", "the module trapped: %s", reason)
	}
	fmt.Fprintln(os.Stderr, "bulkhead: "+text.Block(err.Error()))
	return fault.From(err).Exit
}

func execute(args []string) error {
	memory, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil {
		return err
	}
	ctx := engine.WithMemory(context.Background())
	r, compiled, err := load(ctx, memory)
	if err != nil {
		return fault.NoSandbox("wasm_cache", "can't load the compiled module: %s", engine.Reason(err)).Fix("to have it compiled again, remove %s", args[1])
	}
	config, err := surroundings(args[2:])
	if err != nil {
		return err
	}
	if _, err := wasi_snapshot_preview1.Instantiate(ctx, r); err != nil {
		return err
	}
	debug.FreeOSMemory() // what loading took would count against the module's limit
	_, err = r.InstantiateModule(ctx, compiled, config)
	_, exited := errors.AsType[*sys.ExitError](err)
	if err == nil || exited {
		return err
	}
	if _, trapped := engine.Trap(err); !trapped {
		return fault.New(fault.ExitNotFound, "wasm_invalid", "can't run the module: %s", engine.Reason(err)).Fix("build it for plain WASI preview 1 (wasip1)")
	}
	return err
}

// surroundings is all that the module is given.
func surroundings(argv []string) (wazero.ModuleConfig, error) {
	root, err := openJail(Root)
	if err != nil {
		return nil, err
	}
	// Given the real streams, a module could make them non-blocking for all who
	// share them. And wazero can't wait for room to write, so output must block.
	stdin, feed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		defer feed.Close()
		_, _ = io.Copy(feed, struct{ io.Reader }{os.Stdin})
	}()
	config := wazero.NewModuleConfig().WithName("").WithArgs(argv...).
		WithStdin(stdin).WithStdout(struct{ io.Writer }{os.Stdout}).WithStderr(struct{ io.Writer }{os.Stderr}).
		WithSysWalltime().WithSysNanotime().WithSysNanosleep().WithOsyield(runtime.Gosched).WithRandSource(rand.Reader).
		WithFSConfig(wazero.NewFSConfig().(sysfs.FSConfig).WithSysFSMount(root, "/"))
	for _, pair := range os.Environ() {
		if pair, ok := strings.CutPrefix(pair, EnvPrefix); ok {
			name, value, _ := strings.Cut(pair, "=")
			config = config.WithEnv(name, value)
		}
	}
	return config, nil
}
