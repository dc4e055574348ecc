package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/text"
)

// DefaultApprovalTimeout is how long a call waits for a person.
const DefaultApprovalTimeout = 5 * time.Minute

// Tools says what a server may be asked to do. Names are the server's own, and * in one stands for any text.
type Tools struct {
	// Only is set if Allow was written. Then no other tool is offered, even if Allow is empty.
	Only  bool     `json:"only,omitempty"`
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
	// Unpinned lets the server's tools, prompts and instructions change unseen.
	Unpinned bool `json:"unpinned,omitempty"`
	// HeldInDev holds changes even in development, as the machine policy may ask.
	HeldInDev bool `json:"-"`
	// Rate bounds the calls to all tools together.
	Rate            Rate          `json:"rate,omitzero"`
	ApprovalTimeout time.Duration `json:"approval_timeout,omitempty"`
	Rules           []ToolRule    `json:"rules,omitempty"`
}

// ToolRule applies to each tool that Match names.
type ToolRule struct {
	Match   string  `json:"match"`
	Approve Approve `json:"approve,omitempty"`
	// Arguments is a JSON Schema that holds on top of the tool's own.
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Network holds allow rules that are open only while a call runs.
	Network []string `json:"network,omitempty"`
	// Rate bounds the calls to each of the tools.
	Rate Rate `json:"rate,omitzero"`
}

// Approve says when a person is asked before a call. The zero value leaves that to other rules.
type Approve string

// The times to ask.
const (
	ApproveNever  Approve = "never"
	ApproveOnce   Approve = "once"
	ApproveAlways Approve = "always"
)

func (a Approve) strictness() int {
	return slices.Index([]Approve{ApproveNever, ApproveOnce, ApproveAlways}, a)
}

// Rate is at most Calls in any span of Per. The zero value is no limit.
type Rate struct {
	Calls int           `json:"calls"`
	Per   time.Duration `json:"per"`
}

func (r Rate) String() string {
	per := map[time.Duration]string{time.Second: "a second", time.Minute: "a minute", time.Hour: "an hour", 24 * time.Hour: "a day"}[r.Per]
	calls := "calls"
	if r.Calls == 1 {
		calls = "call"
	}
	return fmt.Sprintf("%d %s %s", r.Calls, calls, cmp.Or(per, "in "+r.Per.String()))
}

// Restricts reports whether anything depends on a tool's name.
func (t *Tools) Restricts() bool { return t.Only || len(t.Deny)+len(t.Rules) > 0 }

// Offers reports whether a tool may be listed and called. What allows must match
// exactly; what denies also matches a name that only looks the same.
func (t *Tools) Offers(tool string) bool {
	return (!t.Only || slices.ContainsFunc(t.Allow, func(p string) bool { return glob(p, tool) })) &&
		!slices.ContainsFunc(t.Deny, func(p string) bool { return resembles(p, tool) })
}

// RulesFor returns the rules that apply to a tool. One that matches only a name
// that looks the same restricts the tool, and grants it nothing.
func (t *Tools) RulesFor(tool string) (rules []ToolRule) {
	for _, r := range t.Rules {
		if !resembles(r.Match, tool) {
			continue
		}
		if !glob(r.Match, tool) {
			if r.Network = nil; r.Approve == ApproveNever {
				r.Approve = ""
			}
		}
		rules = append(rules, r)
	}
	return rules
}

// ApproveFor says when a call to a tool needs a person. The rule that spells out
// most of the name decides, and among equals the strictest.
func (t *Tools) ApproveFor(tool string) Approve {
	approve, best := ApproveNever, -1
	for _, r := range t.Rules {
		if r.Approve == "" || !glob(r.Match, tool) && (r.Approve == ApproveNever || !resembles(r.Match, tool)) {
			continue
		}
		score := len(strings.ReplaceAll(r.Match, "*", ""))
		if !strings.Contains(r.Match, "*") {
			score = len(tool) + 1
		}
		if score > best || score == best && r.Approve.strictness() > approve.strictness() {
			approve, best = r.Approve, score
		}
	}
	return approve
}

// NetworkFor lists the rules that are open while a call to a tool runs.
func (t *Tools) NetworkFor(tool string) (rules []string) {
	for _, r := range t.RulesFor(tool) {
		rules = append(rules, r.Network...)
	}
	return rules
}

// Grants returns the rules that open some network, with nothing else of them.
func (t *Tools) Grants() (rules []ToolRule) {
	for _, r := range t.Rules {
		if len(r.Network) > 0 {
			rules = append(rules, ToolRule{Match: r.Match, Network: r.Network})
		}
	}
	return rules
}

// Unmatched lists the names in Deny and Rules that apply to none of these tools.
func (t *Tools) Unmatched(tools []string) []string {
	patterns := slices.Clone(t.Deny)
	for _, r := range t.Rules {
		patterns = append(patterns, r.Match)
	}
	return slices.DeleteFunc(patterns, func(p string) bool {
		return slices.ContainsFunc(tools, func(tool string) bool { return resembles(p, tool) })
	})
}

// ApprovalWait is how long a call waits for a person before it is denied.
func (t *Tools) ApprovalWait() time.Duration {
	return cmp.Or(t.ApprovalTimeout, DefaultApprovalTimeout)
}

func resembles(pattern, name string) bool {
	return glob(pattern, name) || glob(text.Fold(pattern), text.Fold(name))
}

func glob(pattern, name string) bool {
	head, pattern, starred := strings.Cut(pattern, "*")
	name, ok := strings.CutPrefix(name, head)
	if !ok || !starred {
		return ok && name == ""
	}
	for {
		part, rest, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(name, part)
		}
		if _, name, ok = strings.Cut(name, part); !ok {
			return false
		}
		pattern = rest
	}
}
