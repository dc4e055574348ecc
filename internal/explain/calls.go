package explain

import (
	"maps"
	"slices"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

func (r *Report) addCalls(m *manifest.Manifest) {
	for _, tool := range m.Tools.Grants() {
		if r.CallNetwork == nil {
			r.CallNetwork = map[string][]string{}
		}
		r.CallNetwork[tool.Match] = tool.Network
	}
}

func (r Report) calls(p *page) {
	var rules []string
	for _, tool := range slices.Sorted(maps.Keys(r.CallNetwork)) {
		for _, rule := range r.CallNetwork[tool] {
			rules = append(rules, rule+", only during a call to "+tool)
		}
	}
	p.row("per call", rules...)
	if r.Network.Idle == manifest.IdleNone {
		p.row("idle", "no network between tool calls")
	}
}
