package guard

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/consent"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// onceLasts is how long an approval under `approve: once` covers later calls.
const onceLasts = time.Hour

// question words a call for a person. The arguments come last, so that they can push nothing out of sight.
func question(m *manifest.Manifest, tool string, arguments wire.Value) consent.Question {
	name := text.Cut(tool, longestName)
	q := consent.Question{Kind: approval.Call, Server: m.Name, Tool: name, Summary: "a call to " + name, Terms: m.Digest() + tool, Wait: m.Tools.ApprovalWait()}
	var b strings.Builder
	fmt.Fprintf(&b, "Server: %s\nTool: %s\n", m.Name, text.Line(tool))
	if m.Tools.ApproveFor(tool) == manifest.ApproveOnce {
		q.Lasts = onceLasts
		b.WriteString("This also approves this client's calls to the tool for the next hour, with any arguments.\n")
	}
	if opened := opens(m, tool); len(opened) == 0 {
		b.WriteString("The call is granted nothing beyond what the server always has.\n")
	} else {
		b.WriteString("Network that opens while the call runs:\n")
		for _, rule := range opened {
			fmt.Fprintf(&b, "  %s\n", text.Line(rule))
		}
	}
	q.Detail = b.String() + "Arguments:\n" + consent.Arguments(arguments)
	return q
}

// opens lists what a call to the tool can reach, and the server can't between calls.
func opens(m *manifest.Manifest, tool string) []string {
	opened := m.Tools.NetworkFor(tool)
	if m.Network.Idle != manifest.IdleNone {
		return opened
	}
	var standing []string
	if m.Network.Mode == manifest.All {
		standing = append(standing, "every outside address")
	}
	for name, s := range m.Secrets {
		if !s.Expose {
			standing = append(standing, strings.Join(s.Hosts, ", ")+", with the secret "+name)
		}
	}
	slices.Sort(standing)
	return slices.Concat(opened, m.Network.Allow, standing)
}
