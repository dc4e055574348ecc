package approval

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/fault"
)

const (
	formatVersion = 1
	pollInterval  = 100 * time.Millisecond
)

// ErrExpired is the outcome of a question that nobody answered in time.
var ErrExpired = fault.New(fault.ExitFailed, "approval_expired", "nobody approved it in time")

// question is the file of a waiting item. It has a folder of its own, beside a
// lock that shows that the asker lives. A person decides by renaming it, and
// the asker withdraws it by removing it, so only one of them can succeed.
type question struct {
	Version int `json:"version"`
	Item
}

const questionFile, lockFile = "question.json", "lock"

func folder(state string) string { return filepath.Join(state, "approvals") }

func (d Decision) file() string {
	if d.Approved {
		return "approved-by-" + string(d.By)
	}
	return "refused-by-" + string(d.By)
}

// Await files the item, and waits until a person decides, item.Expires comes,
// or the context ends. It sets the item's ID and Since.
func Await(ctx context.Context, state string, item Item) (Decision, error) {
	item.ID, item.Since = ID(rand.Text()), time.Now().UTC()
	ctx, cancel := context.WithDeadlineCause(ctx, item.Expires, ErrExpired)
	defer cancel()
	data, err := json.Marshal(question{formatVersion, item})
	if err != nil {
		return Decision{}, err
	}
	dir := filepath.Join(folder(state), item.ID)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Decision{}, err
	}
	defer os.RemoveAll(dir)
	lock := flock.New(filepath.Join(dir, lockFile))
	if err := lock.Lock(); err != nil {
		return Decision{}, err
	}
	defer lock.Close()
	path := filepath.Join(dir, questionFile)
	if err := atomicfile.Write(path, data); err != nil {
		return Decision{}, err
	}
	for tick := time.Tick(pollInterval); ; {
		select {
		case <-tick:
			if _, err := os.Lstat(path); err != nil {
				return answer(dir, data)
			}
		case <-ctx.Done():
			// A person who was told that their answer counts has beaten the time-out.
			if err := os.Remove(path); errors.Is(err, fs.ErrNotExist) && errors.Is(context.Cause(ctx), ErrExpired) {
				return answer(dir, data)
			}
			return Decision{}, context.Cause(ctx)
		}
	}
}

// answer finds the new name of a question, which must still be the one that was asked.
func answer(dir string, asked []byte) (Decision, error) {
	for _, d := range []Decision{{false, Terminal}, {false, Dashboard}, {true, Terminal}, {true, Dashboard}} {
		if data, err := os.ReadFile(filepath.Join(dir, d.file())); err == nil && bytes.Equal(data, asked) {
			return d, nil
		}
	}
	return Decision{}, fault.New(fault.ExitFailed, "approval_lost", "the request for approval was removed or altered in %s", dir).Fix("try again")
}
