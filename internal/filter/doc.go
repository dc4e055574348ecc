// Package filter enforces network.mode: direct with an eBPF program on the
// host's end of a container's veth.
//
// The program knows no address: it looks each packet up in the table that
// package rule makes. It is attached as a tc filter, which belongs to the device
// rather than to this process, so it holds until the container is gone.
package filter

import (
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Warning is said at each start.
const Warning = "network.mode: direct gives it a network stack of its own, so the gateway is not its only way out: " +
	"it can reach every outside address, and only what the filter drops is recorded"

// Config is what a filter is made from. All of it is required.
type Config struct {
	// Policy returns the rules in force.
	Policy func() *rule.Policy
	// Dirs locates the record of Bulkhead's own listeners.
	Dirs dirs.Dirs
	// Dropped learns of drops, at a bounded rate, and Overflow of how many more there were.
	Dropped  func(rule.Verdict)
	Overflow func(packets int)
	// Failed is told if the filter can't follow a change of the machine. The container must then be ended.
	Failed func(error)
}
