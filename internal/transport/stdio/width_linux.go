package stdio

import "golang.org/x/sys/unix"

const widePipe = 1 << 20

// widen leaves what is no pipe, or is over the quota, as it was.
func widen(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, widePipe) }
