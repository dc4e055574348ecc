package filter

import (
	"encoding/binary"
	"net/netip"
	"os"
	"strconv"
	"time"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/rule"
)

// CodeUnfiltered is the code of a drop that is due to the kind of packet, not to its destination.
const CodeUnfiltered = "packet_not_supported"

// cause is why the program dropped a packet.
type cause uint32

const (
	byRule cause = iota + 1
	malformed
	notIP
	fragment
	options
	protocol
)

func (c cause) label() string { return "cause " + strconv.Itoa(int(c)) }

// drop is what the program reports.
type drop struct {
	addressKey
	Port               [2]byte
	Protocol, ICMPType uint8
	Cause              cause
}

const (
	dropSize = 32
	// perPause drops are read between two pauses, so that a flood costs the gateway little.
	perPause = 100
	pause    = 100 * time.Millisecond
)

func (d drop) dst() netip.AddrPort {
	addr := netip.AddrFrom16(d.Addr)
	if d.Family == 4 {
		addr = netip.AddrFrom4([4]byte(d.Addr[:]))
	}
	return netip.AddrPortFrom(addr, binary.BigEndian.Uint16(d.Port[:]))
}

// chatter is what a network stack says of its own accord: that it is there, and that a port is closed.
func (d drop) chatter() bool {
	const unreachable4, unreachable6 = 3, 1
	switch d.Protocol {
	case unix.IPPROTO_ICMP:
		return d.ICMPType == unreachable4
	case unix.IPPROTO_ICMPV6:
		return d.ICMPType == unreachable6 || d.ICMPType == routerSolicitation
	}
	return d.Cause == options && d.dst().Addr().IsLinkLocalMulticast() // MLD and IGMP
}

func (d drop) verdict(p *rule.Policy, m rule.Machine) rule.Verdict {
	target := d.dst().Addr().String()
	if d.Family == 0 {
		target = "a frame"
	}
	switch d.Cause {
	case byRule:
		v := p.Packet(d.dst(), m)
		if v.Allowed {
			return rule.Block(v.Target, rule.CodeNotAllowed, "it was sent before the change that allows it")
		}
		return v
	case fragment:
		v := rule.Block(target, CodeUnfiltered, "it is a fragment, whose port the filter can't check")
		v.Remedy = "send datagrams that fit the link's MTU"
		return v
	case options:
		return rule.Block(target, CodeUnfiltered, "it has IP options or extension headers, which could lead it elsewhere")
	case protocol:
		return rule.Block(target, CodeUnfiltered, "it is of IP protocol %d, and only TCP, UDP and echo requests pass", d.Protocol)
	case notIP:
		return rule.Block(target, CodeUnfiltered, "it is neither IP nor ARP, or has a VLAN tag")
	}
	return rule.Block(target, CodeUnfiltered, "it is cut short or malformed")
}

// reports is the way from the programs of one filter to this process.
type reports struct {
	ring, overflow *ebpf.Map
	reader         *ringbuf.Reader
	told           uint64
}

func ringSize() int { return max(os.Getpagesize(), 16<<10) }

func newReports() (r *reports, err error) {
	r = new(reports)
	r.ring, err = ebpf.NewMap(&ebpf.MapSpec{Name: "drops", Type: ebpf.RingBuf, MaxEntries: uint32(ringSize())})
	if err == nil {
		r.overflow, err = ebpf.NewMap(&ebpf.MapSpec{Name: "overflow", Type: ebpf.Array, KeySize: 4, ValueSize: 8, MaxEntries: 1})
	}
	if err == nil {
		r.reader, err = ringbuf.NewReader(r.ring)
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// next fails once the reader has been flushed and is empty.
func (r *reports) next() (d drop, err error) {
	record, err := r.reader.Read()
	if err == nil {
		_, err = binary.Decode(record.RawSample, binary.NativeEndian, &d)
	}
	return d, err
}

// missed returns how many drops found the ring full since the last call.
func (r *reports) missed() int {
	total := r.told
	_ = r.overflow.Lookup(uint32(0), &total) // an array always has its keys
	n := total - r.told
	r.told = total
	return int(n)
}

func (r *reports) close() {
	if r.reader != nil {
		r.reader.Close()
	}
	r.ring.Close()
	r.overflow.Close()
}
