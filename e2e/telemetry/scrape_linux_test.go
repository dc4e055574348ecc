package telemetry

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAnEndpointIsScrapedPrintsItsLogAndContinuesAHeader(t *testing.T) {
	c, u := newCollector(t, "http/protobuf"), testbed.NewUser(t)
	u.Env = append(u.Env, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+c.url+"/v1/traces")
	cmd := u.Command("run", "--http", "127.0.0.1:0", "--no-auth", "--metrics", "0", "--audit-to", "stdout", "--", testbed.Sample(t), "legacy")
	printed, err := os.Create(filepath.Join(u.Dir, "stdout"))
	testbed.Must(t, err)
	defer printed.Close()
	cmd.Stdout = printed
	e := u.Listening(cmd)

	session := ""
	post := func(message string) string {
		r, err := http.NewRequest(http.MethodPost, e.URL, strings.NewReader(message))
		testbed.Must(t, err)
		r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "Traceparent": {traceparent}}
		if session != "" {
			r.Header.Set("Mcp-Session-Id", session)
		}
		response, err := http.DefaultClient.Do(r)
		testbed.Must(t, err)
		defer response.Body.Close()
		if session == "" {
			session = response.Header.Get("Mcp-Session-Id")
		}
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	post(testbed.Initialize)
	post(testbed.Initialized)
	for range 3 {
		if answer := post(call("1", "echo", "", `{"text":"private-argument"}`)); !strings.Contains(answer, "echo private-argument") {
			t.Fatal(answer)
		}
	}
	post(call("2", "odd\"\\\nname", "", `{}`))

	address := regexp.MustCompile(`metrics are at (\S+)`).FindStringSubmatch(e.Stderr())[1]
	var page string
	testbed.Eventually(t, "three calls are counted", func() bool {
		response, err := http.Get(address)
		testbed.Must(t, err)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		page = string(body)
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families, err := parser.TextToMetricFamilies(strings.NewReader(page))
		testbed.Must(t, err)
		for _, m := range families["mcp_server_operation_duration_seconds"].GetMetric() {
			if m.GetHistogram().GetSampleCount() == 3 && strings.Contains(m.String(), "echo") {
				return true
			}
		}
		return false
	})
	if strings.Contains(page, "private-") {
		t.Error(page)
	}
	testbed.Eventually(t, "the whole log is printed", func() bool {
		copied, _ := os.ReadFile(printed.Name())
		return string(copied) == u.Run("audit", "--json").Want(t, 0, "tool_result").Stdout
	})
	testbed.Eventually(t, "the spans arrive", func() bool { return len(c.spans("tools/call echo")) == 3 })
	if s := c.spans("tools/call echo")[0]; hex.EncodeToString(s.TraceId) != traceID {
		t.Errorf("the header's trace was not continued: %v", s)
	}

	metrics, err := url.Parse(address)
	testbed.Must(t, err)
	target := "localhost:" + metrics.Port()
	u.Run("explain", "--target", target, "--allow", target, "--", "true").Want(t, 1, "Bulkhead itself listens there")
}
