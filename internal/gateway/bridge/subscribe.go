package bridge

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// The pause before a broken subscription is made again doubles with each failure in a row.
const (
	firstRelisten   = time.Second
	longestRelisten = 30 * time.Second
)

// subscription is a subscriptions/listen of the gateway's own. Once the server
// has agreed to it, it is made again whenever its stream breaks, as a proxy's time-out makes it.
type subscription struct {
	ctx    context.Context
	server exchange.Peer
	params wire.Value
	// event gets the events as a legacy server would send them.
	event  func(*wire.Message)
	agreed chan wire.Value
	ended  chan exchange.Outcome
	pause  atomic.Int64 // zero until the server has agreed
	cancel context.CancelFunc
}

func subscribe(ctx context.Context, server exchange.Peer, meta, filter wire.Value, event func(*wire.Message)) *subscription {
	s := &subscription{
		server: server, params: wire.Object(wire.Field("_meta", meta), wire.Field("notifications", filter)), event: event,
		agreed: make(chan wire.Value, 1), ended: make(chan exchange.Outcome, 1),
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.open()
	return s
}

func (s *subscription) open() {
	c := exchange.New("subscriptions/listen", s.params, nil)
	c.Back = exchange.Funcs{OnNotify: s.take}
	stop := context.AfterFunc(s.ctx, func() { c.Cancel("no longer needed") })
	c.Reply = func(response *wire.Message, err error) {
		stop()
		if pause := time.Duration(s.pause.Load()); pause > 0 && s.ctx.Err() == nil && err == nil && response.ErrorCode() == wire.CodeInternal {
			s.pause.Store(int64(min(2*pause, longestRelisten)))
			time.AfterFunc(pause, s.open)
			return
		}
		s.cancel()
		s.ended <- exchange.Outcome{Response: response, Err: err}
	}
	s.server.Call(c)
}

func (s *subscription) take(m *wire.Message) {
	if m.Method != Acknowledged {
		s.event(m.With(nil, "params", "_meta", wire.MetaSubscription))
	} else if s.pause.Swap(int64(firstRelisten)) == 0 {
		s.agreed <- m.Get("params", "notifications")
	}
}

// FollowChanges hands a modern server's list changes to event, until ctx ends.
func FollowChanges(ctx context.Context, server exchange.Peer, meta, capabilities wire.Value, event func(*wire.Message)) {
	if filter := changes(capabilities); string(filter) != "{}" {
		subscribe(ctx, server, meta, filter, event)
	}
}

// Subscribe hands a modern server's events for one resource or task to event,
// until ctx ends. Key is its place in a filter. It returns once the server has agreed.
func Subscribe(ctx context.Context, server exchange.Peer, meta wire.Value, key, name string, event func(*wire.Message)) error {
	s := subscribe(ctx, server, meta, wire.Object(wire.Field(key, wire.Array(wire.String(name)))), event)
	select {
	case filter := <-s.agreed:
		for range filter.Get(key).Items() {
			return nil
		}
		s.cancel()
	case outcome := <-s.ended:
		if _, err := outcome.Result(); err != nil {
			return err
		}
	}
	return fmt.Errorf("the server does not report changes to %.200q", name)
}
