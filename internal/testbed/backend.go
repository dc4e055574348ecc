package testbed

import "testing"

// Backend is one way to confine a command.
type Backend struct {
	Name string
	// Engine is set if commands run in NodeImage, and must be named without a path.
	Engine string
	// OwnKernel is set under gVisor, where only names and localhost lead to the gateway.
	OwnKernel bool
}

// OnEachBackend runs a test in a network of its own, as Isolate does, once for
// each backend. The network's users get that backend for exec and run. The
// package has a TestMain that ends with StopEngines.
func OnEachBackend(t *testing.T, test func(t *testing.T, n *Net)) {
	t.Parallel()
	Binary(t)
	for _, b := range backends {
		t.Run(b.Name, func(t *testing.T) {
			t.Parallel()
			use := b.prepare(t)
			if n := Isolate(t); n != nil {
				n.Backend, n.use = b, use
				test(t, n)
			}
		})
	}
}
