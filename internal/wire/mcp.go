package wire

// The newest revision of each era. Legacy revisions open with initialize;
// modern ones carry their version in each request.
const (
	LatestLegacy = "2025-11-25"
	LatestModern = "2026-07-28"
)

// LegacyVersions lists the legacy revisions, newest first.
var LegacyVersions = []string{LatestLegacy, "2025-06-18", "2025-03-26", "2024-11-05"}

// Reserved keys of _meta.
const (
	MetaVersion      = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClientInfo   = "io.modelcontextprotocol/clientInfo"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaServerInfo   = "io.modelcontextprotocol/serverInfo"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
	MetaRelatedTask  = "io.modelcontextprotocol/related-task"
)

// Error codes of JSON-RPC and MCP.
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeResourceNotFound   = -32002 // legacy; modern uses CodeInvalidParams
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
)

// Meta returns one member of the _meta in a message's params.
func (m *Message) Meta(key string) Value { return m.Get("params", "_meta", key) }

// Failed reports whether m is an error response.
func (m *Message) Failed() bool { return m.Get("error").Present() }

// ErrorCode is an error response's code, and 0 for any other message.
func (m *Message) ErrorCode() int { return m.Get("error", "code").Int() }

// Modern reports whether a request names its protocol version, as modern ones do.
func (m *Message) Modern() bool { return m.Method != "initialize" && m.Meta(MetaVersion) != nil }

// MayAsk reports whether a server may ask for input while it handles this request.
func (m *Message) MayAsk() bool {
	return m.Method == "tools/call" || m.Method == "prompts/get" || m.Method == "resources/read"
}

// Listens reports whether m opens a subscription, which has no end of its own.
func (m *Message) Listens() bool { return m.Method == "subscriptions/listen" }
