package guard

import (
	"context"
	"errors"
	"time"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	// sparePatience is how long a list is awaited that can be done without.
	sparePatience = 10 * time.Second
	// mostLooks bounds the times that a first sight starts over because the server's lists changed.
	mostLooks = 3
)

// AllCapabilities are those for which servers are known to offer more.
const AllCapabilities = `{"elicitation":{"form":{},"url":{}},"roots":{},"sampling":{}}`

// meet takes a first sight after the handshake, whatever the client goes on to ask for.
func (s *Screen) meet() {
	if s.pins != nil && (!s.pins.Seen(pin.Tool) || !s.pins.Seen(pin.Prompt)) {
		go func() { _ = s.see(s.Hello, nil) }() // a request that needs it tries again, and reports the failure
	}
}

// see pins all pages of the tools and the prompts, unless they have been seen.
// Needed is the list that the request waits for, if any.
func (s *Screen) see(request *wire.Message, needed *listing) error {
	if s.pins == nil || needed != nil && s.pins.Seen(needed.kind) {
		return nil
	}
	s.firstSight.Lock()
	defer s.firstSight.Unlock()
	var set pin.Set
	var kinds []pin.Kind
	var failure error
	for _, l := range []*listing{&s.tools, &s.prompts} {
		// Before a handshake, nothing says what else there is.
		if s.pins.Seen(l.kind) || l != needed && s.Greeting == nil {
			continue
		}
		items, err := l.survey(request, l == needed)
		switch {
		// Tools that can't be listed yet, as before a login, are first seen later.
		case err != nil && (l == needed || l == &s.tools && l.declared() || s.Ctx.Err() != nil):
			failure = err
			if l == needed || needed == nil {
				return err
			}
		default:
			set, kinds = append(set, items...), append(kinds, l.kind)
		}
	}
	if len(kinds) == 0 {
		return failure
	}
	err := s.pins.First(set, kinds...)
	if err != nil {
		s.guard.sayOnce(err.Error())
	}
	return err
}

func (l *listing) declared() bool {
	return l.screen.Greeting != nil && l.screen.Greeting.Get("result", "capabilities", l.key).Present()
}

// survey reads a list for a first sight.
func (l *listing) survey(request *wire.Message, needed bool) (set pin.Set, err error) {
	s, ctx := l.screen, l.screen.Ctx
	if l.kind == pin.Prompt && !needed && !l.declared() {
		return nil, nil
	}
	if !needed && (l.kind == pin.Prompt || !l.declared()) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, sparePatience)
		defer cancel()
	}
	params := s.listParams(request)
	for range mostLooks {
		changes := s.Changes.Load()
		if set, err = Read(ctx, s.Peer, l.kind, s.client(request), params); err != nil || s.Changes.Load() == changes {
			break
		}
	}
	if err != nil || !s.Stateless || !request.Modern() {
		return set, err
	}
	// The same process can say what it shows an abler client, which is then not held for that.
	ctx, cancel := context.WithTimeout(ctx, sparePatience)
	defer cancel()
	able := pin.Client(request.Meta(wire.MetaVersion).Text(), wire.Value(AllCapabilities))
	more, _ := Read(ctx, s.Peer, l.kind, able, params.With(wire.Value(AllCapabilities), "_meta", wire.MetaCapabilities))
	return set.Plus(more), nil
}

// Read lists all of a server's tools or prompts. A server that has no such list has none.
func Read(ctx context.Context, server exchange.Peer, kind pin.Kind, client string, params wire.Value) (set pin.Set, err error) {
	items, err := readList(ctx, server, string(kind)+"s", params)
	for _, item := range items {
		if wellNamed(item) {
			set = append(set, pin.NewItem(kind, client, item))
		}
	}
	return set, err
}

func readList(ctx context.Context, server exchange.Peer, key string, params wire.Value) ([]wire.Value, error) {
	items, err := exchange.List(ctx, server, key+"/list", key, params)
	if theirs, ok := errors.AsType[*exchange.Error](err); ok && theirs.Response.ErrorCode() == wire.CodeMethodNotFound {
		return nil, nil
	}
	return items, err
}

// wellNamed reports whether every client takes an item for the one that the guard does.
func wellNamed(item wire.Value) bool {
	return item.Get("name").Text() != "" && item.CheckCase("name", "inputSchema") == nil
}
