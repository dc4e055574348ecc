package channel

import (
	"net/netip"
	"strconv"
)

const (
	// Greeting is the first thing that a guest writes to its standard output. It holds the protocol's version.
	Greeting = "bulkhead-guest 1\n"
	// GuestThreads is how many threads such a guest has. A limit that counts them is raised by as many.
	GuestThreads = 12
	// MaxHostPorts bounds the listeners that lead to the host's loopback.
	MaxHostPorts = 2048
)

// Inside returns the loopback address that stands for one of the gateway's
// synthetic ones, since a guest without privileges can listen on no other.
func Inside(synthetic netip.Addr) netip.Addr {
	a := synthetic.As4()
	return netip.AddrFrom4([4]byte{127, 198, a[2], a[3]})
}

// Outside is the reverse of Inside. It leaves any other address as it is.
func Outside(addr netip.Addr) netip.Addr {
	if !addr.Is4() || Inside(addr) != addr {
		return addr
	}
	a := addr.As4()
	return netip.AddrFrom4([4]byte{198, 18, a[2], a[3]})
}

// Applied is the limits that a cgroup really has. Zero is none.
type Applied struct {
	Memory, Pids int64
	CPU          float64
}

// HoldsMemory reports whether the cgroup keeps memory to so many bytes, or fewer.
func (a Applied) HoldsMemory(most int64) bool { return a.Memory > 0 && a.Memory <= most }

// HoldsCPU is HoldsMemory for cores, which a quota rounds.
func (a Applied) HoldsCPU(most float64) bool { return a.CPU > 0 && a.CPU <= most*1.001 }

// Facts is what a guest finds before it starts the command.
type Facts struct {
	// BootID tells whether the guest has the gateway's kernel.
	BootID  string
	Applied Applied
	// Mounts is the text of /proc/self/mountinfo.
	Mounts string
	// Files has one item for each entry of the Spec.
	Files []FileID
}

// FileID tells one file from another. It is zero for one that can't be found.
type FileID struct {
	Device, Inode uint64
}

const factsFields, fileFields = 5, 2

// Frame encodes the facts.
func (f Facts) Frame() Frame {
	frame := New(Ready, f.BootID, strconv.FormatInt(f.Applied.Memory, 10), strconv.FormatInt(f.Applied.Pids, 10),
		strconv.FormatFloat(f.Applied.CPU, 'g', -1, 64), f.Mounts)
	for _, id := range f.Files {
		frame.Fields = append(frame.Fields, strconv.FormatUint(id.Device, 10), strconv.FormatUint(id.Inode, 10))
	}
	return frame
}

// ParseFacts is the reverse of Facts.Frame, for a Spec with so many entries. What is not a number is zero.
func ParseFacts(frame Frame, entries int) (Facts, error) {
	v := frame.Fields
	if frame.Kind != Ready || len(v) != factsFields+entries*fileFields {
		return Facts{}, errMalformed
	}
	f := Facts{BootID: v[0], Mounts: v[4], Files: make([]FileID, entries)}
	f.Applied.Memory, _ = strconv.ParseInt(v[1], 10, 64)
	f.Applied.Pids, _ = strconv.ParseInt(v[2], 10, 64)
	f.Applied.CPU, _ = strconv.ParseFloat(v[3], 64)
	for i := range f.Files {
		id, fields := &f.Files[i], v[factsFields+i*fileFields:]
		id.Device, _ = strconv.ParseUint(fields[0], 10, 64)
		id.Inode, _ = strconv.ParseUint(fields[1], 10, 64)
	}
	return f, nil
}

// Launch is what the gateway decides once it has the facts.
type Launch struct {
	// Threads sets RLIMIT_NPROC, for a kernel that counts only this sandbox's. Zero is no limit.
	Threads int
	// WatchMemory and WatchThreads are limits that no kernel holds, so that the guest must. Zero is none.
	WatchMemory, WatchThreads int
	// WatchCPU is such a limit too, in cores.
	WatchCPU float64
	// OneOutput sends the command's errors down its output's pipe, which keeps the two in order.
	OneOutput bool
	// RootGroup is set if the command's group is the host's group 0.
	RootGroup bool
	// OwnNetwork is set if the sandbox has a link, so that the guest must leave its connections alone.
	OwnNetwork bool
}

// Frame encodes the launch.
func (l Launch) Frame() Frame {
	return New(Start, strconv.Itoa(l.Threads), strconv.Itoa(l.WatchMemory), strconv.Itoa(l.WatchThreads), flag(l.OneOutput), flag(l.RootGroup), flag(l.OwnNetwork),
		strconv.FormatFloat(l.WatchCPU, 'g', -1, 64))
}

// ParseLaunch is the reverse of Launch.Frame.
func ParseLaunch(f Frame) (Launch, error) {
	l := Launch{Threads: f.Int(0), WatchMemory: f.Int(1), WatchThreads: f.Int(2), OneOutput: f.Field(3) != "", RootGroup: f.Field(4) != "", OwnNetwork: f.Field(5) != ""}
	var err error
	if l.WatchCPU, err = strconv.ParseFloat(f.Field(6), 64); err != nil || f.Kind != Start || min(l.Threads, l.WatchMemory, l.WatchThreads) < 0 {
		return l, errMalformed
	}
	return l, nil
}
