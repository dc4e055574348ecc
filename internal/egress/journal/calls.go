package journal

import (
	"strings"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// kind is what like events have in common, whichever calls they fall in.
type kind struct {
	event                                audit.Event
	target, code, reason, remedy, secret string
}

func kindOf(r audit.Record) kind {
	return kind{r.Event, r.Target, r.Code, r.Reason, r.Remedy, r.Secret}
}

// like is what events must have in common to share a record.
type like struct {
	kind
	calls string
}

func likeOf(r audit.Record) like { return like{kindOf(r), r.Call + strings.Join(r.Calls, " ")} }

// during ties a record to calls.
func during(r audit.Record, calls ...*inflight.Call) audit.Record {
	if len(calls) == 1 {
		r.Call, r.Tool = calls[0].ID, calls[0].Tool
		return r
	}
	for _, c := range calls[:min(len(calls), audit.MaxCalls)] {
		r.Calls = append(r.Calls, c.ID)
	}
	return r
}

// Cut records what ended with a call. It is no refusal to tell anyone of.
func (j *Journal) Cut(v rule.Verdict, ended *inflight.Call) {
	j.deny(during(j.clean(audit.Record{Event: audit.EgressBlocked, Target: v.Target, Code: v.Code, Reason: v.Reason}), ended))
}
