package worker

import (
	"strings"
	"testing"
)

func TestAFailuresWordsAreCut(t *testing.T) {
	for size, cut := range map[int]bool{2<<10 - len("…"): false, 1 << 20: true} {
		if words := fail(Limit, "%s", strings.Repeat("x", size)).Error(); len(words) > 2<<10 || strings.HasSuffix(words, "…") != cut {
			t.Errorf("%d bytes of %d are kept, ending in %q", len(words), size, words[len(words)-5:])
		}
	}
}
