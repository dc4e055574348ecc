package attach

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/channel/mux"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestPortsThatLeadToTheHostAreBounded(t *testing.T) {
	testbed.Limit(t, 1024, "at most 1024 ports of localhost to the host\n  narrow the range", func(n int) error {
		_, err := hostPortsFrame([]backend.HostPorts{
			{Addrs: netip.MustParsePrefix("127.0.0.0/8"), From: 1, To: uint16(n)},
			{Addrs: netip.MustParsePrefix("::1/128"), From: 1, To: uint16(n)},
		})
		return err
	})
}

func TestAGuestsReportIsBounded(t *testing.T) {
	accepted := errors.New("the report was read")
	for size, read := range map[int]bool{16<<20 - 100: true, 16 << 20: false} {
		ours, theirs := net.Pipe()
		go func() {
			_, _ = io.WriteString(theirs, channel.Greeting)
			if s, err := mux.Guest(theirs); err == nil {
				_, _ = channel.Read(s.Control, 1<<20)
				_ = s.Control.Send(channel.Facts{Mounts: strings.Repeat("x", size)}.Frame())
			}
		}()
		verified := false
		_, err := Start(t.Context(), pipeCarrier{ours}, backend.Spec{Manifest: &manifest.Manifest{}}, Options{Verify: func(channel.Facts) (channel.Launch, error) {
			verified = true
			return channel.Launch{}, accepted
		}})
		if err == nil || verified != read {
			t.Errorf("mounts of %d bytes: %v", size, err)
		}
	}
}
