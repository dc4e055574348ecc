package bridge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Acknowledged is the first notification of a subscription.
const Acknowledged = "notifications/subscriptions/acknowledged"

// changes returns the filter for the list changes that a server announces.
func changes(capabilities wire.Value) wire.Value {
	filter := wire.Object()
	for _, list := range []string{"tools", "prompts", "resources"} {
		if capabilities.Get(list, "listChanged").True() {
			filter = filter.With(wire.Value("true"), list+"ListChanged")
		}
	}
	return filter
}

// listenCall makes a subscriptions/listen that lasts until ctx ends. Event gets
// its events as a legacy server would send them.
func listenCall(ctx context.Context, meta, filter wire.Value, event func(*wire.Message), agreed func(wire.Value), reply exchange.Reply) *exchange.Call {
	c := exchange.New("subscriptions/listen", wire.Object(wire.Field("_meta", meta), wire.Field("notifications", filter)), reply)
	c.Back = exchange.Funcs{OnNotify: func(m *wire.Message) {
		if m.Method == Acknowledged {
			agreed(m.Get("params", "notifications"))
		} else {
			event(m.With(nil, "params", "_meta", wire.MetaSubscription))
		}
	}}
	context.AfterFunc(ctx, func() { c.Cancel("no longer needed") })
	return c
}

// FollowChanges hands a modern server's list changes to event, until ctx ends.
func FollowChanges(ctx context.Context, server exchange.Peer, meta, capabilities wire.Value, event func(*wire.Message)) {
	if filter := changes(capabilities); string(filter) != "{}" {
		server.Call(listenCall(ctx, meta, filter, event, func(wire.Value) {}, func(*wire.Message, error) {}))
	}
}

// Subscribe hands a modern server's events for one resource or task to event,
// until ctx ends. Key is its place in a filter. It returns once the server has agreed.
func Subscribe(ctx context.Context, server exchange.Peer, meta wire.Value, key, name string, event func(*wire.Message)) error {
	reply, ended := exchange.Await()
	agreed := make(chan wire.Value, 1)
	c := listenCall(ctx, meta, wire.Object(wire.Field(key, wire.Array(wire.String(name)))), event, func(filter wire.Value) {
		select {
		case agreed <- filter:
		default:
		}
	}, reply)
	server.Call(c)
	select {
	case filter := <-agreed:
		for range filter.Get(key).Items() {
			return nil
		}
		c.Cancel("nothing to listen to")
	case outcome := <-ended:
		if _, err := outcome.Result(); err != nil {
			return err
		}
	}
	return fmt.Errorf("the server does not report changes to %.200q", name)
}

// Listeners serves subscriptions/listen on behalf of servers that don't.
type Listeners struct {
	mu   sync.Mutex
	open map[*exchange.Call]wire.Value // the filters agreed on
}

// maxFollowed bounds the resources or tasks in one filter.
const maxFollowed = 1024

// Follow asks a server for the events of one resource or task until ctx ends,
// and reports whether it agreed. They go to event, for this subscription alone,
// or else to Publish.
type Follow func(ctx context.Context, name string, event func(*wire.Message)) bool

// Serve takes a subscriptions/listen, and fails it when ctx ends. Capabilities says
// which list changes are to be had, and follow holds a function for each
// list-valued key of a filter.
func (l *Listeners) Serve(ctx context.Context, c *exchange.Call, capabilities wire.Value, follow map[string]Follow) {
	asked := c.Request.Get("params", "notifications")
	if !asked.IsObject() {
		c.Refuse(wire.CodeInvalidParams, `"notifications" is not an object`)
		return
	}
	for key := range follow {
		if len(slices.Collect(asked.Get(key).Items())) > maxFollowed {
			c.Refuse(wire.CodeInvalidParams, fmt.Sprintf("%q has more than %d entries", key, maxFollowed))
			return
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	c.OnCancel(func(*wire.Message) { cancel(exchange.ErrCancelled) })
	event := func(m *wire.Message) {
		if l.snapshot()[c] != nil {
			deliver(c, m)
		}
	}
	go func() {
		agreed := wire.Object()
		for key, value := range asked.Members() {
			if value.True() && changes(capabilities).Get(key).True() {
				agreed = agreed.With(value, key)
			}
			for name := range value.Items() {
				if follow[key] != nil && follow[key](ctx, name.Text(), event) {
					agreed = agreed.With(agreed.Get(key).Append(name), key)
				}
			}
		}
		// A server that died meanwhile has refused nothing.
		if ctx.Err() == nil {
			l.add(c, agreed)
		}
		<-ctx.Done()
		l.mu.Lock()
		delete(l.open, c)
		l.mu.Unlock()
		c.Reply(nil, context.Cause(ctx))
	}()
}

// add holds the lock while it sends, so that no event is lost after the
// acknowledgement or overtakes it.
func (l *Listeners) add(c *exchange.Call, agreed wire.Value) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil {
		l.open = map[*exchange.Call]wire.Value{}
	}
	l.open[c] = agreed
	deliver(c, wire.NewNotification(Acknowledged, wire.Object(wire.Field("notifications", agreed))))
}

func deliver(c *exchange.Call, m *wire.Message) {
	c.Back.Notify(m.With(wire.Value(c.Request.ID), "params", "_meta", wire.MetaSubscription))
}

// Publish hands a legacy notification to the subscriptions that asked for it.
func (l *Listeners) Publish(m *wire.Message) {
	for c, filter := range l.snapshot() {
		if wants(filter, m) {
			deliver(c, m)
		}
	}
}

func (l *Listeners) snapshot() map[*exchange.Call]wire.Value {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.open)
}

func wants(filter wire.Value, m *wire.Message) bool {
	switch m.Method {
	case "notifications/tools/list_changed":
		return filter.Get("toolsListChanged").True()
	case "notifications/prompts/list_changed":
		return filter.Get("promptsListChanged").True()
	case "notifications/resources/list_changed":
		return filter.Get("resourcesListChanged").True()
	case "notifications/resources/updated":
		uri := m.Get("params", "uri").Text()
		return slices.ContainsFunc(slices.Collect(filter.Get("resourceSubscriptions").Items()), func(v wire.Value) bool { return v.Text() == uri })
	}
	return false
}
