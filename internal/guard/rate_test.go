package guard

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestACallIsRefusedExactlyIfASpanIsFull(t *testing.T) {
	server, each := manifest.Rate{Calls: 5, Per: 10 * time.Second}, manifest.Rate{Calls: 2, Per: 4 * time.Second}
	testbed.Property(t, func(t *rapid.T) {
		var r rates
		now, admitted := time.Unix(0, 0), map[string][]time.Time{}
		room := func(key string, rate manifest.Rate) bool {
			times := admitted[key]
			return len(times) < rate.Calls || now.Sub(times[len(times)-rate.Calls]) >= rate.Per
		}
		for range 40 {
			now = now.Add(time.Duration(rapid.IntRange(0, 3).Draw(t, "pause")) * time.Second)
			tool := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "tool")
			want := room("", server) && room(tool, each)
			if f := r.take(map[limit]manifest.Rate{{}: server, {"*", tool}: each}, now); (f == nil) != want {
				t.Fatalf("%v after %v", f, admitted)
			}
			if want {
				admitted[""], admitted[tool] = append(admitted[""], now), append(admitted[tool], now)
			}
		}
	})
}
