// Package wasi is the two processes behind isolation: wasm. One compiles a
// module and never runs it; the other runs it, and can't change what was compiled.
package wasi

// The argv[0] that makes each of this binary.
const (
	// Compiler fills Cache from ModuleFile, and says on stderr why it can't.
	Compiler = "bulkhead-wasi-compile"
	// Runner takes the memory limit in bytes, the host's name for Cache, then the module's own argv.
	Runner = "bulkhead-wasi"
)

// Places inside their sandboxes.
const (
	Cache      = "/.bulkhead-wasm"
	ModuleFile = "module.wasm" // in Cache
	// Root is what the module sees as /.
	Root = "/.bulkhead-wasi"
)

// EnvPrefix marks the module's variables, which must not steer the runner's loader or runtime.
const EnvPrefix = "WASI_"

// Namespace is the module name of the imports on offer.
const Namespace = "wasi_snapshot_preview1"

// Entry is the function that a command exports.
const Entry = "_start"
