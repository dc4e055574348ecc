package stdioguest

import (
	"errors"
	"testing"

	"github.com/bulkhead/bulkhead/internal/channel"
)

func TestASecondLaunchChangesNoLimit(t *testing.T) {
	first := channel.Launch{Threads: 30, WatchMemory: 64 << 20, RootGroup: true}
	g := &guest{child: 2, launch: first}
	if err := g.obey(channel.Launch{}.Frame()); !errors.Is(err, errStarted) || g.launch != first {
		t.Errorf("it gave %v, and the limits are %+v", err, g.launch)
	}
}
