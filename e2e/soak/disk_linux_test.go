package soak

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// onSmallDisk returns a user whose Bulkhead folder is a file system of its own, or nil in the outer run.
func onSmallDisk(t *testing.T) *testbed.User {
	testbed.Binary(t)
	testbed.Unruly(t)
	n := testbed.Isolate(t)
	if n == nil {
		return nil
	}
	u := n.User(t)
	testbed.Must(t, unix.Mount("tmpfs", u.Bulkhead, "tmpfs", 0, "size=1m,mode=700"))
	t.Cleanup(func() { testbed.Must(t, unix.Unmount(u.Bulkhead, unix.MNT_DETACH)) })
	u.Config(fmt.Sprintf("servers:\n  s: {command: %q, args: [legacy], env: {TALLY: %q}, filesystem: {write: [%q]}}\n",
		testbed.Unruly(t), filepath.Join(u.Dir, "tally"), u.Dir))
	return u
}

func fill(t *testing.T, u *testbed.User) (free func()) {
	ballast := filepath.Join(u.Bulkhead, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 2<<20), 0o600); !errors.Is(err, unix.ENOSPC) {
		t.Fatalf("the disk didn't fill: %v", err)
	}
	return func() { testbed.Must(t, os.Remove(ballast)) }
}

// wantAllRecorded also shows that no stored file was damaged.
func wantAllRecorded(t *testing.T, u *testbed.User) {
	t.Helper()
	u.Run("call", "echo", `{"text":"again"}`, "s").Want(t, 0, "again")
	u.Run("audit", "verify").Want(t, 0, "intact")
	tally, err := os.ReadFile(filepath.Join(u.Dir, "tally"))
	testbed.Must(t, err)
	if ran, recorded := strings.Count(string(tally), "\n"), len(u.Audit(audit.ToolCall)); ran != recorded {
		t.Errorf("%d calls ran, and %d are on record", ran, recorded)
	}
}

func TestADiskThatFillsStopsCallsUntilItHasRoom(t *testing.T) {
	u := onSmallDisk(t)
	if u == nil {
		return
	}
	talk := testbed.NewTalk(t, u.Command("run", "s"))
	talk.Open()
	call := func() string {
		talk.Send(testbed.Order("1", "echo", map[string]any{"text": "ran"}))
		return talk.Expect(`"id":1,`)
	}
	if answer := call(); !strings.Contains(answer, `"ran"`) {
		t.Fatal(answer)
	}
	free, refusal := fill(t, u), ""
	for range 50 { // the log's last page has room for a few
		refusal = call()
	}
	if !strings.Contains(refusal, "can't write the audit log") || !strings.Contains(refusal, "no space left") {
		t.Errorf("on a full disk: %s", refusal)
	}
	config, _ := os.ReadFile(filepath.Join(u.Bulkhead, "bulkhead.yaml"))
	for _, args := range [][]string{{"call", "echo", `{"text":"ran"}`, "s"}, {"grant", "s", "--yes", "--allow", "example.test"}} {
		if r := u.Run(args...); r.Status == 0 || !strings.Contains(r.Stderr, "no space left") {
			t.Errorf("%s on a full disk: %+v", args[0], r)
		}
	}
	if now, _ := os.ReadFile(filepath.Join(u.Bulkhead, "bulkhead.yaml")); string(now) != string(config) {
		t.Errorf("the config became %q", now)
	}
	free()
	if answer := call(); !strings.Contains(answer, `"ran"`) {
		t.Errorf("with room again: %s", answer)
	}
	talk.End()
	wantAllRecorded(t, u)
}

func TestNothingStartsWhereNothingCanBeRecorded(t *testing.T) {
	u := onSmallDisk(t)
	if u == nil {
		return
	}
	refused := func(cause string) {
		t.Helper()
		marker := filepath.Join(u.Dir, "marker")
		for _, args := range [][]string{{"call", "echo", `{"text":"ran"}`, "s"}, {"exec", "--write", u.Dir, "--", "touch", marker}} {
			if r := u.Run(args...); r.Status == 0 || !strings.Contains(r.Stderr, cause) || strings.Contains(r.Stderr, "goroutine") {
				t.Errorf("%s with %q: %+v", args[0], cause, r)
			}
		}
		if _, err := os.Stat(marker); err == nil {
			t.Error("the command ran")
		}
	}
	free := fill(t, u) // before there is any state
	refused("no space left")
	free()
	wantAllRecorded(t, u)

	testbed.Must(t, unix.Mount("", u.Bulkhead, "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	refused("read-only file system")
	testbed.Must(t, unix.Mount("", u.Bulkhead, "", unix.MS_REMOUNT, ""))
	wantAllRecorded(t, u)
}
