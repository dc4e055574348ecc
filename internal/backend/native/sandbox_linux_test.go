package native

import (
	"net/netip"
	"testing"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
)

type refusals struct {
	backend.Egress
	heard []netip.AddrPort
}

func (r *refusals) Refused(dst netip.AddrPort) { r.heard = append(r.heard, dst) }

func TestAGuestThatNamesNoPlainAddressIsNotHeard(t *testing.T) {
	const killed = 137
	for address, want := range map[string]struct{ status, heard int }{
		"127.0.0.1:80":              {0, 1},
		"127.0.0.1:0":               {killed, 0},
		"[::1%words of its own]:80": {killed, 0},
	} {
		ours, theirs, err := channel.Pair()
		if err != nil {
			t.Fatal(err)
		}
		for _, frame := range []channel.Frame{channel.New(channel.Refused, address, "7"), channel.New(channel.Exited, "0")} {
			if err := frame.Send(theirs); err != nil {
				t.Fatal(err)
			}
		}
		egress := &refusals{}
		s := &sandbox{spec: backend.Spec{Egress: egress}, channel: ours}
		if status := s.listen(); status != want.status || len(egress.heard) != want.heard {
			t.Errorf("%q: status %d, and the gateway heard %v", address, status, egress.heard)
		}
		ours.Close()
		answer, err := channel.Read(theirs, maxGuestFrame)
		if noted := err == nil && answer.Kind == channel.Noted && answer.Field(0) == "7"; noted != (want.heard == 1) {
			t.Errorf("%q: the guest was answered %v, %v", address, answer, err)
		}
		theirs.Close()
	}
}
