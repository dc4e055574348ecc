package guard

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Process is one run of a server, as one client or one group of clients has greeted it.
type Process struct {
	// Ctx ends with it.
	Ctx  context.Context
	Peer exchange.Peer
	// Conn is its transport.Server.
	Conn any
	// Pins are from Guard.Open.
	Pins *pin.Pins
	// Hello is the initialize or server/discover that Greeting answered. Both are nil before a handshake.
	Hello, Greeting *wire.Message
	// Stateless says that each request brings its client's capabilities to the server.
	Stateless bool
	// Resumes says that a request with a requestState can only continue one that the server is working on.
	Resumes bool
	// Changes counts the times that it has said that its tools or prompts have changed.
	Changes *atomic.Int64
}

// Screen is a Process with the guard before it.
type Screen struct {
	Process
	guard          *Guard
	pins           *pin.Pins // nil if none apply
	tools, prompts listing
	// firstSight is held while one is taken.
	firstSight sync.Mutex
	withheld   atomic.Bool
}

// Screen puts the guard before a process. Its Greeting is then fit for the client.
func (g *Guard) Screen(p Process) *Screen {
	s := &Screen{Process: p, guard: g, pins: p.Pins}
	s.tools = listing{screen: s, kind: pin.Tool, key: "tools"}
	s.prompts = listing{screen: s, kind: pin.Prompt, key: "prompts"}
	if p.Greeting != nil {
		s.Greeting = s.screenInstructions(p.Hello, p.Greeting)
		if p.Hello.Modern() && !p.Greeting.Failed() {
			s.meet()
		}
	}
	return s
}

// Withheld reports whether anything has been kept from a client for its pins' sake.
func (s *Screen) Withheld() bool { return s.withheld.Load() }

// Call checks a request, or else its answer.
func (s *Screen) Call(c *exchange.Call) {
	m := c.Request
	if Covers(m) {
		s.callTool(c)
		return
	}
	switch m.Method {
	case "tools/list":
		s.tools.list(c)
	case "prompts/list":
		s.prompts.list(c)
	case "prompts/get":
		s.usePrompt(c, m.Get("params", "name").Text())
	case "completion/complete":
		if ref := m.Get("params", "ref"); ref.Get("type").Text() != "ref/resource" || ref.Get("name") != nil {
			s.usePrompt(c, ref.Get("name").Text())
		} else {
			s.Peer.Call(c)
		}
	case "initialize", "server/discover":
		s.Peer.Call(c.Via(m, func(response *wire.Message, err error) {
			if err == nil {
				response = s.screenInstructions(m, response)
			}
			c.Reply(response, err)
		}))
	default:
		for _, method := range []string{"tools/list", "prompts/list", "prompts/get", "completion/complete", "initialize", "server/discover"} {
			if strings.EqualFold(method, m.Method) {
				c.Unknown()
				return
			}
		}
		s.Peer.Call(followTask(s.Conn, c))
	}
}

// Notify passes a notification on.
func (s *Screen) Notify(m *wire.Message) {
	s.Peer.Notify(m)
	if m.Method == "notifications/initialized" && s.Greeting != nil {
		s.meet()
	}
}

func (s *Screen) usePrompt(c *exchange.Call, name string) {
	if s.pins == nil {
		s.Peer.Call(c)
		return
	}
	s.prompts.find(c, name, true, func(cat *catalog) {
		switch entry := cat.entries[name]; {
		case cat.err != nil:
			fail(c, cat.err)
		case entry == nil:
			c.Refuse(wire.CodeInvalidParams, "bulkhead: unknown prompt "+quote(name)+": the server does not list it")
		case entry.held:
			f := s.guard.withheld(pin.Prompt, name)
			s.guard.recordHold(pin.Item{Kind: pin.Prompt, Name: name}, f, 0)
			c.Refuse(wire.CodeInvalidParams, "bulkhead: "+f.Reason)
		default:
			s.Peer.Call(c)
		}
	})
}

// screenInstructions returns the answer to a handshake, without instructions that are held.
func (s *Screen) screenInstructions(hello, response *wire.Message) *wire.Message {
	if s.pins == nil || response.Failed() {
		return response
	}
	page := pin.Page{Kind: pin.Instructions, Client: Client(hello, response), Whole: true}
	page.Items = pin.InstructionsIn(response.Get("result"), page.Client)
	if !s.pins.Seen(pin.Instructions) {
		if err := s.pins.First(page.Items, pin.Instructions); err != nil {
			s.guard.sayOnce(err.Error())
		}
	}
	if len(s.hold(page)) > 0 {
		return response.With(nil, "result", "instructions")
	}
	return response
}

// Client words the revision and capabilities of the client that sent a modern
// request, or else an initialize that got this response. Both may be nil.
func Client(request, response *wire.Message) string {
	switch {
	case request == nil:
		return pin.Client("", nil)
	case request.Modern():
		return pin.Client(request.Meta(wire.MetaVersion).Text(), request.Meta(wire.MetaCapabilities))
	}
	return pin.Client(response.Get("result", "protocolVersion").Text(), request.Get("params", "capabilities"))
}

// client is Client for any request to this process.
func (s *Screen) client(request *wire.Message) string {
	if s.Stateless && request.Modern() {
		return Client(request, nil)
	}
	return Client(s.Hello, s.Greeting)
}

// listParams are those of a list that is read for the client that sent request.
func (s *Screen) listParams(request *wire.Message) wire.Value {
	if !request.Modern() && s.Hello != nil && !s.Stateless {
		request = s.Hello
	}
	if !request.Modern() {
		return wire.Object()
	}
	var meta []wire.Member
	for _, key := range []string{wire.MetaVersion, wire.MetaClientInfo, wire.MetaCapabilities} {
		meta = append(meta, wire.Field(key, request.Meta(key)))
	}
	return wire.Object(wire.Field("_meta", wire.Object(meta...)))
}
