// Package capture wires a native sandbox's network namespace to the gateway.
//
// The namespace has only loopback, with a local route for every address, and a
// tproxy rule that gives each TCP connection to one listener. The guest opens
// the sockets and passes them out. The gateway, which owns the namespace, does
// the rest through them, and so can change the rules after the guest has given
// up its privileges.
package capture
