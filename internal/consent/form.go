package consent

import (
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const elicitation = "elicitation/create"

// formSchema has a field because a client may take a form without any as accepted, and not show it.
const formSchema = `{"type":"object","properties":{"approve":{"type":"boolean","title":"Approve","default":true}}}`

// ShowsForms reports whether a client with these capabilities can be asked a question.
func ShowsForms(capabilities wire.Value) bool {
	modes := capabilities.Get("elicitation")
	return modes.IsObject() && (modes.Get("form").Present() || !modes.Get("url").Present())
}

func canAsk(c *exchange.Call, m *matter) bool {
	switch {
	case c.Caller == nil || len(m.Detail) > MaxInline:
		return false
	case c.Request.Modern():
		return ShowsForms(c.Request.Meta(wire.MetaCapabilities))
	}
	return c.Back != nil && c.Caller.Elicits.Load()
}

// form names no mode, which every revision takes for a form.
func (m *matter) form() wire.Value {
	return wire.Object(
		wire.Field("message", wire.String("Bulkhead: approve "+m.Summary+"?\n\n"+m.Detail)),
		wire.Field("requestedSchema", wire.Value(formSchema)),
	)
}

func accepts(result wire.Value) bool {
	box := result.Get("content", "approve")
	return result.Get("action").Text() == "accept" && (box == nil || box.True())
}
