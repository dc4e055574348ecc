package bridge

import "github.com/bulkhead/bulkhead/internal/wire"

// A modern tool's output may be any JSON, and a legacy one's only an object.
// Legacy clients refuse a whole list or result that says otherwise.

// LegacyTool returns a tool's definition without an output schema for anything but objects.
func LegacyTool(tool wire.Value) wire.Value {
	if schema := tool.Get("outputSchema"); schema.IsObject() && schema.Get("type").Text() != "object" {
		return tool.With(nil, "outputSchema")
	}
	return tool
}

// LegacyOutput leaves structured content that is not an object to the result's text, which should repeat it.
func LegacyOutput(response *wire.Message) *wire.Message {
	output := response.Get("result", "structuredContent")
	if !output.Present() || output.IsObject() {
		return response
	}
	response = response.With(nil, "result", "structuredContent")
	for range response.Get("result", "content").Items() {
		return response
	}
	return response.With(wire.Array(wire.Object(wire.Field("type", wire.String("text")), wire.Field("text", wire.String(string(output))))), "result", "content")
}
