//go:build !linux

package secret

import (
	"context"
	"runtime"
)

func inSession() bool { return runtime.GOOS == "darwin" || runtime.GOOS == "windows" }

func findKeyring(context.Context) error {
	if !inSession() {
		return errNoKeyring
	}
	return nil
}
