// Package bridge lets a client of one protocol era use a server of the other,
// and holds what it takes to speak as a server of either.
package bridge

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/version"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Tasks work differently in each era, so neither side is told that the other has them.
const tasksExtension = "io.modelcontextprotocol/tasks"

func withoutTasks(capabilities wire.Value) wire.Value {
	if !capabilities.IsObject() {
		return wire.Object()
	}
	return capabilities.With(nil, "tasks").With(nil, "extensions", tasksExtension)
}

// Self is Bulkhead's own name and version.
func Self() wire.Value {
	return wire.Object(wire.Field("name", wire.String("bulkhead")), wire.Field("version", wire.String(version.String())))
}

// Meta is the _meta of a request made for the client that sent m, which is an
// initialize or any modern request.
func Meta(m *wire.Message) wire.Value {
	capabilities, info := m.Meta(wire.MetaCapabilities), m.Meta(wire.MetaClientInfo)
	if !m.Modern() {
		capabilities, info = withoutTasks(m.Get("params", "capabilities")).With(nil, "roots", "listChanged"), m.Get("params", "clientInfo")
	}
	if !capabilities.IsObject() {
		capabilities = wire.Object()
	}
	return wire.Object(
		wire.Field(wire.MetaVersion, wire.String(wire.LatestModern)),
		wire.Field(wire.MetaClientInfo, info),
		wire.Field(wire.MetaCapabilities, capabilities),
	)
}

// Discover is the server/discover request of the client that sent m.
func Discover(m *wire.Message) *wire.Message {
	return wire.NewRequest("0", "server/discover", wire.Object(wire.Field("_meta", Meta(m))))
}

// Initialize is the initialize request of the modern client that sent m.
func Initialize(m *wire.Message) *wire.Message {
	return initializeAs(m.Meta(wire.MetaClientInfo).Or(Self()), withoutTasks(m.Meta(wire.MetaCapabilities)))
}

// Hello is the initialize request of Bulkhead as a client.
func Hello(capabilities wire.Value) *wire.Message { return initializeAs(Self(), capabilities) }

func initializeAs(info, capabilities wire.Value) *wire.Message {
	return wire.NewRequest("0", "initialize", wire.Object(
		wire.Field("protocolVersion", wire.String(wire.LatestLegacy)),
		wire.Field("capabilities", capabilities),
		wire.Field("clientInfo", info),
	))
}

// Identity is what a server says of itself in either era.
type Identity struct {
	Info, Capabilities, Instructions wire.Value
}

// InitializeResult answers a legacy client's initialize.
func (id Identity) InitializeResult(request *wire.Message) wire.Value {
	revision := request.Get("params", "protocolVersion").Text()
	if !slices.Contains(wire.LegacyVersions, revision) {
		revision = wire.LatestLegacy
	}
	return wire.Object(
		wire.Field("protocolVersion", wire.String(revision)),
		wire.Field("capabilities", id.Capabilities),
		wire.Field("serverInfo", id.Info),
		wire.Field("instructions", id.Instructions),
	)
}

// DiscoverResult answers a modern client's server/discover, once Modernized has completed it.
func (id Identity) DiscoverResult() wire.Value {
	return wire.Object(
		wire.Field("supportedVersions", supportedVersions()),
		wire.Field("capabilities", id.Capabilities),
		wire.Field("instructions", id.Instructions),
	)
}

func supportedVersions() wire.Value {
	versions := []wire.Value{wire.String(wire.LatestModern)}
	for _, v := range wire.LegacyVersions {
		versions = append(versions, wire.String(v))
	}
	return wire.Array(versions...)
}

// Current reports whether a modern request is complete, and of the revision that Bulkhead speaks.
func Current(m *wire.Message) bool {
	return m.Meta(wire.MetaVersion).Text() == wire.LatestModern && m.Meta(wire.MetaCapabilities).IsObject()
}

// Admit holds a modern request to the rules of its era, as a server must. It
// returns false if it has refused the call.
func Admit(c *exchange.Call) bool {
	requested := c.Request.Meta(wire.MetaVersion)
	switch method := c.Request.Method; {
	case requested.Text() == "" || !c.Request.Meta(wire.MetaCapabilities).IsObject():
		c.Refuse(wire.CodeInvalidParams, "_meta needs "+wire.MetaVersion+" and "+wire.MetaCapabilities)
	case requested.Text() != wire.LatestModern:
		c.Reply(wire.NewError(c.Request.ID, wire.CodeUnsupportedVersion, "Unsupported protocol version",
			wire.Object(wire.Field("supported", supportedVersions()), wire.Field("requested", requested))), nil)
	case method == "initialize", method == "ping", method == "logging/setLevel", method == "resources/subscribe", method == "resources/unsubscribe":
		c.Unknown()
	default:
		return true
	}
	return false
}

// modernize adds to a response what the modern era requires of it.
func modernize(request, response *wire.Message, serverInfo wire.Value) *wire.Message {
	switch response.ErrorCode() {
	case wire.CodeResourceNotFound:
		return response.With(wire.Int(wire.CodeInvalidParams), "error", "code")
	case codeURLRequired:
		response = askForPages(request, response)
	}
	if !response.Get("result").IsObject() {
		return response
	}
	add := func(value wire.Value, path ...string) {
		if response.Get(path...) == nil {
			response = response.With(value, path...)
		}
	}
	add(wire.String("complete"), "result", "resultType")
	add(serverInfo, "result", "_meta", wire.MetaServerInfo)
	switch request.Method {
	case "server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read":
		if response.Get("result", "resultType").Text() == "complete" {
			add(wire.Int(0), "result", "ttlMs")
			add(wire.String("private"), "result", "cacheScope")
		}
	}
	return response
}

// Severity ranks a log level, from 0 for debug. It is -1 for no level.
func Severity(level wire.Value) int {
	return slices.Index([]string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}, level.Text())
}

// WantsLog reports whether a modern request asked for a log message as severe as m.
func WantsLog(request, m *wire.Message) bool {
	least := Severity(request.Meta(wire.MetaLogLevel))
	return least >= 0 && Severity(m.Get("params", "level")) >= least
}
