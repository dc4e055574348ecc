package explain

import (
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
)

// Pins says what becomes of a change in a server's tools, prompts or instructions.
type Pins struct {
	// Changes is "held", "reported" or "passed".
	Changes string `json:"changes"`
	// File is where the pins are kept, if there are any yet.
	File string `json:"file,omitempty"`
}

// addToolRules reports whether the server has pins.
func (r *Report) addToolRules(m *manifest.Manifest) (pinned bool) {
	if r.Tools = m.Tools; m.Builtin != "" {
		return false
	}
	if r.Pins = (Pins{Changes: "passed"}); !pin.Applies(m) {
		return false
	}
	if r.Pins.Changes = "held"; m.Dev && !m.Tools.HeldInDev {
		r.Pins.Changes = "reported"
	}
	return true
}

func (r *Report) addTools(state string, m *manifest.Manifest) {
	if !r.addToolRules(m) {
		return
	}
	store := pin.Store{State: state}
	_, pinned, err := store.Read(m)
	if r.refuse(err); pinned || err != nil {
		r.Pins.File = store.File(m)
	}
}

func (r Report) tools(p *page) {
	t := r.Tools
	if t.Only {
		p.row("only tools", orNothing(wrap(t.Allow))...)
	}
	p.row("never tools", wrap(t.Deny)...)
	if t.Rate.Calls > 0 {
		p.row("rate", "at most "+t.Rate.String())
	}
	for _, rule := range t.Rules {
		lines := []string{rule.Match, map[manifest.Approve]string{
			manifest.ApproveAlways: "  a person approves each call, within " + t.ApprovalWait().String(),
			manifest.ApproveOnce:   "  a person approves once, within " + t.ApprovalWait().String(),
			manifest.ApproveNever:  "  needs no approval",
		}[rule.Approve]}
		if rule.Arguments != nil {
			lines = append(lines, "  arguments must fit "+string(rule.Arguments))
		}
		if rule.Rate.Calls > 0 {
			lines = append(lines, "  at most "+rule.Rate.String())
		}
		if rule.Network != nil {
			lines = append(lines, "  during a call, also "+strings.Join(rule.Network, "; "))
		}
		p.row("tool", lines...)
	}
	p.row("pins", map[string]string{
		"held":     "changed tools, prompts and instructions are held until you approve",
		"reported": "changed tools, prompts and instructions are reported, and not held",
		"passed":   "off: tools, prompts and instructions may change unseen",
	}[r.Pins.Changes], r.Pins.File)
}
