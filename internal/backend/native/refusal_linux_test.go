package native

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/cgroup"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/guest"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

func TestAppArmorIsBlamedOnlyWhereItRestricts(t *testing.T) {
	for _, setting := range []string{"1", "0", ""} {
		sysctl := func(name string) string {
			return map[string]string{"kernel.apparmor_restrict_unprivileged_userns": setting}[name]
		}
		for _, err := range []error{noNamespaces(unix.EACCES, sysctl), stepFailed(guest.StepNetwork, guestError{"listen", unix.EPERM}, sysctl)} {
			if f := fault.From(err); (f.Code == CodeAppArmor) != (setting == "1") || f.Exit != fault.ExitNoSandbox {
				t.Errorf("with the setting %q: %s, %v", setting, f.Code, err)
			}
		}
		if err := stepFailed(guest.StepMount, guestError{"mount /x", unix.EACCES}, sysctl); fault.From(err).Code == CodeAppArmor {
			t.Errorf("a closed folder was blamed on AppArmor: %v", err)
		}
	}
}

func TestAppArmorProfileNamesTheBinaryAlone(t *testing.T) {
	if command := AppArmorCommand(`/opt/a b/*"'@{x}`); !strings.Contains(command, `"/opt/a b/\x2a\x22'\''\x40\x7bx\x7d"`) {
		t.Error(command)
	}
}

func TestWhatHoldsEachLimit(t *testing.T) {
	none := cgroup.Support{Lacks: errors.New("no cgroup")}
	noCPU := cgroup.Support{Kind: "cg", Memory: true, Pids: true, Lacks: errors.New("no cpu")}
	for _, c := range []struct {
		limits  manifest.Limits
		support cgroup.Support
		rlimit  bool
		want    means
		refuses string
	}{
		{manifest.Limits{}, none, true, means{byWatchdog, uncapped, byRlimit}, ""},
		{manifest.Limits{}, none, false, means{byWatchdog, uncapped, byWatchdog}, ""},
		{manifest.Limits{Pids: 9}, none, true, means{byWatchdog, uncapped, byRlimit}, ""},
		{manifest.Limits{Pids: 9}, none, false, means{byWatchdog, uncapped, byWatchdog}, "limits.pids"},
		{manifest.Limits{Memory: manifest.DefaultMemory}, none, true, means{byWatchdog, uncapped, byRlimit}, "limits.memory"},
		{manifest.Limits{Memory: 9, CPU: 1}, noCPU, true, means{"cg", byWatchdog, "cg"}, "limits.cpu here: no cpu"},
		{manifest.Limits{Memory: 9, CPU: 1, BestEffort: true}, none, false, means{byWatchdog, byWatchdog, byWatchdog}, ""},
	} {
		got, err := chooseMeans(c.limits, c.support, c.rlimit)
		if got != c.want || (err != nil) != (c.refuses != "") || err != nil && !strings.Contains(err.Error(), c.refuses) {
			t.Errorf("%+v: got %+v, %v", c.limits, got, err)
		}
	}
}
