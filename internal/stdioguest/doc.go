// Package stdioguest is PID 1 of a sandbox that something else has built: a
// container engine, runsc or a cluster. Its channel to the gateway is its own
// standard input and output, which any of those can carry. It starts the
// command, reaps, relays the command's streams and connections, and ends when
// the channel closes.
//
// A program that imports it becomes the guest when it is PID 1 and its only argument is Arg or PodArg.
package stdioguest

// Arg is the guest's only argument.
const Arg = "bulkhead-stdio-guest"

const (
	// PodArg takes Arg's place in a pod, whose standard output is logged.
	PodArg = "bulkhead-pod-guest"
	// PodSocket takes one connection there, which is the channel.
	PodSocket = "@bulkhead-guest"
	// PodHome is a server's home there. One that would start in it starts in its image's folder, if that names one.
	PodHome = "/.bulkhead-home"
)
