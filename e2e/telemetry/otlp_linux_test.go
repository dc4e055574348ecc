package telemetry

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

const (
	traceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	clientSpan  = "00f067aa0ba902b7"
	traceparent = "00-" + traceID + "-" + clientSpan + "-01"
)

func call(id, tool, meta, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":%q,"_meta":{%s},"arguments":%s}}`, id, tool, meta, arguments)
}

func TestACallIsTracedWithItsConnectionsAndNothingPrivate(t *testing.T) {
	testbed.Binary(t)
	testbed.Tool(t, "node")
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	const token = "private-token-0123456789abcdef"
	n.HTTPS("api.example.test:443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "private-result ", r.Header.Get("Authorization") == "Bearer "+token)
	}))
	const script = `fetch('https://api.example.test/?q=private-query', {headers: {authorization: 'Bearer ' + process.env.TOKEN}})` +
		`.then(r => r.text()).then(console.log).then(() => fetch('https://other.example.test')).catch(() => {})`
	for _, protocol := range []string{"http/protobuf", "http/json", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			c, u := newCollector(t, protocol), n.User(t)
			u.Env = append(u.Env, "TOKEN="+token, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol)
			talk := testbed.NewTalk(t, u.Command("code", "--audit-to", "otlp", "--secret", "TOKEN@api.example.test"))
			talk.Open()
			talk.Send(call("good", "execute_code", `"traceparent":"`+traceparent+`"`, fmt.Sprintf(`{"language":"javascript","code":%q}`, script)))
			talk.Expect(`"id":"good"`, "private-result true")
			talk.Send(call("bad", "read_data", "", `{"path":["private-argument"],"private-key":1}`))
			talk.Expect(`"id":"bad"`, `"isError":true`)
			talk.End()

			only := func(name string) *tracepb.Span {
				t.Helper()
				if spans := c.spans(name); len(spans) > 0 {
					return spans[0]
				}
				t.Fatalf("no span is called %q in\n%s", name, c)
				return nil
			}
			good := only("tools/call execute_code")
			if hex.EncodeToString(good.TraceId) != traceID || hex.EncodeToString(good.ParentSpanId) != clientSpan || good.EndTimeUnixNano <= good.StartTimeUnixNano || good.Status != nil {
				t.Errorf("the call's span doesn't continue the client's: %v", good)
			}
			for name, failed := range map[string]bool{"use secret api.example.test": false, "connect other.example.test": true} {
				s := only(name)
				if !bytes.Equal(s.ParentSpanId, good.SpanId) || !bytes.Equal(s.TraceId, good.TraceId) || failed != (s.Status.GetCode() == tracepb.Status_STATUS_CODE_ERROR) {
					t.Errorf("beneath %v is %v", good, s)
				}
			}
			if bad := only("tools/call read_data"); bytes.Equal(bad.TraceId, good.TraceId) || valueOf(bad.Attributes, "error.type") == "" {
				t.Errorf("the refused call: %v", bad)
			}
			var calls uint64
			for _, p := range c.metric("mcp.server.operation.duration").GetHistogram().GetDataPoints() {
				if valueOf(p.Attributes, "gen_ai.tool.name") == "execute_code" && p.GetSum() > 0 {
					calls += p.Count
				}
			}
			if calls != 1 {
				t.Errorf("%d calls were measured in\n%s", calls, c)
			}
			if log := u.Run("audit", "--json").Want(t, 0, "secret_used").Stdout; c.auditLines() != log {
				t.Errorf("the copy is\n%s\nand the log\n%s", c.auditLines(), log)
			}
			if strings.Contains(c.String(), "private-") {
				t.Errorf("something private was sent:\n%s", c)
			}
		})
	}
}

func TestAStuckCollectorHoldsUpNoCallAndNoExit(t *testing.T) {
	asked, release := make(chan struct{}, 100), make(chan struct{})
	stuck := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		asked <- struct{}{}
		<-release
	}))
	defer stuck.Close()
	defer close(release)
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+stuck.URL)
	talk := testbed.NewTalk(t, u.Command("run", "--audit-to", "otlp", "--", testbed.Sample(t), "legacy"))
	talk.Open()
	<-asked
	talk.Send(call("1", "echo", "", `{"text":"through"}`))
	talk.Expect(`"id":"1"`, "through")
	if status, _ := talk.End(); status != 0 || !strings.Contains(talk.Stderr(), "can't send") {
		t.Errorf("status %d, and the loss was not reported: %s", status, talk.Stderr())
	}
}

func TestADestinationThatCantWorkRefusesTheStart(t *testing.T) {
	u := testbed.NewUser(t)
	for place, want := range map[string]string{"otlp": "OTEL_EXPORTER_OTLP_ENDPOINT", "stdout": "needs --http", "syslog": "neither stdout nor otlp"} {
		u.Run("run", "--audit-to", place, "--", testbed.Sample(t), "legacy").Want(t, 2, want)
	}
}
