//go:build unix

package audit

import (
	"errors"
	"os"
	"syscall"

	"github.com/bulkhead/bulkhead/internal/quick"
)

func tryLock(f *os.File) (bool, error) {
	err := quick.Flock(f, syscall.LOCK_EX)
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
		return false, nil
	}
	return err == nil, err
}

func unlock(f *os.File) { _ = quick.Flock(f, syscall.LOCK_UN) }
