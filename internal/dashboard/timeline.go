package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	mostTraffic   = 20 // different things in one row
	longestTarget = 300
	// betweenCalls is the event of a row that holds traffic outside any call.
	betweenCalls audit.Event = "between_calls"
)

// row is a call from its question to its result, or else one other event.
type row struct {
	ID string `json:"id"`
	who
	Event audit.Event `json:"event"`
	Time  string      `json:"time"`
	Tool  string      `json:"tool,omitempty"`
	// Code is the last word on it: for a call that runs, "running".
	Code     string    `json:"code"`
	Reason   string    `json:"reason,omitempty"`
	Approved bool      `json:"approved,omitempty"`
	Millis   float64   `json:"ms,omitempty"`
	Traffic  []traffic `json:"traffic,omitempty"`
	// More counts the traffic for which there was no room.
	More int `json:"more,omitempty"`

	forwarded time.Time
}

type traffic struct {
	Event  audit.Event `json:"event"`
	Target string      `json:"target"`
	Secret string      `json:"secret,omitempty"`
	// Shared is set if other calls were in flight, any of which may be the cause.
	Shared bool `json:"shared,omitempty"`
	Count  int  `json:"count"`
}

func (a *activity) addRow(e audit.Entry) {
	first := row{ID: fmt.Sprint(e.Seq, " ", e.Time), who: who{e.Server, e.Tenant}, Event: e.Event, Time: e.Time, Tool: e.Tool, Code: e.Code, Reason: e.Reason}
	switch {
	case isTraffic(e):
		a.addTraffic(e, first)
	case e.Call != "":
		first.ID, first.Event = e.Call, audit.ToolCall
		a.rows.add(e.Call, first).advance(e)
	case !endsQuestion(e):
		a.rows.add(first.ID, first)
	}
}

func (r *row) advance(e audit.Entry) {
	at, _ := time.Parse(time.RFC3339, e.Time)
	r.Code, r.Reason = e.Code, e.Reason
	switch e.Event {
	case audit.Approval:
		r.Approved = e.Code == "approved" || e.Code == "remembered"
	case audit.ToolCall:
		r.Code, r.forwarded = "running", at
	case audit.ToolResult:
		if !r.forwarded.IsZero() {
			r.Millis = at.Sub(r.forwarded).Seconds() * 1000
		}
	}
}

// addTraffic leaves out of the timeline what belongs to calls that it no longer holds.
func (a *activity) addTraffic(e audit.Entry, first row) {
	t := traffic{Event: e.Event, Target: text.Cut(cmp.Or(e.Target, e.Reason), longestTarget), Secret: e.Secret, Shared: len(e.Calls) > 1}
	if e.Call == "" && len(e.Calls) == 0 {
		first.Event, first.Code, first.Reason = betweenCalls, "", ""
		if n := len(a.rows.keys); n > 0 {
			if last := a.rows.values[a.rows.keys[n-1]]; last.Event == betweenCalls && last.who == first.who {
				first.ID = last.ID
			}
		}
		a.rows.add(first.ID, first).count(t, e.Count)
	}
	for _, call := range append(e.Calls, e.Call) {
		if r := a.rows.values[call]; r != nil {
			r.count(t, e.Count)
		}
	}
}

func (r *row) count(t traffic, n int) {
	i := slices.IndexFunc(r.Traffic, func(seen traffic) bool { seen.Count = 0; return seen == t })
	switch {
	case i >= 0:
		r.Traffic[i].Count += n
	case len(r.Traffic) < mostTraffic:
		t.Count = n
		r.Traffic = append(r.Traffic, t)
	default:
		r.More += n
	}
}
