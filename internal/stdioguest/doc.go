// Package stdioguest is PID 1 of a sandbox that something else has built: a
// container engine, runsc or a cluster. Its channel to the gateway is its own
// standard input and output, which any of those can carry. It starts the
// command, reaps, relays the command's streams and connections, and ends when
// the channel closes.
//
// A program that imports it becomes the guest when it is PID 1 and its only argument is Arg.
package stdioguest

// Arg is the guest's only argument.
const Arg = "bulkhead-stdio-guest"
