package kubernetes

import (
	"fmt"
	"strings"
	"testing"
)

// playKubectl runs a script in kubectl's place.
func playKubectl(script string) kubectl {
	return kubectl{path: "/bin/sh", flags: []string{"-c", script}}
}

func TestKubectlsOutputIsBounded(t *testing.T) {
	endless := playKubectl(`printf '{"type": "'; exec tr '\0' a </dev/zero`)
	if _, err := endless.output(t.Context(), nil, "get"); !strings.Contains(fmt.Sprint(err), "larger than 16 MiB") {
		t.Errorf("a call gave %v", err)
	}
	if err := newWatch(t.Context(), endless, podState{}, false).untilRunning(t.Context(), serverContainer); !strings.Contains(fmt.Sprint(err), "can't be read") {
		t.Errorf("a watch gave %v", err)
	}
}

func TestAWatchOutlastsAnErrorEventButNotNoise(t *testing.T) {
	const running = `echo '{"type": "MODIFIED", "object": {"status": {"containerStatuses": [{"name": "server", "state": {"running": {}}}]}}}'; exec sleep 100`
	for first, understood := range map[string]bool{`{"type": "ERROR", "object": {"kind": "Status", "status": "Failure"}}`: true, "noise": false} {
		w := newWatch(t.Context(), playKubectl("echo '"+first+"'; "+running), podState{}, true)
		if err := w.untilRunning(t.Context(), serverContainer); (err == nil) != understood {
			t.Errorf("after %s: %v", first, err)
		}
	}
}
