package compartment

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fsnotify/fsnotify"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/view"
)

// watchGuards stops the command if the host replaces a single file, or a fleeting
// folder, that the view hides or protects: the kernel then drops what covered it.
func (c *Compartment) watchGuards(v view.View) error {
	covered := map[string]fs.FileInfo{}
	for _, e := range v.Entries {
		if e.Guard && (!e.Dir || e.Fleeting) {
			covered[e.Host()] = e.Covers
		}
	}
	if len(covered) == 0 {
		return nil
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return cannotWatch(err)
	}
	c.cleanUps = append(c.cleanUps, func() { go watcher.Close() })
	for path := range covered {
		if err := watcher.Add(filepath.Dir(path)); err != nil {
			return cannotWatch(err)
		}
	}
	go func() {
		for open := true; open; {
			if path := replaced(covered); path != "" {
				c.Report("filesystem", fault.New(fault.ExitFailed, "guard_lost", "it was stopped because %s was replaced, which uncovered that file inside a grant", path).
					Fix("start it again; to avoid this, keep the file outside the granted folders"))
				c.Kill()
				return
			}
			open = awaitCreation(watcher, covered)
		}
	}()
	return nil
}

// awaitCreation returns false once the watcher is closed.
func awaitCreation(watcher *fsnotify.Watcher, covered map[string]fs.FileInfo) bool {
	for {
		select {
		case event, open := <-watcher.Events:
			if _, ours := covered[event.Name]; !open || ours && event.Has(fsnotify.Create) {
				// A new file can reuse the inode's number, so the event itself counts.
				covered[event.Name] = nil
				return open
			}
		case _, open := <-watcher.Errors: // events were lost
			return open
		}
	}
}

func replaced(covered map[string]fs.FileInfo) string {
	for path, was := range covered {
		if now, err := os.Lstat(path); err == nil && (was == nil || !os.SameFile(was, now)) {
			return path
		}
	}
	return ""
}

func cannotWatch(err error) error {
	return fault.NoSandbox("cannot_watch", "can't watch the files that are hidden inside the grants: %w", err).
		Fix("raise fs.inotify.max_user_instances, or grant folders without such files")
}
