// Package version says which build of Bulkhead this is.
package version

import (
	"runtime/debug"
	"sync"
)

// stamped is set by the linker in a release's builds.
var stamped string

// String is the release's version, or the module's as the Go toolchain recorded it, else "devel".
func String() string { return found() }

var found = sync.OnceValue(func() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
})
