package seccomp

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// This architecture has only the calls that all have.
var archDenied, archForks, archModeSecond, archModeThird []uint32
