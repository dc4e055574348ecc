package policy

import (
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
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

func TestAnAgentCantAskForMoreThanTheCeiling(t *testing.T) {
	w := newWorld(t)
	if w == nil {
		return
	}
	w.Policy(v1 + "ceilings: {network: {allow: [api.example.test]}}\n")
	w.Config("servers:\n" + w.entry("own"))
	talk := testbed.NewTalk(t, w.Command("serve", "--manage"))
	talk.Open()
	widen := func(host string) {
		talk.Send(`{"jsonrpc":"2.0","id":"` + host + `","method":"tools/call","params":{"name":"bulkhead_widen","arguments":{"server":"own","reason":"a test","allow":["` + host + `"]}}}`)
	}
	widen("other.test")
	talk.Expect(`"id":"other.test"`, `"isError":true`, "ceilings.network.allow")
	if results := w.Audit(audit.ToolResult); len(results) != 1 || results[0].Code != "machine_policy" {
		t.Errorf("got %+v", results)
	}
	widen("api.example.test")
	testbed.Eventually(t, "a person is asked", func() bool { return strings.Contains(w.Run("approve", "--list").Stdout, "widening") })
	w.passes("approve --yes", "approved")
	talk.Expect(`"id":"api.example.test"`, "structuredContent")
}
