package bridge

import (
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/wire"
)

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

// Modernized returns the call with its response completed as the modern era requires.
func Modernized(c *exchange.Call, serverInfo wire.Value) *exchange.Call {
	return c.Via(c.Request, func(response *wire.Message, err error) {
		if err == nil {
			response = modernize(c.Request, response, serverInfo)
		}
		c.Reply(response, err)
	})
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
	add(wire.Value(`"complete"`), "result", "resultType")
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
