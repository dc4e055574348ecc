// Package bridge lets a client of one protocol era use a server of the other,
// and holds what it takes to speak as a server of either.
package bridge

import (
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/version"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// TasksExtension is the modern era's name for tasks among the capabilities.
const TasksExtension = "io.modelcontextprotocol/tasks"

// withoutTasks keeps either era from being told that the other has tasks, since they work differently.
func withoutTasks(capabilities wire.Value) wire.Value {
	if !capabilities.IsObject() {
		return wire.Object()
	}
	return capabilities.With(nil, "tasks").With(nil, "extensions", TasksExtension)
}

// Self is Bulkhead's own name and version.
func Self() wire.Value { return self() }

var self = sync.OnceValue(func() wire.Value {
	return slices.Clip(wire.Object(wire.Field("name", wire.String("bulkhead")), wire.Field("version", wire.String(version.String()))))
})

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

// withoutEraKeys returns a request's _meta, less what stands for a handshake.
func withoutEraKeys(request *wire.Message) (meta []wire.Member) {
	for key, value := range request.Get("params", "_meta").Members() {
		if key != wire.MetaVersion && key != wire.MetaCapabilities && key != wire.MetaClientInfo && key != wire.MetaLogLevel {
			meta = append(meta, wire.Field(key, value))
		}
	}
	return meta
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

// Severity ranks a log level, from 0 for debug. It is -1 for no level.
func Severity(level wire.Value) int {
	return slices.Index([]string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}, level.Text())
}

// WantsLog reports whether a modern request asked for a log message as severe as m.
func WantsLog(request, m *wire.Message) bool {
	least := Severity(request.Meta(wire.MetaLogLevel))
	return least >= 0 && Severity(m.Get("params", "level")) >= least
}
