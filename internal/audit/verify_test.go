package audit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func verify(t testing.TB, dir string, kept ...string) Report {
	t.Helper()
	report, err := Verify(dir, kept...)
	must(t, err)
	return report
}

func wantIntact(t testing.TB, dir string, records int64, notes int) {
	t.Helper()
	if r := verify(t, dir); len(r.Problems) > 0 || r.Records != records || len(r.Notes) != notes {
		t.Fatalf("got %+v, want %d records, %d notes and no problem", r, records, notes)
	}
}

func wantProblem(t testing.TB, dir, want string) {
	t.Helper()
	if r := verify(t, dir); len(r.Problems) == 0 || !strings.Contains(r.Problems[0].String(), want) {
		t.Fatalf("problems %v, want first %q", r.Problems, want)
	}
}

func rewrite(t testing.TB, path string, edit func(lines []string) []string) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	lines := slices.Collect(strings.Lines(string(data)))
	must(t, os.WriteFile(path+".new", []byte(strings.Join(edit(lines), "")), 0o600))
	must(t, os.Rename(path+".new", path))
}

func TestTamperingIsPlaced(t *testing.T) {
	change := func(i int, to string) func([]string) []string {
		return func(l []string) []string { l[i] = strings.Replace(l[i], `"s"`, to, 1); return l }
	}
	for name, c := range map[string]struct {
		edit func([]string) []string
		want string
	}{
		"first edited":   {change(0, `"x"`), ".jsonl:1: record 1 was changed"},
		"edited":         {change(2, `"x"`), ".jsonl:3: record 3 was changed"},
		"last edited":    {change(4, `"x"`), ".jsonl:5: record 5 was changed"},
		"last longer":    {change(4, `"longer"`), ".jsonl:5: record 5 was changed"},
		"last garbled":   {change(4, `"`), ".jsonl:5: this line is not a record"},
		"huge line":      {change(1, strings.Repeat("x", 3*maxLine)), ".jsonl:2: this line is not a record"},
		"first removed":  {func(l []string) []string { return l[1:] }, ".jsonl:1: record 1 is missing"},
		"removed":        {func(l []string) []string { return slices.Delete(l, 1, 3) }, ".jsonl:2: records 2 to 3 are missing"},
		"last removed":   {func(l []string) []string { return l[:4] }, ".jsonl:5: record 5 is missing"},
		"emptied":        {func([]string) []string { return nil }, ".jsonl:1: records 1 to 5 are missing"},
		"cut as if torn": {func(l []string) []string { return append(l[:2], l[2][:30]) }, "5 are missing"},
		"swapped":        {func(l []string) []string { l[1], l[2] = l[2], l[1]; return l }, ".jsonl:2: record 2 is missing"},
		"inserted":       {func(l []string) []string { return slices.Insert(l, 3, l[0]) }, ".jsonl:4: record 1 follows record 3"},
		"repeated":       {func(l []string) []string { return append(l, l[4]) }, ".jsonl:6: record 5 follows record 5"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			l := open(t, dir)
			fill(t, l, 5)
			wantIntact(t, dir, 5, 0)
			must(t, l.closeSegment()) // Windows can't replace an open file
			rewrite(t, segmentPath(dir, 1), c.edit)
			wantProblem(t, dir, c.want)
			fill(t, l, 2)
			wantProblem(t, dir, c.want)
		})
	}
}

func TestKillAtEveryByteOfARecord(t *testing.T) {
	dir := t.TempDir()
	headPath, path := filepath.Join(dir, headName), segmentPath(dir, 1)
	l := open(t, dir)
	fill(t, l, 2)
	before := l.head
	fill(t, l, 1)
	data, err := os.ReadFile(path)
	must(t, err)
	// A kill leaves the old head. A power cut may leave the new one.
	for _, h := range []head{before, l.head} {
		for size := int(before.Size) + 1; size <= len(data); size++ {
			raw := h.raw()
			must(t, os.WriteFile(headPath, raw[:], 0o600))
			must(t, os.WriteFile(path, data[:size], 0o600))
			torn := 0
			if size < len(data)-1 {
				torn = 1
			}
			wantIntact(t, dir, int64(3-torn), torn)
			fill(t, l, 1)
			wantIntact(t, dir, 4, torn)
			if third := entries(t, NewReader(dir))[2]; torn == 1 && third.Target != string(data[before.Size:size]) {
				t.Fatalf("the fragment was not kept: %+v", third)
			}
		}
	}
}

func rotated(t testing.TB) (string, *Log, []int64) {
	dir := t.TempDir()
	l := open(t, dir)
	l.segmentSize, l.keptSegments = 1000, 3
	fill(t, l, 100)
	all, err := segments(dir)
	must(t, err)
	return dir, l, all
}

func TestRetention(t *testing.T) {
	dir, _, all := rotated(t)
	if len(all) != 3 {
		t.Fatalf("files %v, want 3", all)
	}
	wantIntact(t, dir, 101-all[0], 0)
}

func TestADeletedFileShows(t *testing.T) {
	for i := range 3 {
		dir, l, all := rotated(t)
		must(t, l.closeSegment())
		must(t, os.Remove(segmentPath(dir, all[i])))
		wantProblem(t, dir, "missing")
		fill(t, l, 1)
		wantProblem(t, dir, "missing")
	}
}

func TestALostHeadShows(t *testing.T) {
	dir, l, all := rotated(t)
	must(t, l.Close())
	must(t, os.Remove(filepath.Join(dir, headName)))
	wantProblem(t, dir, "the head file is missing")
	fill(t, open(t, dir), 1)
	wantIntact(t, dir, 103-all[0], 1)
}

func TestAKeptHashShowsARewrite(t *testing.T) {
	dir, forged := t.TempDir(), t.TempDir()
	l := open(t, dir)
	fill(t, l, 3)
	kept := verify(t, dir).Heads[0].Hash
	fill(t, l, 3)
	if r := verify(t, dir, kept); len(r.Problems) > 0 {
		t.Errorf("the true log: %v", r.Problems)
	}
	fill(t, open(t, forged), 6)
	if r := verify(t, forged, kept); len(r.Problems) != 1 {
		t.Errorf("the rewritten log: %v", r.Problems)
	}
}

func TestReaderFollowsRotation(t *testing.T) {
	dir, l, _ := rotated(t)
	r := NewReader(dir)
	entries(t, r)
	for seq := int64(100); seq < 160; seq += 4 {
		fill(t, l, 4)
		if got := entries(t, r); len(got) != 4 || got[0].Seq != seq+1 {
			t.Fatalf("after record %d: %+v", seq, got)
		}
	}
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, headName), []byte(`{"v":2}`), 0o600))
	if err := open(t, dir).Record(Record{Event: Connect}); err == nil || !strings.Contains(err.Error(), "newer Bulkhead") {
		t.Errorf("got %v", err)
	}
}
