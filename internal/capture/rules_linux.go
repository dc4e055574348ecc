package capture

import (
	"encoding/binary"
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/backend"
)

const (
	tcpFlagsOffset = 13
	tcpSYN, tcpACK = 0x02, 0x10
	manglePriority = -150
)

func big16(n uint16) []byte { return binary.BigEndian.AppendUint16(nil, n) }

func big32(n int32) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }

// ruleset is one transaction that replaces the rules. Only a connection's
// first packet is redirected: the rest find its socket by themselves.
func ruleset(ports []backend.HostPorts) ([]message, error) {
	accept := []expr.Any{&expr.Verdict{Kind: expr.VerdictAccept}}
	redirect := []expr.Any{
		&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1},
		&expr.Cmp{Register: 1, Data: []byte{unix.IPPROTO_TCP}},
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: tcpFlagsOffset, Len: 1},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 1, Mask: []byte{tcpSYN | tcpACK}, Xor: []byte{0}},
		&expr.Cmp{Register: 1, Data: []byte{tcpSYN}},
		&expr.Immediate{Register: 1, Data: big16(listenerPort)},
		&expr.TProxy{RegPort: 1},
	}
	var rules [][]expr.Any
	for _, p := range ports {
		rules = append(rules, slices.Concat(boundFor(p.Addrs), []expr.Any{
			&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: 2, Len: 2},
			&expr.Range{Register: 1, FromData: big16(p.From), ToData: big16(p.To)},
		}, redirect, accept))
	}
	rules = append(rules,
		slices.Concat(boundFor(netip.MustParsePrefix("127.0.0.0/8")), accept),
		slices.Concat(boundFor(netip.PrefixFrom(netip.IPv6Loopback(), 128)), accept),
		slices.Concat(redirect, accept))

	name := []byte("bulkhead\x00")
	batch := []byte{unix.AF_UNSPEC, unix.NFNETLINK_V0, 0, unix.NFNL_SUBSYS_NFTABLES}
	change := func(kind, flags uint16, attributes ...[]byte) message {
		return request(unix.NFNL_SUBSYS_NFTABLES<<8|kind, flags, []byte{unix.NFPROTO_INET, unix.NFNETLINK_V0, 0, 0}, slices.Concat(attributes...))
	}
	chain := slices.Concat(attribute(unix.NFTA_RULE_TABLE, name), attribute(unix.NFTA_RULE_CHAIN, name))
	messages := []message{
		request(unix.NFNL_MSG_BATCH_BEGIN, 0, batch),
		change(unix.NFT_MSG_NEWTABLE, unix.NLM_F_CREATE, attribute(unix.NFTA_TABLE_NAME, name)),
		change(unix.NFT_MSG_NEWCHAIN, unix.NLM_F_CREATE, attribute(unix.NFTA_CHAIN_TABLE, name), attribute(unix.NFTA_CHAIN_NAME, name),
			attribute(unix.NFTA_CHAIN_TYPE, []byte("filter\x00")),
			attribute(unix.NFTA_CHAIN_HOOK|unix.NLA_F_NESTED,
				attribute(unix.NFTA_HOOK_HOOKNUM, big32(unix.NF_INET_PRE_ROUTING)), attribute(unix.NFTA_HOOK_PRIORITY, big32(manglePriority)))),
		change(unix.NFT_MSG_DELRULE, 0, chain),
	}
	for _, rule := range rules {
		var list []byte
		for _, e := range rule {
			data, err := expr.Marshal(unix.NFPROTO_INET, e)
			if err != nil {
				return nil, err
			}
			list = append(list, attribute(unix.NFTA_LIST_ELEM|unix.NLA_F_NESTED, data)...)
		}
		messages = append(messages, change(unix.NFT_MSG_NEWRULE, unix.NLM_F_CREATE|unix.NLM_F_APPEND,
			chain, attribute(unix.NFTA_RULE_EXPRESSIONS|unix.NLA_F_NESTED, list)))
	}
	return append(messages, request(unix.NFNL_MSG_BATCH_END, 0, batch)), nil
}

// boundFor matches packets whose destination is in prefix.
func boundFor(prefix netip.Prefix) []expr.Any {
	family, offset := byte(unix.NFPROTO_IPV6), uint32(24)
	if prefix.Addr().Is4() {
		family, offset = unix.NFPROTO_IPV4, 16
	}
	address := prefix.Masked().Addr().AsSlice()
	size := uint32(len(address))
	return []expr.Any{
		&expr.Meta{Key: expr.MetaKeyNFPROTO, Register: 1},
		&expr.Cmp{Register: 1, Data: []byte{family}},
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: offset, Len: size},
		&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: size, Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen()), Xor: make([]byte, size)},
		&expr.Cmp{Register: 1, Data: address},
	}
}
