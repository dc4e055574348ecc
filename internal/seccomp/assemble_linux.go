package seccomp

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Filter is a classic BPF program over struct seccomp_data.
type Filter []unix.SockFilter

// Program is the filter as the seccomp call takes it.
func (f Filter) Program() *unix.SockFprog {
	return &unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
}

const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

func load(offset uint32) Filter {
	return Filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// arg loads the low half of an argument, on a little-endian machine. The kernel
// ignores the high half of every argument that is tested here.
func arg(i uint32) Filter { return load(argsOffset + 8*i) }

func mask(bits uint32) Filter {
	return Filter{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: bits}}
}

func verdict(action uint32) Filter { return Filter{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

func allow() Filter { return verdict(unix.SECCOMP_RET_ALLOW) }

func fail(errno unix.Errno) Filter { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// branch runs then, which must end in a verdict, if the test of the loaded value holds.
func branch(test uint16, k uint32, then ...Filter) Filter {
	body := slices.Concat(then...)
	return append(Filter{{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jf: uint8(len(body))}}, body...)
}

func ifEqual(k uint32, then ...Filter) Filter { return branch(unix.BPF_JEQ, k, then...) }

func ifAnyBit(k uint32, then ...Filter) Filter { return branch(unix.BPF_JSET, k, then...) }

func ifAbove(k uint32, then ...Filter) Filter { return branch(unix.BPF_JGT, k, then...) }

// ifOneOf gives one verdict to up to 255 values.
func ifOneOf(values []uint32, then Filter) Filter {
	var f Filter
	for i, k := range values {
		f = append(f, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: k, Jt: uint8(len(values) - 1 - i)})
	}
	if f == nil {
		return nil
	}
	f[len(f)-1].Jf = uint8(len(then))
	return append(f, then...)
}

// program allows whatever call the rules give no verdict on.
func program(rules ...Filter) Filter {
	return slices.Concat(load(numberOffset), slices.Concat(rules...), allow())
}
