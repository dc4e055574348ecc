package audit

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/fault"
)

func TestAShortWriteDamagesNothing(t *testing.T) {
	dir := t.TempDir()
	l := open(t, dir)
	fill(t, l, 3)
	var old syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(l.head.Size) + 20, Max: old.Max}))
	err := l.Record(Record{Server: "s", Event: ToolCall})
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old))
	if !errors.Is(err, syscall.EFBIG) || fault.From(err).Code != "audit_failed" {
		t.Fatalf("got %v", err)
	}
	wantIntact(t, dir, 3, 0)
	fill(t, l, 1)
	wantIntact(t, dir, 4, 0)
}

func TestAFolderMovedAwayStartsANewChain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "audit")
	l := open(t, dir)
	fill(t, l, 3)
	must(t, os.Rename(dir, dir+".old"))
	time.Sleep(recheck)
	fill(t, l, 2)
	wantIntact(t, dir+".old", 3, 0)
	wantIntact(t, dir, 2, 0)
}

func TestAHeadThatIsCutShortUnderAWriterIsRebuilt(t *testing.T) {
	for _, size := range []int64{0, 10} {
		dir := t.TempDir()
		l := open(t, dir)
		fill(t, l, 3)
		must(t, os.Truncate(filepath.Join(dir, headName), size))
		fill(t, l, 3)
		if report, err := Verify(dir); err != nil || len(report.Problems) > 0 || len(report.Notes) != 1 || report.Records != 7 {
			t.Errorf("cut to %d bytes: %+v, %v", size, report, err)
		}
	}
}
