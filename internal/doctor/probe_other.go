//go:build !linux

package doctor

// probeKernel has nothing to try: only Linux has a sandbox to run in.
func probeKernel() []Check { return nil }
