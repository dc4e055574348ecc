package config

import (
	"os"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestWatchWaitsForAWriterThatStalls(t *testing.T) {
	for rest, denies := range map[string]int{denying[len(allowing):]: 1, "": 0} {
		c := newCaller(t)
		w := newWatcher(mustLoad(t, c, denying))
		f, err := os.Create(c.Dirs.ConfigFile())
		testbed.Must(t, err)
		_, err = f.WriteString(allowing)
		testbed.Must(t, err)
		refused(t, oneUpdate(t, w).Err, "still open for writing")
		_, err = f.WriteString(rest)
		testbed.Must(t, err)
		testbed.Must(t, f.Close())
		equal(t, len(mustServer(t, oneUpdate(t, w).Config, "a").Network.Deny), denies)
	}
}
