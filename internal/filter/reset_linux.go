package filter

import (
	"slices"

	"github.com/cilium/ebpf/asm"
	"golang.org/x/sys/unix"
)

// Offsets in a TCP header, and its flags.
const (
	tcpSeq, tcpAck, tcpFlags, tcpChecksum = 4, 8, 13, 16
	flagRST, flagACK                      = 0x04, 0x10
)

// reset turns a refused TCP segment into the reset that answers it, and sends
// that back, so that the server fails at once and not after minutes. Swapping
// two fields changes no checksum.
//
// It reads the headers anew, since the verifier doesn't know which causes have them all.
func reset() code {
	const atOld = atPort
	return slices.Concat(code{
		get(asm.R0, atCause, asm.Word).WithSymbol("reset"),
		asm.JNE.Imm(asm.R0, int32(byRule), "drop"),
		get(asm.R0, atProtocol, asm.Byte),
		asm.JNE.Imm(asm.R0, unix.IPPROTO_TCP, "drop"),
	}, transfer(asm.FnSkbLoadBytes, asm.Mov.Imm(asm.R2, 0), atEth, ethSize), swap(atEth, atEth+6, 6),
		transfer(asm.FnSkbStoreBytes, asm.Mov.Imm(asm.R2, 0), atEth, ethSize), code{
			get(asm.R0, atFamily, asm.Word),
			asm.JEq.Imm(asm.R0, 6, "reset ipv6"),
		}, swapAddresses(12, 4), code{asm.Ja.Label("reset tcp")},
		named("reset ipv6", swapAddresses(8, 16)),
		transfer(asm.FnSkbLoadBytes, asm.Mov.Reg(asm.R2, l4Offset).WithSymbol("reset tcp"), atL4, tcpSize), code{
			get(asm.R0, atL4+tcpFlags, asm.Byte),
			asm.JSet.Imm(asm.R0, flagRST, "drop"),
		}, swap(atL4, atL4+2, 2), swap(atL4+tcpSeq, atL4+tcpAck, 4),
		move(atOld+4, atL4+tcpFlags-1, asm.Half), move(atOld, atL4+tcpAck, asm.Word), code{
			asm.HostTo(asm.BE, asm.R0, asm.Word),
			asm.Add.Imm(asm.R0, 1),
			asm.HostTo(asm.BE, asm.R0, asm.Word),
			put(atL4+tcpAck, asm.R0, asm.Word),
			set(atL4+tcpFlags, flagRST|flagACK, asm.Byte),
		}, transfer(asm.FnSkbStoreBytes, asm.Mov.Reg(asm.R2, l4Offset), atL4, tcpSize),
		mendChecksum(atOld, atL4+tcpAck, asm.Word), mendChecksum(atOld+4, atL4+tcpFlags-1, asm.Half), code{
			asm.LoadMem(asm.R1, skb, skbIfindex, asm.Word),
			asm.Mov.Imm(asm.R2, 0),
			asm.FnRedirect.Call(),
			asm.JNE.Imm(asm.R0, actRedirect, "drop"),
			asm.Return(),
		})
}

// swapAddresses takes the offset of the source in the IP header, and its size.
func swapAddresses(offset int32, size int16) code {
	place := asm.Mov.Imm(asm.R2, ethSize+offset)
	return slices.Concat(transfer(asm.FnSkbLoadBytes, place, atIP, 2*int32(size)), swap(atIP, atIP+size, size),
		transfer(asm.FnSkbStoreBytes, place, atIP, 2*int32(size)), code{asm.Mov.Imm(l4Offset, ethSize+offset+2*int32(size))})
}

// transfer copies between the packet and the stack. The first instruction puts the offset in R2.
func transfer(helper asm.BuiltinFunc, offset asm.Instruction, at int16, size int32) code {
	return slices.Concat(code{offset, asm.Mov.Reg(asm.R1, skb)}, pointer(asm.R3, at), code{
		asm.Mov.Imm(asm.R4, size),
		asm.Mov.Imm(asm.R5, 0),
		helper.Call(),
		asm.JNE.Imm(asm.R0, 0, "drop"),
	})
}

func swap(a, b, size int16) (c code) {
	for i := int16(0); i < size; i += 2 {
		c = append(c, get(asm.R0, a+i, asm.Half), get(asm.R1, b+i, asm.Half), put(a+i, asm.R1, asm.Half), put(b+i, asm.R0, asm.Half))
	}
	return c
}

func mendChecksum(old, now int16, size asm.Size) code {
	return code{
		asm.Mov.Reg(asm.R1, skb),
		asm.Mov.Reg(asm.R2, l4Offset),
		asm.Add.Imm(asm.R2, tcpChecksum),
		get(asm.R3, old, size),
		get(asm.R4, now, size),
		asm.Mov.Imm(asm.R5, int32(size.Sizeof())),
		asm.FnL4CsumReplace.Call(),
	}
}
