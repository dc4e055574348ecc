//go:build !windows

package style

import "os"

func showsColour(uintptr) bool { return os.Getenv("TERM") != "" }
