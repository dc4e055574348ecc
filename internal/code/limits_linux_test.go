package code

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func started(t *testing.T) *Server {
	d := dirs.Under(t.TempDir(), "")
	log, err := audit.Open(d.Audit())
	testbed.Must(t, err)
	m := &manifest.Manifest{Name: "code", Isolation: manifest.Native, Subprocess: true, Network: manifest.Network{Mode: manifest.None}}
	s, err := NewShared().Start(t.Context(), compartment.Host{Dirs: d, Audit: log, Notify: func(string) {}}, m)
	testbed.Must(t, err)
	t.Cleanup(func() {
		s.Close()
		log.Close()
	})
	return s
}

func TestArgumentsAreTakenAtEachLimitAndRefusedPastIt(t *testing.T) {
	all := tools(&manifest.Manifest{})
	check := func(name, arguments string) error {
		_, err := all[slices.IndexFunc(all, func(t *tool) bool { return t.Name == name })].check(wire.Value("{" + arguments + "}"))
		return err
	}
	for _, c := range []struct {
		tool, start string
		limit       int
	}{
		{"execute_code", `"language":"shell","code":`, 1 << 20},
		{"execute_code", `"language":"shell","code":"","stdin":`, 1 << 23},
		{"read_data", `"path":`, 4000},
	} {
		testbed.Limit(t, c.limit, fmt.Sprint("at most ", c.limit, " characters"), func(n int) error { return check(c.tool, c.start+`"é`+strings.Repeat("x", n-1)+`"`) })
	}
	testbed.Limit(t, 1<<20, "to 1048576", func(n int) error { return check("read_data", fmt.Sprint(`"path":"f","limit":`, n)) })
}

func TestCallsBeyondTheSandboxesAtWorkWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		shared := NewShared()
		work := func() {
			_ = (&Server{shared: shared}).inTurn(t.Context(), func() error { time.Sleep(time.Second); return nil })
		}
		for calls, want := range map[int]time.Duration{8: time.Second, 9: 2 * time.Second} {
			var all sync.WaitGroup
			for range calls {
				all.Go(work)
			}
			testbed.Lasts(t, fmt.Sprint(calls, " calls of a second"), want, all.Wait)
		}
	})
}

func TestAConnectionsCallsAreBounded(t *testing.T) {
	s, open := started(t), 0
	testbed.Limit(t, 64, "64 requests are open", func(n int) error {
		for ; open < n-1; open++ {
			c := s.inbox.Accept(wire.NewRequest(wire.ID(strconv.Itoa(open)), "ping", nil), func(*wire.Message) {})
			t.Cleanup(func() { c.Answer(wire.Object()) })
		}
		testbed.Must(t, s.Send(wire.NewRequest(`"last"`, "ping", nil)))
		response, _, err := s.Receive()
		_, err = exchange.Outcome{Response: response, Err: err}.Result()
		return err
	})
}

func TestWorkspacesAreBounded(t *testing.T) {
	s := started(t)
	write := func(client, workspace int) error {
		_, err := s.writeData(t.Context(), arguments{client: strconv.Itoa(client), values: map[string]any{"workspace": fmt.Sprint("w", workspace), "path": "f"}})
		return err
	}
	_, release, err := s.workspaces.hold(t.Context(), key{"0", "empty, so it gives way"}, true)
	testbed.Must(t, err)
	release()
	for n := range 15 {
		testbed.Must(t, write(0, n))
	}
	testbed.Limit(t, 16, "16 workspaces, which is the most: use one", func(n int) error { return write(0, n) })
	for n := 17; n < 64; n++ {
		testbed.Must(t, write(n, 0))
	}
	testbed.Limit(t, 64, "64 workspaces, which is the most: use one", func(n int) error { return write(n, 0) })
}

func TestWhatIsReadAndListedIsCutAndSaidToBe(t *testing.T) {
	s := started(t)
	write := func(path string, size int) arguments {
		args := arguments{values: map[string]any{"path": path, "content": strings.Repeat("x", size)}}
		_, err := s.writeData(t.Context(), args)
		testbed.Must(t, err)
		return args
	}
	for n := range 999 {
		write(strconv.Itoa(n), 0)
	}
	for past, cut := range []bool{false, true} {
		read, err := s.readData(t.Context(), write(fmt.Sprint("large", past), 256<<10+past))
		testbed.Must(t, err)
		if c := read.(content); len(c.Content) != 256<<10 || c.Truncated != cut {
			t.Errorf("%d past the limit: %d bytes, truncated: %t", past, len(c.Content), c.Truncated)
		}
		listed, err := s.listData(t.Context(), arguments{})
		testbed.Must(t, err)
		if l := listed.(listing); len(l.Entries) != 1000 || l.Truncated != cut {
			t.Errorf("%d past the limit: %d entries, truncated: %t", past, len(l.Entries), l.Truncated)
		}
	}
}
