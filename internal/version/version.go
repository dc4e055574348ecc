// Package version says which build of Bulkhead this is.
package version

import "runtime/debug"

// String is the module's version as the Go toolchain recorded it, else "devel".
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
