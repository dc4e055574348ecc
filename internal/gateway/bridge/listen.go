package bridge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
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
			c.Refuse(wire.CodeInvalidParams, fmt.Sprintf("%q has more than %d entries; split them over several requests", key, maxFollowed))
			return
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	c.OnCancel(func(*wire.Message) { cancel(exchange.ErrCancelled) })
	event := func(m *wire.Message) {
		l.mu.Lock()
		open := l.open[c] != nil
		l.mu.Unlock()
		if open {
			deliver(c, m)
		}
	}
	go func() {
		agreed := wire.Object()
		for key, value := range asked.Members() {
			if value.True() && changes(capabilities).Get(key).True() {
				agreed = agreed.With(value, key)
			}
			var followed []wire.Value
			for name := range value.Items() {
				if follow[key] != nil && follow[key](ctx, name.Text(), event) {
					followed = append(followed, name)
				}
			}
			if followed != nil {
				agreed = agreed.With(wire.Array(followed...), key)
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
	l.mu.Lock()
	open := maps.Clone(l.open)
	l.mu.Unlock()
	for c, filter := range open {
		if wants(filter, m) {
			deliver(c, m)
		}
	}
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
		for subscribed := range filter.Get("resourceSubscriptions").Items() {
			if _, ok := PartOf(subscribed.Text(), uri); ok {
				return true
			}
		}
	}
	return false
}

// PartOf reports whether uri is a resource or lies within it, as that of an update may. Rest is what it adds.
func PartOf(resource, uri string) (rest string, ok bool) {
	const joints = "/:?#"
	rest, ok = strings.CutPrefix(uri, resource)
	return rest, ok && resource != "" && (rest == "" || strings.ContainsAny(resource[len(resource)-1:]+rest[:1], joints))
}
