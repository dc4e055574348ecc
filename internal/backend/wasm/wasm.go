// Package wasm is isolation: wasm. A WASI module runs on wazero, in a worker
// inside the native sandbox, so that the kernel holds its files and limits too.
package wasm

import (
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/native"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/view"
	"github.com/bulkhead/bulkhead/internal/wasm/wasi"
)

// Backend runs a WASI module.
type Backend struct{}

// Admit refuses what no module can be given. It tries nothing.
func Admit(m *manifest.Manifest) error {
	if runtime.GOOS != "linux" {
		return fault.NoSandbox("no_native_sandbox", "isolation: wasm runs inside the native sandbox, which needs Linux, and this is %s", runtime.GOOS).
			Fix("run Bulkhead on Linux")
	}
	if len(m.Command) > 0 && !program.IsModule(m.Command, m.Dir) {
		return NotModule(m.Command[0])
	}
	var stated []string
	for key, set := range map[string]bool{
		"network.allow": len(m.Network.Allow) > 0, "network.deny": len(m.Network.Deny) > 0, "network.private": len(m.Network.Private) > 0,
		"network.ca": m.Network.CA != "", "unix_sockets": m.UnixSockets, "a tool's network": len(m.Tools.Grants()) > 0,
	} {
		if set {
			stated = append(stated, key)
		}
	}
	slices.Sort(stated)
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		if !m.Secrets[name].Expose {
			stated = append(stated, "the brokered secret "+name)
		}
	}
	if mode := m.Network.Mode; mode != manifest.None && mode != "" && (m.Origin.StatesMode || stated == nil) {
		stated = append(stated, "network.mode: "+string(mode))
	}
	if stated != nil {
		return fault.NoSandbox("not_enforced", "isolation: wasm has no network, so it can't keep %s", strings.Join(stated, ", ")).
			Fix("remove that, or run a native build of the server")
	}
	return nil
}

// NotModule refuses a native command.
func NotModule(command string) error {
	return fault.NoSandbox("not_wasm", "isolation: wasm runs only WebAssembly modules, and %s is not one", command).
		Fix("give the path of a module built for WASI, or use isolation: auto")
}

// Check implements backend.Backend.
func (Backend) Check(m *manifest.Manifest) (backend.Enforcement, error) {
	if err := Admit(m); err != nil {
		return backend.Enforcement{}, err
	}
	if len(m.Command) > 0 {
		prog, err := program.Resolve(m.Command, m.Dir)
		if err == nil {
			_, err = readModule(prog.Path, m.Limits)
		}
		if err != nil {
			return backend.Enforcement{}, err
		}
	}
	e, err := native.Backend{}.Check(m)
	e.Notes = append(e.Notes, "the module has no system files, /proc, sockets or threads; the limits count the worker that runs it")
	return e, err
}

// Start implements backend.Backend.
func (Backend) Start(ctx context.Context, spec backend.Spec) (backend.Process, error) {
	if err := Admit(spec.Manifest); err != nil {
		return nil, err
	}
	binary, err := readModule(spec.Path, spec.Manifest.Limits)
	if err != nil {
		return nil, err
	}
	compiled, err := cached(ctx, spec.Dirs.Cache, binary, func(dir string) error { return compile(ctx, spec, dir) })
	if err != nil {
		return nil, err
	}
	runner, err := worker(spec, view.Entry{Source: compiled})
	if err != nil {
		return nil, err
	}
	runner.Args = append([]string{wasi.Runner, strconv.FormatInt(spec.Manifest.Limits.MaxMemory(), 10), compiled}, spec.Args...)
	// One thread runs the module, and one feeds it its input.
	runner.Env = []string{"GOMAXPROCS=2"}
	// WASI has no current folder. PWD is where languages look for one.
	for _, pair := range append(slices.DeleteFunc(slices.Clone(spec.Env), isPWD), "PWD="+spec.View.Dir) {
		runner.Env = append(runner.Env, wasi.EnvPrefix+pair)
	}
	for _, e := range spec.View.Entries {
		e.Source, e.Path = e.Host(), wasi.Root+e.Path
		runner.View.Entries = append(runner.View.Entries, e)
	}
	return native.Backend{}.Start(ctx, runner)
}

func isPWD(pair string) bool { return strings.HasPrefix(pair, "PWD=") }

// worker returns a spec for this binary that shows one folder of the cache, and nothing of the module's.
func worker(spec backend.Spec, cache view.Entry) (_ backend.Spec, err error) {
	if spec.Path, err = os.Executable(); err != nil {
		return spec, fmt.Errorf("find Bulkhead's own binary: %w", err)
	}
	spec.Manifest = &manifest.Manifest{Name: spec.Manifest.Name, Limits: spec.Manifest.Limits, Network: manifest.Network{Mode: manifest.None}}
	spec.View, err = view.Plan(view.Request{Manifest: spec.Manifest, Program: program.Program{Path: spec.Path}, Dirs: spec.Dirs})
	cache.Kind, cache.Path, cache.Dir = view.Bind, wasi.Cache, true
	spec.View.Entries = append(spec.View.Entries, cache)
	return spec, err
}
