package bridge

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// asker answers each request with a request for inputs, until it has asked often enough.
type asker struct{ rounds, inputs int }

func (a *asker) Notify(*wire.Message) {}

func (a *asker) Call(c *exchange.Call) {
	if c.Request.Method == "roots/list" || a.rounds == 0 {
		c.Answer(wire.Value(`{}`))
		return
	}
	a.rounds--
	c.Answer(wire.Value(`{"resultType":"input_required","inputRequests":{` + testbed.Numbered(a.inputs, `"k#":{"method":"roots/list"}`) + `}}`))
}

func TestAServersRequestsForInputAreBounded(t *testing.T) {
	call := func(a *asker) error {
		done := make(chan error)
		c := exchange.New("tools/call", wire.Object(), func(_ *wire.Message, err error) { done <- err })
		go (&ModernServer{ctx: t.Context(), server: a, client: a}).round(c, c.Request, 0)
		return <-done
	}
	testbed.Limit(t, maxRounds, "64 times", func(n int) error { return call(&asker{n, 1}) })
	testbed.Limit(t, maxInputs, "64 inputs", func(n int) error { return call(&asker{1, n}) })
}
