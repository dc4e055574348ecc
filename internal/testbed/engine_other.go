//go:build !linux

package testbed

// StopEngines has none to stop.
func StopEngines() {}
