// Package audit keeps the hash-chained log of what servers did and were refused.
//
// All processes of a user append to one chain, under a file lock. So the log is
// in time order, short runs make no files of their own, and no part can go
// missing without leaving a gap.
package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	formatVersion = 1
	maxName       = 256
	maxText       = 2048
	// maxLine is above any record, even one whose every byte needs an escape.
	maxLine = 64 << 10
)

// MaxCalls is how many calls a caller may name in one record.
const MaxCalls = 256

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
	// LogRepaired is written by the log itself, on finding the traces of a crash.
	LogRepaired Event = "log_repaired"
)

// Events lists every event.
func Events() []Event {
	return []Event{Connect, Disconnect, ToolCall, ToolResult, ToolBlocked, EgressAllowed, EgressBlocked, SecretUsed, Approval, LimitHit, LogRepaired}
}

// Record is what a caller says. The log adds v, seq, prev and time.
type Record struct {
	Server string `json:"server"`
	Event  Event  `json:"event"`
	Tool   string `json:"tool,omitempty"`
	Call   string `json:"call,omitempty"`
	// Calls takes the place of Call when several were in flight: the oldest MaxCalls.
	Calls  []string `json:"calls,omitempty"`
	Target string   `json:"target,omitempty"`
	Code   string   `json:"code,omitempty"`
	Reason string   `json:"reason,omitempty"`
	Remedy string   `json:"remedy,omitempty"`
	Tenant string   `json:"tenant,omitempty"`
	// Secret is a secret's name, never its value.
	Secret string `json:"secret,omitempty"`
	// Count is how many like events one record stands for, if more than one.
	Count int `json:"count,omitempty"`
	// Traceparent is the client's trace context. It is for a follower, and is not stored.
	Traceparent string `json:"-"`
}

// Recorder puts records on the log. When Record returns nil, the record
// survives a kill of this process. On an error, the caller must refuse what it
// was about to do.
type Recorder interface {
	Record(Record) error
}

// Entry is a record as it is stored.
type Entry struct {
	V   int   `json:"v"`
	Seq int64 `json:"seq"`
	// Prev is the SHA-256 of the line before, without its line feed.
	Prev string `json:"prev"`
	Time string `json:"time"`
	Record
}

// bounded cuts the fields, most of which a server can choose.
func (r Record) bounded() Record {
	for _, name := range []*string{&r.Server, &r.Tool, &r.Call, &r.Code, &r.Tenant, &r.Secret} {
		*name = text.Cut(*name, maxName)
	}
	for _, s := range []*string{&r.Target, &r.Reason, &r.Remedy} {
		*s = text.Cut(*s, maxText)
	}
	return r
}

func decode(line []byte) (Entry, bool) {
	var e Entry
	err := json.Unmarshal(line, &e)
	return e, err == nil && e.V > 0 && e.Seq > 0
}

func hashOf(line []byte) string {
	sum := sha256.Sum256(line)
	var digits [2 * sha256.Size]byte
	return string(hex.AppendEncode(digits[:0], sum[:]))
}
