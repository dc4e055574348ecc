package stdioguest

import (
	"errors"
	"runtime"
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

func TestSpareThreadsAreEnded(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if err := growThreads(channel.GuestThreads + 3); err != nil {
		t.Fatal(err)
	}
	if threads, err := settleThreads(); err != nil || threads != channel.GuestThreads {
		t.Errorf("it has %d threads, %v", threads, err)
	}
}
