package clientfile

import (
	"io/fs"
	"os"
)

func links(fs.FileInfo) int { return 1 }

// keepOwner leaves the new file with the access list that its folder gives.
func keepOwner(*os.File, fs.FileInfo) error { return nil }
