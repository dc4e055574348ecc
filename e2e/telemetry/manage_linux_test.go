package telemetry

import (
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestACallByNameContinuesTheClientsTrace(t *testing.T) {
	c, u := newCollector(t, "http/protobuf"), testbed.NewUser(t)
	u.Env = append(u.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url)
	u.Config(fmt.Sprintf("servers: {s: {command: %q, args: [legacy]}}\n", testbed.Sample(t)))
	talk := testbed.NewTalk(t, u.Command("serve", "--manage"))
	talk.Open()
	talk.Send(call("1", "bulkhead_call", `"traceparent":"`+traceparent+`"`, `{"name":"s__echo","arguments":{"text":"through"}}`))
	talk.Expect(`"id":"1"`, "through")
	talk.End()
	for _, name := range []string{"tools/call bulkhead_call", "tools/call echo"} {
		if spans := c.spans(name); len(spans) != 1 || hex.EncodeToString(spans[0].TraceId) != traceID {
			t.Errorf("%s: got %v", name, spans)
		}
	}
}
