package filter

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"net/netip"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/rule"
)

// A table is two tries. The first leads from an address to a set of ports, and
// the second holds the members of each set.
type (
	addressKey struct {
		Bits, Family uint32
		Addr         [16]byte
	}
	addressValue struct{ Set, Neighbour uint32 }
	portKey      struct {
		Bits, Set uint32
		Port      [4]byte
	}
)

// The lengths of whole keys, after their Bits.
const addressBits, portBits = 32 + 128, 32 + 16

// load makes a program with a table of its own, which never changes: an edit
// replaces the program, so no packet meets half of it.
func load(rows []rule.Row, r *reports) (*ebpf.Program, error) {
	addresses, ports, sets := map[addressKey]addressValue{}, map[portKey]uint32{}, map[string]uint32{}
	for _, row := range rows {
		name := fmt.Sprint(row.Open)
		if sets[name] == 0 {
			sets[name] = uint32(len(sets) + 1)
			for _, open := range row.Open {
				addPorts(ports, sets[name], open)
			}
		}
		value := addressValue{Set: sets[name]}
		if row.Neighbour {
			value.Neighbour = 1
		}
		addresses[keyOf(row.Prefix)] = value
	}
	addressTrie, err := trie("addresses", addresses)
	if err != nil {
		return nil, err
	}
	defer addressTrie.Close()
	portTrie, err := trie("ports", ports)
	if err != nil {
		return nil, err
	}
	defer portTrie.Close()
	return ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "bulkhead", Type: ebpf.SchedCLS, License: "Apache-2.0",
		Instructions: assemble(addressTrie.FD(), portTrie.FD(), r.ring.FD(), r.overflow.FD()),
	})
}

func keyOf(p netip.Prefix) addressKey {
	key := addressKey{Bits: 32 + uint32(p.Bits()), Family: 6}
	if p.Addr().Is4() {
		key.Family = 4
	}
	copy(key.Addr[:], p.Addr().AsSlice())
	return key
}

// addPorts splits a range into aligned blocks, each of which is a prefix.
func addPorts(ports map[portKey]uint32, set uint32, open rule.Ports) {
	for from, end := uint(open.From), uint(open.To)+1; from < end; {
		free := min(bits.TrailingZeros(from), bits.Len(end-from)-1)
		key := portKey{Bits: uint32(portBits - free), Set: set}
		binary.BigEndian.PutUint16(key.Port[:], uint16(from))
		ports[key] = 1
		from += 1 << free
	}
}

func trie[K comparable, V any](name string, entries map[K]V) (*ebpf.Map, error) {
	m, err := ebpf.NewMap(&ebpf.MapSpec{
		Name: name, Type: ebpf.LPMTrie, Flags: unix.BPF_F_NO_PREALLOC, MaxEntries: uint32(len(entries) + 1),
		KeySize: uint32(binary.Size(new(K))), ValueSize: uint32(binary.Size(new(V))),
	})
	if err != nil {
		return nil, err
	}
	for key, value := range entries {
		if err := m.Put(&key, &value); err != nil {
			m.Close()
			return nil, err
		}
	}
	return m, nil
}
