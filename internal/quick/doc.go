// Package quick makes the few system calls of a relayed message without telling
// Go's scheduler. The first ordinary call after a pause wakes the runtime's
// monitor thread, which costs more than all the rest of a small message.
//
// A thread in such a call holds up a garbage collection, so nothing here waits
// for another process.
package quick
