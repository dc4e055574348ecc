package status

import (
	"fmt"
	"strings"
	"testing"
)

func TestLogIsBoundedAndFollowedAcrossRotation(t *testing.T) {
	state, padding := t.TempDir(), strings.Repeat("x", 10000)
	log, follower := NewLog(state, "s"), NewLogReader(state, "s")
	const written = 5 * maxLog / 10000
	next := 0
	for i := range written {
		if _, err := fmt.Fprintln(log, i, padding); err != nil {
			t.Fatal(err)
		}
		if i%30 != 0 && i != written-1 {
			continue
		}
		lines, err := follower.Read()
		if err != nil {
			t.Fatal(err)
		}
		for _, line := range lines {
			if line.Text != fmt.Sprint(next, " ", padding) {
				t.Fatalf("got line %.5s, want %d", line.Text, next)
			}
			next++
		}
	}
	kept, err := NewLogReader(state, "s").Read()
	if err != nil || next != written || len(kept) < written/5 || len(kept) > written/2 {
		t.Fatalf("followed %d and kept %d of %d: %v", next, len(kept), written, err)
	}
}
