package audit

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Log {
	t.Helper()
	l, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func fill(t testing.TB, l *Log, n int) {
	t.Helper()
	for i := range n {
		must(t, l.Record(Record{Server: "s", Event: ToolCall, Tool: fmt.Sprint("tool", i+1)}))
	}
}

func entries(t testing.TB, r *Reader) (all []Entry) {
	t.Helper()
	must(t, r.Read(func(line Line) error {
		if !line.Valid {
			t.Fatalf("%s:%d is not a record: %s", line.File, line.Number, line.Raw)
		}
		all = append(all, line.Entry)
		return nil
	}))
	return all
}

func TestWritersShareOneChain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "audit")
	var wg sync.WaitGroup
	for range 8 {
		l := open(t, dir)
		l.segmentSize, l.keptSegments = 20<<10, 100
		wg.Go(func() {
			for range 100 {
				if err := l.Record(Record{Server: "s", Event: Connect}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	all := entries(t, NewReader(dir))
	if len(all) != 800 {
		t.Fatalf("%d records, want 800", len(all))
	}
	for i, e := range all {
		if e.Seq != int64(i+1) {
			t.Fatalf("record %d has seq %d", i+1, e.Seq)
		}
	}
	for _, path := range []string{dir, filepath.Join(dir, headName), segmentPath(dir, 1)} {
		info, err := os.Stat(path)
		must(t, err)
		if runtime.GOOS != "windows" && info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestFieldsAreBounded(t *testing.T) {
	dir := t.TempDir()
	s := strings.Repeat("\x00", 1<<20)
	must(t, open(t, dir).Record(Record{Server: s, Event: ToolCall, Tool: s, Call: s, Target: s, Code: s, Reason: s, Remedy: s, Tenant: s, Secret: s}))
	if got := entries(t, NewReader(dir))[0].Reason; got != s[:maxText]+"…" {
		t.Errorf("the reason has %d bytes", len(got))
	}
}
