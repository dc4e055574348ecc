package filter

import (
	"encoding/binary"
	"slices"

	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// What a tc program returns.
const (
	actPass     = 0
	actDrop     = 2
	actRedirect = 7
)

// Offsets in struct __sk_buff.
const (
	skbLen         = 0
	skbVLANPresent = 20
	skbIfindex     = 40
)

// Sizes of headers.
const (
	ethSize, arpSize = 14, 28
	ip4Size, ip6Size = 20, 40
	tcpSize, udpSize = 20, 8 // ICMP's is as long as UDP's
)

// The stack holds copies of the headers, the drop that may be reported, whose
// start is the key of the address, and the key of the port.
const (
	atEth  = -16
	atIP   = atEth - ip6Size
	atL4   = atIP - 24
	atDrop = atL4 - dropSize
	atPort = atDrop - 16

	atFamily   = atDrop + 4
	atAddr     = atDrop + 8
	atDstPort  = atDrop + 24
	atProtocol = atDrop + 26
	atICMPType = atDrop + 27
	atCause    = atDrop + 28
)

// These registers last across calls.
const (
	skb         = asm.R6
	l4Offset    = asm.R7
	l4Size      = asm.R8
	isDiscovery = asm.R9
)

// ICMP types.
const (
	echo4, echo6             = 8, 128
	routerSolicitation       = 133
	solicitation, advertised = 135, 136
)

type code = asm.Instructions

// assemble takes the descriptors of the maps. Every path but those that reach "pass" drops.
func assemble(addresses, ports, drops, overflow int) code {
	return slices.Concat(
		link(), ipv4(), ipv6(), transport(), lookUp(addresses, ports),
		exit("pass", actPass),
		causes(), report(drops, overflow), reset(),
		exit("drop", actDrop),
	)
}

func link() code {
	return slices.Concat(code{
		asm.Mov.Reg(skb, asm.R1),
		asm.Mov.Imm(isDiscovery, 0),
		put(atDrop, isDiscovery, asm.DWord), put(atDrop+8, isDiscovery, asm.DWord),
		put(atDrop+16, isDiscovery, asm.DWord), put(atDrop+24, isDiscovery, asm.DWord),
		// The kernel has moved an outer tag from the frame to here.
		asm.LoadMem(asm.R0, skb, skbVLANPresent, asm.Word),
		asm.JNE.Imm(asm.R0, 0, notIP.label()),
	}, read(asm.Mov.Imm(asm.R2, 0), atEth, ethSize), code{
		get(asm.R0, atEth+12, asm.Half),
		asm.JEq.Imm(asm.R0, wire16(unix.ETH_P_IP), "ipv4"),
		asm.JEq.Imm(asm.R0, wire16(unix.ETH_P_IPV6), "ipv6"),
		asm.JNE.Imm(asm.R0, wire16(unix.ETH_P_ARP), notIP.label()),
		asm.LoadMem(asm.R0, skb, skbLen, asm.Word),
		asm.JLT.Imm(asm.R0, ethSize+arpSize, malformed.label()),
		asm.Ja.Label("pass"),
	})
}

func ipv4() code {
	return slices.Concat(read(asm.Mov.Imm(asm.R2, ethSize).WithSymbol("ipv4"), atIP, ip4Size),
		move(atAddr, atIP+16, asm.Word), move(atProtocol, atIP+9, asm.Byte), code{
			set(atFamily, 4, asm.Word),
			get(asm.R0, atIP, asm.Byte), // the version, and the header's length in words
			asm.JLT.Imm(asm.R0, 0x45, malformed.label()),
			asm.JGT.Imm(asm.R0, 0x4f, malformed.label()),
			asm.JNE.Imm(asm.R0, 0x45, options.label()),
			get(asm.R0, atIP+6, asm.Half),
			asm.JSet.Imm(asm.R0, wire16(0x3fff), fragment.label()),
			get(l4Size, atIP+2, asm.Half),
			asm.HostTo(asm.BE, l4Size, asm.Half),
			asm.Sub.Imm(l4Size, ip4Size),
			asm.Mov.Imm(l4Offset, ethSize+ip4Size),
			get(asm.R0, atProtocol, asm.Byte),
			asm.JNE.Imm(asm.R0, unix.IPPROTO_ICMP, "transport"),
		}, header(udpSize), move(atICMPType, atL4, asm.Byte), code{
			asm.JEq.Imm(asm.R0, echo4, "look up"),
			asm.Ja.Label(protocol.label()),
		})
}

func ipv6() code {
	return slices.Concat(read(asm.Mov.Imm(asm.R2, ethSize).WithSymbol("ipv6"), atIP, ip6Size),
		move(atAddr, atIP+24, asm.DWord), move(atAddr+8, atIP+32, asm.DWord), move(atProtocol, atIP+6, asm.Byte), code{
			set(atFamily, 6, asm.Word),
			get(asm.R0, atIP, asm.Byte),
			asm.RSh.Imm(asm.R0, 4),
			asm.JNE.Imm(asm.R0, 6, malformed.label()),
			get(l4Size, atIP+4, asm.Half),
			asm.HostTo(asm.BE, l4Size, asm.Half),
			asm.Mov.Imm(l4Offset, ethSize+ip6Size),
			get(asm.R0, atProtocol, asm.Byte),
			asm.JEq.Imm(asm.R0, unix.IPPROTO_FRAGMENT, fragment.label()),
			asm.JEq.Imm(asm.R0, unix.IPPROTO_HOPOPTS, options.label()),
			asm.JEq.Imm(asm.R0, unix.IPPROTO_ROUTING, options.label()),
			asm.JEq.Imm(asm.R0, unix.IPPROTO_DSTOPTS, options.label()),
			asm.JNE.Imm(asm.R0, unix.IPPROTO_ICMPV6, "transport"),
		}, header(udpSize), move(atICMPType, atL4, asm.Byte), code{
			asm.JEq.Imm(asm.R0, echo6, "look up"),
			asm.JLT.Imm(asm.R0, solicitation, protocol.label()),
			asm.JGT.Imm(asm.R0, advertised, protocol.label()),
			get(asm.R0, atIP+7, asm.Byte), // real discovery has the full hop limit
			asm.JNE.Imm(asm.R0, 255, malformed.label()),
			asm.Mov.Imm(isDiscovery, 1),
			asm.Ja.Label("look up"),
		})
}

// transport admits TCP and UDP alone: any other protocol could be a tunnel, or have ports that no rule sees.
func transport() code {
	return slices.Concat(code{
		get(asm.R0, atProtocol, asm.Byte).WithSymbol("transport"),
		asm.JEq.Imm(asm.R0, unix.IPPROTO_TCP, "tcp"),
		asm.JNE.Imm(asm.R0, unix.IPPROTO_UDP, protocol.label()),
	}, header(udpSize), code{asm.Ja.Label("port")},
		named("tcp", header(tcpSize)),
		named("port", move(atDstPort, atL4+2, asm.Half)))
}

func lookUp(addresses, ports int) code {
	return slices.Concat(code{set(atDrop, addressBits, asm.Word).WithSymbol("look up")}, find(addresses, atDrop), code{
		asm.JEq.Imm(asm.R0, 0, byRule.label()),
		asm.JEq.Imm(isDiscovery, 0, "look up port"),
		asm.LoadMem(asm.R0, asm.R0, 4, asm.Word),
		asm.JEq.Imm(asm.R0, 0, protocol.label()),
		asm.Ja.Label("pass"),
		asm.LoadMem(asm.R0, asm.R0, 0, asm.Word).WithSymbol("look up port"),
		put(atPort+4, asm.R0, asm.Word),
		set(atPort, portBits, asm.Word),
		set(atPort+8, 0, asm.Word),
	}, move(atPort+8, atDstPort, asm.Half), find(ports, atPort), code{
		asm.JEq.Imm(asm.R0, 0, byRule.label()),
	})
}

func causes() (c code) {
	for why := byRule; why <= protocol; why++ {
		c = append(c, set(atCause, int64(why), asm.Word).WithSymbol(why.label()), asm.Ja.Label("report"))
	}
	return c
}

// report counts the drop if the ring is full.
func report(drops, overflow int) code {
	return slices.Concat(code{asm.LoadMapPtr(asm.R1, drops).WithSymbol("report")}, pointer(asm.R2, atDrop), code{
		asm.Mov.Imm(asm.R3, dropSize),
		asm.Mov.Imm(asm.R4, 0),
		asm.FnRingbufOutput.Call(),
		asm.JEq.Imm(asm.R0, 0, "reset"),
		set(atPort, 0, asm.Word),
	}, find(overflow, atPort), code{
		asm.JEq.Imm(asm.R0, 0, "reset"),
		asm.Mov.Imm(asm.R1, 1),
		asm.StoreXAdd(asm.R0, asm.R1, asm.DWord),
	})
}

// header reads the transport's header, which must lie within the length that IP states, and that within the frame.
func header(size int32) code {
	return slices.Concat(code{
		asm.JSLT.Imm(l4Size, size, malformed.label()),
		asm.LoadMem(asm.R0, skb, skbLen, asm.Word),
		asm.Sub.Reg(asm.R0, l4Offset),
		asm.JSGT.Reg(l4Size, asm.R0, malformed.label()),
	}, read(asm.Mov.Reg(asm.R2, l4Offset), atL4, size))
}

// read copies from the packet to the stack. The first instruction puts the offset in R2.
func read(offset asm.Instruction, at int16, size int32) code {
	return slices.Concat(code{offset, asm.Mov.Reg(asm.R1, skb)}, pointer(asm.R3, at), code{
		asm.Mov.Imm(asm.R4, size),
		asm.FnSkbLoadBytes.Call(),
		asm.JNE.Imm(asm.R0, 0, malformed.label()),
	})
}

func find(table int, key int16) code {
	return slices.Concat(code{asm.LoadMapPtr(asm.R1, table)}, pointer(asm.R2, key), code{asm.FnMapLookupElem.Call()})
}

func exit(label string, action int32) code {
	return code{asm.Mov.Imm(asm.R0, action).WithSymbol(label), asm.Return()}
}

func named(label string, c code) code {
	c[0] = c[0].WithSymbol(label)
	return c
}

func pointer(r asm.Register, at int16) code {
	return code{asm.Mov.Reg(r, asm.RFP), asm.Add.Imm(r, int32(at))}
}

func get(r asm.Register, at int16, size asm.Size) asm.Instruction {
	return asm.LoadMem(r, asm.RFP, at, size)
}

func put(at int16, r asm.Register, size asm.Size) asm.Instruction {
	return asm.StoreMem(asm.RFP, at, r, size)
}

func set(at int16, value int64, size asm.Size) asm.Instruction {
	return asm.StoreImm(asm.RFP, at, value, size)
}

// move leaves the value in R0.
func move(to, from int16, size asm.Size) code {
	return code{get(asm.R0, from, size), put(to, asm.R0, size)}
}

// wire16 is what a load of a 16-bit field that holds n gives.
func wire16(n uint16) int32 {
	return int32(binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, n)))
}
