// Package gvisor runs a command under runsc alone, on the file view that the
// native sandbox would have. It needs no container engine and no root.
//
//	gateway ─▶ stage (PID 1 of its own namespaces) ─▶ runsc ─▶ [ guest ─ command ]
//
// The host's kernel holds the view and the cgroup, so neither rests on gVisor.
package gvisor

// Backend implements backend.Backend.
type Backend struct{}

// Installed reports whether runsc is on PATH. It starts nothing.
func Installed() bool {
	_, err := findRunsc()
	return err == nil
}
