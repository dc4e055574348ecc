package gateway

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/wire"
)

type idleView struct{ exchange.Funcs }

func (idleView) Start()          {}
func (idleView) Stateless() bool { return false }
func (idleView) Close()          {}

func TestSetsOfCapabilitiesAreBounded(t *testing.T) {
	var open []*exchange.Call
	s := &seat{open: func() view {
		return idleView{exchange.Funcs{OnCall: func(c *exchange.Call) { open = append(open, c) }}}
	}}
	defer s.close()
	call := func(set int) (refusal error) {
		params := wire.Object().With(wire.String(wire.LatestModern), "_meta", wire.MetaVersion).With(wire.Object(), "_meta", wire.MetaCapabilities, fmt.Sprint("c", set))
		s.Call(exchange.New("tools/list", params, func(_ *wire.Message, err error) { refusal = err }))
		return refusal
	}
	for set := range 15 {
		testbed.Must(t, call(set))
	}
	testbed.Limit(t, 16, "16 other sets of capabilities are being served\n  try again", call)
	if open[0].Answer(wire.Object()); call(17) != nil || call(18) == nil {
		t.Error("one set was idle, and not just one gave way")
	}
}

type legacyClient struct{ transport.Client }

func (legacyClient) Kind() transport.Kind { return transport.Session }

func TestAClientsOpenRequestsAreBounded(t *testing.T) {
	s, sent := newSession(legacyClient{}, nil), 0
	testbed.Limit(t, 65536, "65536 requests are open", func(n int) (err error) {
		for ; sent < n; sent++ {
			s.calls.Accept(wire.NewRequest(wire.ID(strconv.Itoa(sent)), "m", nil), func(m *wire.Message) { _, err = exchange.Outcome{Response: m}.Result() })
		}
		return err
	})
}
