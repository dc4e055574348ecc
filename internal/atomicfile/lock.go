package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrHeld is in the chain of the error for a lock that stayed another's.
var ErrHeld = errors.New("another Bulkhead process, perhaps a suspended one")

// Lock lets processes take turns at a change. It makes the lock file and its folders, tries
// at least once, and waits no longer than patience. The kernel frees a killed holder's lock.
func Lock(ctx context.Context, path string, patience time.Duration) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path)
	for start := time.Now(); ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		switch locked, err := lock.TryLock(); {
		case err != nil:
			return nil, err
		case locked:
			return func() { _ = lock.Close() }, nil
		case time.Since(start) >= patience:
			return nil, fmt.Errorf("%w, has held %s for %v", ErrHeld, path, patience)
		}
	}
	return nil, ctx.Err()
}
