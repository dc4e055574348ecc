package compartment

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/view"
)

// gitWatch looks after the names in writable git folders that no mount can
// protect, because they don't exist yet.
type gitWatch struct {
	folders []string
	mu      sync.Mutex
	// known holds the paths that were there at the start, and those that were set aside.
	known map[string]fs.FileMode
}

// watchGit stops the command if it leaves what would send the host's git elsewhere, and disarms that.
func (c *Compartment) watchGit(v view.View) error {
	if len(v.GitFolders) == 0 {
		return nil
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return cannotWatch(err)
	}
	w := &gitWatch{folders: v.GitFolders, known: map[string]fs.FileMode{}}
	w.eachNew(true, func(path string, kind fs.FileMode) { w.known[path] = kind })
	c.cleanUps = append(c.cleanUps, func() {
		go watcher.Close()
		w.disarm(c, true)
		w.mentionLeftovers(c)
	})
	for _, folder := range w.folders {
		if err := watcher.Add(folder); err != nil {
			return cannotWatch(err)
		}
	}
	go func() {
		for open := true; open; {
			select {
			case event, ok := <-watcher.Events:
				if open = ok; !event.Has(fsnotify.Create) {
					continue
				}
			case _, open = <-watcher.Errors: // events were lost
			}
			if open && w.disarm(c, false) {
				select {
				case <-c.started:
					c.Kill()
				case <-c.done:
				}
				return
			}
		}
	}()
	return nil
}

// eachNew visits what is new at the top of each folder and, if deep, among its reflogs, to which git appends.
func (w *gitWatch) eachNew(deep bool, visit func(path string, kind fs.FileMode)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, folder := range w.folders {
		// The folder is the server's to lock, which would keep its work from being undone.
		if info, err := os.Lstat(folder); err == nil && info.IsDir() && info.Mode()&0o700 != 0o700 {
			_ = os.Chmod(folder, info.Mode()|0o700)
		}
		_ = filepath.WalkDir(folder, func(path string, d fs.DirEntry, err error) error {
			if err != nil || path == folder {
				return nil //nolint:nilerr // what git has removed meanwhile needs no look
			}
			top := filepath.Dir(path) == folder
			if kind, known := w.known[path]; (!known || kind != d.Type()) && (top || d.Type() == fs.ModeSymlink) {
				visit(path, d.Type())
			}
			if top && d.IsDir() && (!deep || d.Name() != "logs") {
				return fs.SkipDir
			}
			return nil
		})
	}
}

// disarm reports whether it found anything. Git makes neither a commondir in
// a git folder that exists, nor a symlink, through which it would write.
func (w *gitWatch) disarm(c *Compartment, deep bool) (found bool) {
	w.eachNew(deep, func(path string, kind fs.FileMode) {
		if kind != fs.ModeSymlink && !strings.EqualFold(filepath.Base(path), "commondir") {
			return
		}
		found = true
		aside := filepath.Join(filepath.Dir(path), "set-aside-by-bulkhead-"+strings.ToLower(rand.Text()[:8]))
		remedy := "it is now " + aside + "; if you did not make it, don't trust this server, and look through the repository before you run git there"
		if err := os.Rename(path, aside); os.IsNotExist(err) {
			return
		} else if err != nil {
			remedy = "remove it before you run git there: " + err.Error()
		}
		w.known[aside] = kind
		c.Report("filesystem", fault.New(fault.ExitFailed, "git_redirected", "%s appeared, which would send your own git elsewhere, so the server may not run on", path).Fix("%s", remedy))
	})
	return found
}

// mentionLeftovers names what either side may have made, and the host's git would act on.
func (w *gitWatch) mentionLeftovers(c *Compartment) {
	w.eachNew(false, func(path string, _ fs.FileMode) {
		if slices.Contains([]string{"rebase-merge", "rebase-apply", "sequencer", "modules", "remotes"}, filepath.Base(path)) {
			c.notify(path + " appeared while it ran, and can hold commands for your own git: unless you made it, read it before you go on there")
		}
	})
}
