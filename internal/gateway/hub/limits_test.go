package hub

import (
	"strconv"
	"strings"
	"testing"
)

func TestWhatIsRememberedForRoutingIsBounded(t *testing.T) {
	var set map[string]bool
	for n := 1; n <= 4097; n++ {
		if set = remember(set, strconv.Itoa(n), true); len(set) != min(n, 4096) || !set[strconv.Itoa(n)] {
			t.Fatalf("%d of %d are kept, the newest: %t", len(set), n, set[strconv.Itoa(n)])
		}
	}
	for size, want := range map[int]int{4096: 1, 4097: 0} {
		if kept := len(remember(nil, strings.Repeat("x", size), true)); kept != want {
			t.Errorf("%d keys of %d bytes are kept", kept, size)
		}
	}
}
