package egress

import (
	"net"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// heard notes whether anything listened to a client.
type heard struct {
	net.Conn
	read atomic.Bool
}

func (h *heard) Read(p []byte) (int, error) {
	h.read.Store(true)
	return h.Conn.Read(p)
}

func TestARefusalLetsTheClientSpeakFirst(t *testing.T) {
	isolated(t, func(*testbed.Net) {
		r := start(t, "allow a.test")
		client, server := net.Pipe()
		defer client.Close()
		silent, mark := &heard{Conn: server}, r.Mark()
		r.ServeConn(silent, netip.MustParseAddrPort("203.0.113.9:80"))
		if r.wantBlocked(mark, "not_allowed"); !silent.read.Load() {
			t.Error("it was reset before it could speak")
		}
	})
}
