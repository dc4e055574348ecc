package instance

import (
	"context"
	"errors"
	"fmt"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/gateway/bridge"
	"github.com/bulkhead/bulkhead/internal/guard"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// newRoute puts the guard before a process. No call reaches one by any other way.
func (in *Instance) newRoute(l *link, hello *wire.Message, g greeting) *route {
	_, resumes := g.peer.(*bridge.LegacyServer)
	screen := in.server.guard.Screen(guard.Process{
		Ctx: l.ctx, Peer: g.peer, Conn: l.conn, Pins: l.pins, Changes: &l.changes,
		Hello: hello, Greeting: g.response, Stateless: g.modern, Resumes: resumes,
	})
	g.peer, g.response = screen, screen.Greeting
	if hello != nil {
		in.mu.Lock()
		in.greeted = &screen.Process
		in.mu.Unlock()
	}
	return &route{link: l, greeting: g}
}

// announce tells every client that the guard now shows other lists.
func (s *Server) announce(lists ...string) {
	for _, in := range s.all() {
		for _, list := range lists {
			in.announce(list)
		}
	}
}

func (in *Instance) announce(list string) {
	note := wire.NewNotification("notifications/"+list+"/list_changed", nil)
	in.mu.Lock()
	greeted := in.greeted
	in.mu.Unlock()
	switch {
	case in.opts.Opened != nil && !in.Running():
		in.Start() // which has its lists read
	case greeted == nil || !greeted.Greeting.Get("result", "capabilities", list).Present():
	case in.opts.Hello != nil || !greeted.Hello.Modern():
		in.opts.Client.Notify(note)
	default:
		for _, sub := range in.listeners() {
			if c := sub.call; sub.acknowledged.Load() && c.Request.Get("params", "notifications", list+"ListChanged").True() {
				c.Back.Notify(note.With(wire.Value(c.Request.ID), "params", "_meta", wire.MetaSubscription))
			}
		}
	}
}

// Survey starts a server, and returns all that it presents, whatever its pins and
// filters are. It pins nothing. The server runs twice, for a client without
// capabilities and for one with all, since it may show them different things.
func Survey(ctx context.Context, host Host, m *manifest.Manifest) (pin.Set, error) {
	open := *m
	open.Origin.Survey = true
	open.Tools.Unpinned, open.Tools.Only, open.Tools.Deny = true, false, nil
	set := pin.Set{}
	for _, capabilities := range []string{"{}", guard.AllCapabilities} {
		shown, err := survey(ctx, NewServer(host, &open), bridge.Hello(wire.Value(capabilities)))
		if theirs, ok := errors.AsType[*exchange.Error](err); ok {
			err = fmt.Errorf("%s could not be listed: %w", m.Name, theirs)
		}
		if err != nil {
			return nil, err
		}
		set = set.Plus(shown)
	}
	return set, nil
}

func survey(ctx context.Context, s *Server, hello *wire.Message) (set pin.Set, err error) {
	greeted, failed := make(chan wire.Value, 1), make(chan error, 1)
	in := s.New(Options{
		Client: exchange.Funcs{}, Hello: hello, Once: true, Failed: func(err error) { failed <- err },
		Opened: func(_ context.Context, _ exchange.Peer, greeting wire.Value) { greeted <- greeting },
	})
	defer in.Close()
	in.Start()
	var greeting wire.Value
	select {
	case greeting = <-greeted:
	case err := <-failed:
		return nil, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	client := guard.Client(hello, wire.NewResult("0", greeting))
	set = pin.InstructionsIn(greeting, client)
	for _, kind := range []pin.Kind{pin.Tool, pin.Prompt} {
		if kind == pin.Tool || greeting.Get("capabilities", "prompts").Present() {
			items, err := guard.Read(ctx, in, kind, client, wire.Object())
			if err != nil {
				return nil, err
			}
			set = append(set, items...)
		}
	}
	return set, nil
}
