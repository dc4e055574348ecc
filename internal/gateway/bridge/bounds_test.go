package bridge

import (
	"context"
	"slices"
	"testing"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func TestASubscriptionsEntriesAreBounded(t *testing.T) {
	testbed.Limit(t, 1024, "more than 1024 entries", func(n int) error {
		reply, done := exchange.Await()
		c := exchange.New("subscriptions/listen", wire.Value(`{"notifications":{"resourceSubscriptions":[`+testbed.Numbered(n, `"r:#"`)+`]}}`), reply)
		acknowledged := make(chan *wire.Message, 1)
		c.Back = exchange.Funcs{OnNotify: func(m *wire.Message) { acknowledged <- m }}
		agree := func(context.Context, string, func(*wire.Message)) bool { return true }
		new(Listeners).Serve(t.Context(), c, wire.Object(), map[string]Follow{"resourceSubscriptions": agree})
		select {
		case outcome := <-done:
			_, err := outcome.Result()
			return err
		case m := <-acknowledged:
			if agreed := slices.Collect(m.Get("params", "notifications", "resourceSubscriptions").Items()); len(agreed) != n {
				t.Errorf("%d of %d entries are followed", len(agreed), n)
			}
			return nil
		}
	})
}
