package approval

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// Waiting is the Source of the questions that running processes Await.
type Waiting struct{}

// Pending also removes what killed processes left.
func (Waiting) Pending(d dirs.Dirs) ([]Item, error) {
	entries, err := os.ReadDir(folder(d.State))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var items []Item
	var newer error
	for _, e := range entries {
		dir := filepath.Join(folder(d.State), e.Name())
		data, err := os.ReadFile(filepath.Join(dir, questionFile))
		if err != nil {
			continue
		}
		// Shared, so that two readers don't take each other for the asker.
		lock := flock.New(filepath.Join(dir, lockFile))
		if dead, _ := lock.TryRLock(); dead {
			_ = lock.Close()
			_ = os.RemoveAll(dir)
			continue
		}
		var q question
		if json.Unmarshal(data, &q) == nil && q.Version == formatVersion && q.ID == e.Name() && time.Now().Before(q.Expires) {
			items = append(items, q.Item)
		} else if q.Version > formatVersion {
			newer = fault.New(fault.ExitFailed, "approval_newer", "a newer Bulkhead is waiting for an approval, which this one can't show").Fix("upgrade Bulkhead")
		}
	}
	return items, newer
}

// Decide implements Source.
func (w Waiting) Decide(d dirs.Dirs, id string, decision Decision) error {
	items, err := w.Pending(d)
	if !slices.ContainsFunc(items, func(item Item) bool { return item.ID == id }) {
		return errors.Join(ErrGone, err)
	}
	dir := filepath.Join(folder(d.State), id)
	err = os.Rename(filepath.Join(dir, questionFile), filepath.Join(dir, decision.file()))
	if errors.Is(err, fs.ErrNotExist) {
		return ErrGone
	}
	return err
}
