package container

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/bulkhead/bulkhead/internal/engine"
	"github.com/bulkhead/bulkhead/internal/fault"
)

const (
	namePrefix = "bulkhead-"
	// youth is how long a folder may lack its lock because it is still being made.
	youth = time.Minute
)

// folder holds the stand-ins that one container mounts, and bears its name. It
// is locked while its Bulkhead lives, so an unlocked one tells of a container
// that may have been left behind.
type folder struct {
	name, path string
	lock       *flock.Flock
}

// folders has the format's version in its name.
func folders(e *engine.Engine, state string) string {
	return filepath.Join(state, "containers-v1", e.Client)
}

func newFolder(e *engine.Engine, state string) (*folder, error) {
	f := &folder{name: namePrefix + strings.ToLower(rand.Text()[:16])}
	f.path = filepath.Join(folders(e, state), f.name)
	if err := os.MkdirAll(f.path, 0o700); err != nil {
		return nil, err
	}
	f.lock = flock.New(filepath.Join(f.path, "lock"))
	return f, f.lock.Lock()
}

func (f *folder) idFile() string { return filepath.Join(f.path, "id") }

// containerID is empty if the engine has not said it.
func (f *folder) containerID() string {
	id, _ := os.ReadFile(f.idFile())
	return strings.TrimSpace(string(id))
}

// release leaves the folder for a later sweep unless the container is gone.
func (f *folder) release(gone bool) {
	_ = f.lock.Close()
	if gone {
		os.RemoveAll(f.path)
	}
}

// sweep removes what killed Bulkheads left. A container ends and is removed
// with its channel, unless the engine or its client died too.
func sweep(e *engine.Engine, state string) {
	entries, _ := os.ReadDir(folders(e, state))
	var left []*folder
	var names []string
	for _, entry := range entries {
		f := &folder{name: entry.Name(), path: filepath.Join(folders(e, state), entry.Name())}
		info, err := entry.Info()
		if err != nil || !strings.HasPrefix(f.name, namePrefix) {
			continue
		}
		// Stand-ins are made only once the lock is held.
		if inside, _ := os.ReadDir(f.path); len(inside) < 2 && time.Since(info.ModTime()) < youth {
			continue
		}
		f.lock = flock.New(filepath.Join(f.path, "lock"))
		if free, _ := f.lock.TryLock(); free {
			left, names = append(left, f), append(names, f.name)
		}
	}
	gone := len(names) > 0 && remove(e, names...)
	for _, f := range left {
		f.release(gone)
	}
}

// remove reports whether the containers are gone, or the engine is removing them.
func remove(e *engine.Engine, names ...string) bool {
	args := []string{"rm", "--force", "--volumes"}
	if e.Kind == engine.Podman {
		args = append(args, "--ignore", "--time=0")
	}
	_, err := e.Output(context.Background(), append(args, names...)...)
	if err == nil {
		return true
	}
	reason := fault.From(err).Reason
	return strings.Contains(reason, "No such container") || strings.Contains(reason, "already in progress")
}
