package seccomp

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// The calls that only this architecture has.
var (
	archDenied     = []uint32{unix.SYS_IOPL, unix.SYS_IOPERM, unix.SYS_MODIFY_LDT, unix.SYS_USELIB}
	archForks      = []uint32{unix.SYS_FORK, unix.SYS_VFORK}
	archModeSecond = []uint32{unix.SYS_CHMOD, unix.SYS_CREAT, unix.SYS_MKNOD}
	archModeThird  = []uint32{unix.SYS_OPEN}
)
