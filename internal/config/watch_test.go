package config

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const (
	allowing = "servers:\n  a:\n    command: x\n    network:\n      mode: all\n"
	denying  = allowing + "      deny: [bad.example]\n"
)

// updatesIn returns what a watcher reports in so many looks.
func updatesIn(w *watcher, looks int) (all []Update) {
	for range looks {
		if u, ok := w.look(); ok {
			all = append(all, u)
		}
	}
	return all
}

func oneUpdate(t *testing.T, w *watcher) Update {
	t.Helper()
	all := updatesIn(w, 3*doubtLooks)
	if len(all) != 1 {
		t.Fatalf("updates: %v", all)
	}
	return all[0]
}

func TestWatchIgnoresASaveInProgress(t *testing.T) {
	c := newCaller(t)
	w, file := newWatcher(mustLoad(t, c, denying)), c.Dirs.ConfigFile()
	testbed.Must(t, os.Remove(file))
	equal(t, len(updatesIn(w, doubtLooks-1)), 0)
	for n := range len(denying) + 1 {
		testbed.WriteFile(t, file, denying[:n])
		equal(t, len(updatesIn(w, doubtLooks-1)), 0)
	}
	equal(t, len(updatesIn(w, 3*doubtLooks)), 0)

	testbed.WriteFile(t, file, allowing)
	equal(t, len(mustServer(t, oneUpdate(t, w).Config, "a").Network.Deny), 0)
}

func TestWatchReportsABrokenFileOnce(t *testing.T) {
	c := newCaller(t)
	w, file := newWatcher(mustLoad(t, c, denying)), c.Dirs.ConfigFile()
	for source, want := range map[string]string{"": "is blank", "servers: [": "bad YAML", denying + "    limit: {}\n": "did you mean"} {
		testbed.WriteFile(t, file, source)
		refused(t, oneUpdate(t, w).Err, want)
	}
	testbed.Must(t, os.Remove(file))
	refused(t, oneUpdate(t, w).Err, "can't be read")
	testbed.WriteFile(t, file, denying)
	mustServer(t, oneUpdate(t, w).Config, "a")
}

func TestWatchFollowsSymlinks(t *testing.T) {
	c := newCaller(t)
	first, link := testbed.WriteFile(t, filepath.Join(c.Dir, "first.yaml"), allowing), filepath.Join(c.Dir, "link.yaml")
	testbed.Must(t, os.Symlink(first, link))
	cfg, err := Load(c, link)
	testbed.Must(t, err)
	w := newWatcher(cfg)
	testbed.Must(t, atomicfile.Write(first, []byte(denying)))
	equal(t, len(mustServer(t, oneUpdate(t, w).Config, "a").Network.Deny), 1)
	testbed.Must(t, os.Remove(link))
	testbed.Must(t, os.Symlink(testbed.WriteFile(t, filepath.Join(c.Dir, "second.yaml"), allowing), link))
	equal(t, len(mustServer(t, oneUpdate(t, w).Config, "a").Network.Deny), 0)
}

func TestWatchSeesAFileMadeBeforeItStarted(t *testing.T) {
	c := newCaller(t)
	cfg, err := Load(c, "")
	testbed.Must(t, err)
	testbed.WriteFile(t, cfg.File, denying)
	ctx, cancel := context.WithCancel(t.Context())
	updates := Watch(ctx, cfg)
	mustServer(t, (<-updates).Config, "a")
	cancel()
	if u, open := <-updates; open {
		t.Errorf("after the end: %v", u)
	}
}
