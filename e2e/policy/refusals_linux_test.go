package policy

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
)

func TestARefusedStartIsOnTheLog(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	w.Policy(v1 + "ceilings: {network: {allow: []}, filesystem: {read: []}}\n")
	w.Config("servers:\n  wide: {command: 'true', network: {allow: [other.test]}}\n")
	for line, want := range map[string]int{
		"exec wide": 1, "run wide": 1, "tools wide": 1, "call get {} wide": 1, "install wide": 1, "learn wide": 1, "serve": 1, "serve --manage": 1,
		"code --allow other.test": 1, "exec -- " + w.shifty: 1, "explain wide": 0,
	} {
		before := len(w.Audit(audit.Disconnect))
		r := w.Run(strings.Fields(line)...)
		added := w.Audit(audit.Disconnect)[before:]
		if len(added) != want || want > 0 && (added[0].Code != "machine_policy" || added[0].Server == "" || !strings.Contains(r.Stderr, added[0].Reason)) {
			t.Errorf("%s: recorded %+v, and said %s", line, added, r.Stderr)
		}
	}
}

func TestAClusterKeepsACeilingOnHostsOnlyIfItIsListed(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	const line = "explain --isolation kubernetes --image img --kubernetes guest_image=mine -- true"
	w.Policy(v1 + "ceilings: {network: {allow: []}}\n")
	w.refused(line, "ceilings.network.allow")
	w.Policy(v1 + "ceilings: {network: {allow: []}, isolation: [kubernetes]}\n")
	w.passes(line)
}
