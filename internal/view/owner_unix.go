//go:build unix

package view

import (
	"os"
	"syscall"
)

// inheritOwner gives what root has made in another user's folder to that user.
func inheritOwner(root *os.Root, name string) {
	if info, err := root.Stat("."); err == nil && os.Geteuid() == 0 {
		if stat, ok := info.Sys().(*syscall.Stat_t); ok {
			_ = root.Lchown(name, int(stat.Uid), int(stat.Gid))
		}
	}
}
