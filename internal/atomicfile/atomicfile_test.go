package atomicfile_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestChangesUnderALockTakeTurns(t *testing.T) {
	file := filepath.Join(t.TempDir(), "new", "count")
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			unlock, err := atomicfile.Lock(t.Context(), file+".lock", time.Minute)
			if err == nil {
				defer unlock()
				data, _ := os.ReadFile(file)
				err = atomicfile.Write(file, append(data, 'x'))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if data, _ := os.ReadFile(file); len(data) != 8 {
		t.Errorf("%d of 8 changes were kept", len(data))
	}
}

func TestTheWaitForALockEnds(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	unlock, err := atomicfile.Lock(t.Context(), path, 0)
	testbed.Must(t, err)
	defer unlock()
	if _, err := atomicfile.Lock(t.Context(), path, time.Millisecond); !errors.Is(err, atomicfile.ErrHeld) {
		t.Errorf("past its patience: %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := atomicfile.Lock(ended, path, time.Minute); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
}
