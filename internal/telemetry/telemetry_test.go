package telemetry

import (
	"fmt"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/bulkhead/bulkhead/internal/audit"
)

func TestABadTraceparentIsNone(t *testing.T) {
	const good = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	if !parseTraceparent(good).sampled || !parseTraceparent("01"+good[2:]+"-more").sampled {
		t.Error("a good one was refused")
	}
	for _, bad := range []string{"", good[1:], strings.ToUpper(good), good + "-more", "ff" + good[2:], strings.Replace(good, "a", "g", 1), good[:36] + strings.Repeat("0", 16) + "-01"} {
		if parseTraceparent(bad) != (spanContext{}) {
			t.Errorf("%q was taken", bad)
		}
	}
}

func TestASpanHasNoPath(t *testing.T) {
	for target, want := range map[string]string{
		"POST https://api.example.com/repos/an-argument": "POST api.example.com 443",
		"http://[2001:db8::1]:81/a%zz b":                 " 2001:db8::1 81",
		"example.com:22":                                 " example.com 22",
		"example.com":                                    " example.com 0",
	} {
		if method, host, port := splitTarget(target); fmt.Sprint(method, " ", host, " ", port) != want {
			t.Errorf("%s: got %s %s %d", target, method, host, port)
		}
	}
}

func TestAnyNumberOfOddNamesCanBeScraped(t *testing.T) {
	m := newMetrics()
	for i := range 2 * maxSeries {
		m.end(audit.Record{Server: "s", Tool: fmt.Sprint("\"} 1\n\\\xff", i)}, 0)
	}
	var page strings.Builder
	m.duration.expose(&page)
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(page.String()))
	if n := len(families["mcp_server_operation_duration_seconds"].GetMetric()); err != nil || n != maxSeries+1 {
		t.Errorf("%d series: %v", n, err)
	}
}
