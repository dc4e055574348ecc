package install

import (
	"os"
	"sync"

	"github.com/gofrs/flock"
)

// inUse holds, by folder, a shared lock on each tree that this process has
// started from. An update then leaves a running server its files.
var inUse sync.Map

func treeLock(folder string) *flock.Flock { return flock.New(folder, flock.SetFlag(os.O_RDONLY)) }

// use keeps a tree until this process ends, and reports whether it is still there.
func use(folder string) bool {
	if _, held := inUse.Load(folder); !held {
		lock := treeLock(folder)
		locked, err := lock.TryRLock()
		if err == nil && !locked {
			return false // it is being removed
		}
		if _, raced := inUse.LoadOrStore(folder, lock); raced {
			lock.Close()
		}
	}
	_, err := os.Stat(folder)
	return err == nil
}

// letGo undoes use for a tree from which nothing runs.
func letGo(folder string) {
	if lock, held := inUse.LoadAndDelete(folder); held {
		lock.(*flock.Flock).Close()
	}
}

// removeUnused leaves a tree that some process uses.
func removeUnused(folder string) {
	lock := treeLock(folder)
	defer lock.Close()
	if locked, err := lock.TryLock(); locked || err != nil {
		removeTree(folder)
	}
}
