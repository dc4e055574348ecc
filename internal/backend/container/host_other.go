//go:build !linux

package container

import (
	"io/fs"

	"github.com/bulkhead/bulkhead/internal/channel"
)

// Here containers run in a virtual machine, whose kernel can't be seen from outside.

type outside struct{}

func observe(string) *outside { return nil }

func (*outside) applied() channel.Applied { return channel.Applied{} }

func (*outside) close() bool { return false }

func (*outside) mounted(mount) bool { return false }

func hostBootID() string { return "" }

func identify(fs.FileInfo) channel.FileID { return channel.FileID{} }

func ownerOf(fs.FileInfo) (uid, gid int) { return ordinaryID, ordinaryID }

func misleadsOldRunsc() bool { return false }
