//go:build full

package filter

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

var be = binary.BigEndian

func needFilter(t *testing.T) {
	t.Helper()
	if err := Check(); err != nil {
		testbed.Missing(t, "%v", err)
	}
}

type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func policyOf(t fataler, allow, deny []string) *rule.Policy {
	t.Helper()
	p, err := rule.Compile(&manifest.Manifest{Network: manifest.Network{Mode: manifest.Direct, Allow: allow, Deny: deny}})
	must(t, err)
	return p
}

// bench is a program that is attached to nothing: its packets are data, and go nowhere.
type bench struct {
	t       fataler
	program *ebpf.Program
	reports *reports
}

func newBench(t fataler, p *rule.Policy, m rule.Machine) *bench {
	t.Helper()
	r, err := newReports()
	must(t, err)
	program, err := load(p.Table(m), r)
	must(t, err)
	return &bench{t, program, r}
}

func (b *bench) close() {
	b.program.Close()
	b.reports.close()
}

// run returns the action, the frame as the program left it, and the report unless it passed.
func (b *bench) run(frame []byte) (action uint32, out []byte, d drop) {
	b.t.Helper()
	options := ebpf.RunOptions{Data: frame, DataOut: make([]byte, len(frame)+256)}
	action, err := b.program.Run(&options)
	must(b.t, err)
	if action != actPass {
		d, err = b.reports.next()
		must(b.t, err)
	}
	return action, options.DataOut, d
}

func ethernet(kind uint16, payload []byte) []byte {
	return slices.Concat([]byte{2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2}, be.AppendUint16(nil, kind), payload)
}

func ip(dst netip.Addr, protocol byte, payload []byte) []byte {
	if dst.Is4() {
		header := []byte{0: 0x45, 8: 64, 9: protocol, 12: 192, 13: 0, 14: 2, 15: 9}
		be.PutUint16(header[2:], uint16(ip4Size+len(payload)))
		return ethernet(unix.ETH_P_IP, slices.Concat(header, dst.AsSlice(), payload))
	}
	header := []byte{0: 0x60, 6: protocol, 7: 255, 8: 0x20, 9: 0x01, 10: 0x0d, 11: 0xb8, 23: 9}
	be.PutUint16(header[4:], uint16(len(payload)))
	return ethernet(unix.ETH_P_IPV6, slices.Concat(header, dst.AsSlice(), payload))
}

func udp(dst netip.AddrPort) []byte {
	header := []byte{0: 0x80, 5: udpSize, 7: 0}
	be.PutUint16(header[2:], dst.Port())
	return ip(dst.Addr(), unix.IPPROTO_UDP, header)
}

func tcp(dst netip.AddrPort, flags byte) []byte {
	header := []byte{0: 0x80, 4: 1, 5: 2, 6: 0xff, 7: 0xff, 11: 77, 12: 5 << 4, 13: flags, 19: 0}
	be.PutUint16(header[2:], dst.Port())
	return ip(dst.Addr(), unix.IPPROTO_TCP, header)
}

func icmp(dst netip.Addr, kind byte) []byte {
	if dst.Is4() {
		return ip(dst, unix.IPPROTO_ICMP, []byte{0: kind, 7: 0})
	}
	return ip(dst, unix.IPPROTO_ICMPV6, []byte{0: kind, 23: 0})
}

func ping(dst netip.Addr) []byte {
	if dst.Is4() {
		return icmp(dst, echo4)
	}
	return icmp(dst, echo6)
}

func with(frame []byte, offset int, bytes ...byte) []byte {
	frame = slices.Clone(frame)
	copy(frame[offset:], bytes)
	return frame
}
