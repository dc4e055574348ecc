package cli

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/status"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestJSONKeepsItsValueAndHoldsNothingThatATerminalActsOn(t *testing.T) {
	const controls = "\x1b\x7f\u009b\u202e\U000e0041"
	line := status.Line{Text: "é\n" + controls}
	var report, log strings.Builder
	testbed.Must(t, printJSON(&report, line))
	testbed.Must(t, printLog(&log, []status.Line{line}, true))
	for _, out := range []string{report.String(), log.String()} {
		var back status.Line
		testbed.Must(t, json.Unmarshal([]byte(out), &back))
		if back != line || strings.ContainsAny(out, controls) || !strings.HasSuffix(out, "}\n") {
			t.Errorf("got %q", out)
		}
	}
}
