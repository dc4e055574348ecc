package config

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
)

const (
	// pollEvery is how often Watch looks. Looking by path sees renames, changed
	// symlinks and network drives alike, and needs no inotify instance.
	pollEvery = 200 * time.Millisecond
	// A file must be the same for so many looks in a row before it counts.
	settleLooks = 2
	// One that is broken or lost servers may be part-written, so it waits longer.
	doubtLooks = 8
)

// Update is the outcome of an edit: a new config, or why there is none.
type Update struct {
	Config *Config
	Err    error
}

// Watch follows the file that c was read from, from c's content on. The channel
// closes when ctx ends. After an Update with an error, the last config stands.
// A file that is missing or blank is an error, never an empty policy.
func Watch(ctx context.Context, c *Config) <-chan Update {
	updates := make(chan Update)
	go func() {
		defer close(updates)
		w := newWatcher(c)
		tick := time.NewTicker(pollEvery)
		defer tick.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick.C:
			}
			if u, ok := w.look(); ok {
				select {
				case updates <- u:
				case <-ctx.Done():
				}
			}
		}
	}()
	return updates
}

// snapshot is a file's content, or why it can't be read.
type snapshot struct {
	data []byte
	err  error
}

func (s snapshot) same(other snapshot) bool {
	return bytes.Equal(s.data, other.data) && (s.err == nil) == (other.err == nil)
}

type watcher struct {
	good           *Config
	stamp          string
	reported, seen snapshot
	info           fs.FileInfo // of seen
	looks          int         // in a row that found seen
	stalled        bool        // a writer had the file open when seen was due
}

func newWatcher(c *Config) *watcher {
	s := snapshot{data: c.data}
	if c.missing {
		s.err = fs.ErrNotExist
	}
	return &watcher{good: c, stamp: c.stamp, reported: s, seen: s}
}

// look reads the file once, and says whether there is something to report.
func (w *watcher) look() (Update, bool) {
	if stamp := w.good.tierStamp(); stamp != w.stamp {
		// The same file now compiles differently. A broken edit is reported again after this.
		w.stamp, w.reported, w.looks = stamp, newWatcher(w.good).reported, 0
		return Update{Config: w.good}, true
	}
	// Asked before the read, since a writer may finish between the two.
	writing := (w.stalled || !w.seen.same(w.reported)) && beingWritten(w.good.File)
	if w.stalled && !writing {
		w.stalled, w.looks = false, 0
	}
	if now := w.read(); !now.same(w.seen) {
		w.seen, w.looks = now, 0
	}
	if w.looks++; w.seen.same(w.reported) || w.looks != settleLooks && w.looks != doubtLooks {
		return Update{}, false
	}
	if writing {
		return w.stall()
	}
	u := w.load()
	if w.looks < doubtLooks && (u.Err != nil || w.cutShort(u.Config)) {
		return Update{}, false
	}
	if w.reported = w.seen; u.Err == nil {
		w.good, w.stamp = u.Config, u.Config.stamp
	}
	return u, true
}

// stall waits for a writer that has paused, as the part that it has written may lack a deny rule.
func (w *watcher) stall() (Update, bool) {
	if w.stalled = true; w.looks < doubtLooks {
		return Update{}, false
	}
	err := fault.New(fault.ExitUsage, "bad_config", "%s is still open for writing", w.good.File).
		Fix("the edit takes effect when the program that is writing it closes it")
	w.reported = snapshot{data: w.seen.data, err: err}
	return Update{Err: err}, true
}

func (w *watcher) read() snapshot {
	last := w.info
	info, err := os.Stat(w.good.File)
	w.info = info
	// A recent time says little: it may not change between two quick writes.
	if err == nil && last != nil && w.seen.err == nil && os.SameFile(info, last) && info.Size() == last.Size() &&
		info.ModTime().Equal(last.ModTime()) && time.Since(info.ModTime()) > 3*time.Second && w.looks%25 != 0 {
		return w.seen
	}
	if err == nil && !info.Mode().IsRegular() {
		return w.seen // a pipe can be read only once
	}
	data, err := readFile(w.good.File)
	return snapshot{data, err}
}

func (w *watcher) load() Update {
	if w.seen.err != nil {
		return Update{Err: w.seen.err}
	}
	c, err := compile(w.good.caller, w.good.File, w.seen.data)
	if err == nil && c.doc.root.kind == null && len(w.good.servers) > 0 {
		return Update{Err: fault.New(fault.ExitUsage, "bad_config", "%s is blank", c.File).Fix("restore it, or write `servers: {}` to stop every server")}
	}
	return Update{c, err}
}

// cutShort reports whether next may be the first part of a longer file: YAML
// that stops early is often valid, and may lack a deny rule.
func (w *watcher) cutShort(next *Config) bool {
	if next.doc.json {
		return false
	}
	source := next.doc.source
	ended := len(source) > 0 && (source[len(source)-1] == '\n' || source[len(source)-1] == '\r')
	return !ended || len(next.data) < len(w.good.data) || len(next.servers) < len(w.good.servers)
}
