package remote

import (
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func TestUnsentMessagesAreBounded(t *testing.T) {
	testbed.Limit(t, maxWaiting, "1024 wait", func(n int) (err error) {
		c := &conn{ctx: t.Context(), outbox: make(chan *outgoing, maxWaiting)}
		for range n {
			err = c.Send(wire.NewNotification("n", nil))
		}
		return err
	})
}
