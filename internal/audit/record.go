// Package audit keeps the hash-chained log of what servers did and were refused.
package audit

// Event is the kind of a record.
type Event string

// The events.
const (
	Connect       Event = "connect"
	Disconnect    Event = "disconnect"
	ToolCall      Event = "tool_call"
	ToolResult    Event = "tool_result"
	ToolBlocked   Event = "tool_blocked"
	EgressAllowed Event = "egress_allowed"
	EgressBlocked Event = "egress_blocked"
	SecretUsed    Event = "secret_used"
	Approval      Event = "approval"
	LimitHit      Event = "limit_hit"
)

// Record is what a caller says. The log adds v, seq, prev and time.
type Record struct {
	Server string `json:"server"`
	Event  Event  `json:"event"`
	Tool   string `json:"tool,omitempty"`
	Call   string `json:"call,omitempty"`
	Target string `json:"target,omitempty"`
	Code   string `json:"code,omitempty"`
	Reason string `json:"reason,omitempty"`
	Remedy string `json:"remedy,omitempty"`
	Tenant string `json:"tenant,omitempty"`
	// Secret is a secret's name, never its value.
	Secret string `json:"secret,omitempty"`
	// Count is how many like events one record stands for, if more than one.
	Count int `json:"count,omitempty"`
}

// Recorder puts records on the log. When Record returns nil, the record
// survives a kill of this process. On an error, the caller must refuse what it
// was about to do.
type Recorder interface {
	Record(Record) error
}
