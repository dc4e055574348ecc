//go:build unix

package clientfile

import (
	"io/fs"
	"os"
	"syscall"
)

func links(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }

func keepOwner(f *os.File, like fs.FileInfo) error {
	stat := like.Sys().(*syscall.Stat_t)
	return f.Chown(int(stat.Uid), int(stat.Gid))
}
