// Package podguest is what Bulkhead does inside a server's pod, apart from being its guest.
//
// All that a container's first process prints goes to the node's logs, so the
// channel can't be its standard streams. It is those of kubectl exec, in a
// container of Bulkhead's own that the server can neither see nor signal:
//
//	container  first process            through kubectl exec
//	prepare    Prepare or Unplug        Prove
//	server     the guest ◀── socket ──┐
//	channel    Hold                   └ Relay
//
// A program that imports it takes a role when its arguments are Arg and that role.
package podguest

// Arg is the first argument of every role. It holds the protocol's version.
const Arg = "bulkhead-pod-1"

// The roles.
const (
	// Prepare installs the guest, and succeeds only once Prove has.
	Prepare = "prepare"
	// Unplug installs the guest, and takes the pod's network down.
	Unplug = "unplug"
	// Prove finds a target cut off, then reachable, then cut off again. Its argument is the target, or empty.
	Prove = "prove"
	// Hold keeps a container up for one Relay.
	Hold = "hold"
	// Relay joins its standard streams to the guest's socket.
	Relay = "relay"
	// Package executes a package that is baked into the image. Its arguments are Baked.Args.
	Package = "package"
	// Nothing succeeds.
	Nothing = "nothing"
)

const (
	// ImagePath is where Bulkhead's own image has the program.
	ImagePath = "/usr/local/bin/bulkhead"
	// Folder is the volume that carries it to the server's container.
	Folder = "/.bulkhead"
	// GuestPath is where that container has it.
	GuestPath = Folder + "/guest"
)

// The words of Prove, each on a line with the target after it. A proof is Cut, Reached
// and Cut, each of which the gateway answers with an empty line. The rest are failures.
const (
	Reached     = "reached"
	Cut         = "cut"
	Unreachable = "unreachable"
	StillOpen   = "open"
	TargetLeft  = "left"
	// SeveralLinks has their names in the target's place.
	SeveralLinks = "links"
)

// Baked names a package in /opt/mcp, as a launcher's line does.
type Baked struct {
	// Runner is node or bun for a package of npm's, and empty for Python's.
	Runner string
	// Version is compared with the image's if it is exact.
	Name, Version string
	// Command is the executable. If Guess is set, the package's only one will do.
	Command string
	Guess   bool
}

// Args is the command line that runs the package with these arguments.
func (b Baked) Args(args []string) []string {
	return append([]string{GuestPath, Arg, Package, b.Runner, b.Name, b.Version, b.Command, word(b.Guess, "guess", "exact")}, args...)
}

func word(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}
