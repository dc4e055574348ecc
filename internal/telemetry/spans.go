package telemetry

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/telemetry/otlp"
)

// maxParents bounds the calls that one connection is shown beneath.
const maxParents = 16

type spanContext struct {
	trace   [16]byte
	id      [8]byte
	sampled bool
}

// span is a call, or what happened on the network during one.
type span struct {
	spanContext
	parent     [8]byte
	start, end time.Time
	// record is a call's last, or else the only one.
	record audit.Record
}

// trace returns the span of the call that a record belongs to, if there is just one.
func (t *Telemetry) trace(r audit.Record, at time.Time) spanContext {
	call := t.open[r.Call]
	switch r.Event {
	case audit.ToolCall:
		call = t.begin(parseTraceparent(r.Traceparent), r, at)
		t.open[r.Call] = call
		t.metrics.begin(r)
	case audit.ToolResult:
		if call != nil {
			delete(t.open, r.Call)
			t.metrics.end(r, at.Sub(call.start))
			call.record, call.end = r, at
			t.emit(call)
		}
	case audit.ToolBlocked:
		if r.Tool != "" {
			call = t.begin(parseTraceparent(r.Traceparent), r, at)
			t.emit(call)
		}
	case audit.EgressAllowed, audit.EgressBlocked, audit.SecretUsed:
		for _, id := range append([]string{r.Call}, r.Calls[:min(len(r.Calls), maxParents)]...) {
			if parent := t.open[id]; parent != nil && parent.sampled {
				s := t.begin(parent.spanContext, r, at)
				s.sampled = true
				t.emit(s)
			}
		}
	}
	if call == nil {
		return spanContext{}
	}
	return call.spanContext
}

func (t *Telemetry) begin(parent spanContext, r audit.Record, at time.Time) *span {
	s := &span{spanContext: parent, parent: parent.id, start: at, end: at, record: r}
	if _, _ = rand.Read(s.id[:]); parent.id == [8]byte{} {
		_, _ = rand.Read(s.trace[:])
	}
	s.sampled = t.spans != nil && t.sample.takes(s)
	return s
}

func (t *Telemetry) emit(s *span) {
	if s.sampled {
		t.spans.add(*s)
	}
}

// parseTraceparent reads W3C Trace Context, and returns nothing for a bad value.
func parseTraceparent(s string) spanContext {
	parts := strings.SplitN(s, "-", 5)
	if len(parts) < 4 || len(parts[0]) != 2 || len(parts[1]) != 32 || len(parts[2]) != 16 || len(parts[3]) != 2 {
		return spanContext{}
	}
	digits := strings.Join(parts[:4], "")
	raw, err := hex.DecodeString(digits)
	if err != nil || digits != strings.ToLower(digits) || raw[0] == 0xff || raw[0] == 0 && len(parts) > 4 {
		return spanContext{}
	}
	c := spanContext{[16]byte(raw[1:17]), [8]byte(raw[17:25]), raw[25]&1 == 1}
	if c.trace == [16]byte{} || c.id == [8]byte{} {
		return spanContext{}
	}
	return c
}

// sampler keeps a share of traces.
type sampler struct {
	share float64
	// own ignores the client's choice.
	own bool
}

func samplerOf(env otlp.Environment) sampler {
	name, parentBased := strings.CutPrefix(cmp.Or(env("OTEL_TRACES_SAMPLER"), "parentbased_"), "parentbased_")
	s := sampler{share: 1, own: !parentBased}
	if share, err := strconv.ParseFloat(env("OTEL_TRACES_SAMPLER_ARG"), 64); name == "traceidratio" && err == nil {
		s.share = share
	} else if name == "always_off" {
		s.share = 0
	}
	return s
}

func (p sampler) takes(s *span) bool {
	if !p.own && s.parent != [8]byte{} {
		return s.sampled
	}
	return float64(binary.BigEndian.Uint64(s.trace[8:])>>11)/(1<<53) < p.share
}

func nanos(t time.Time) otlp.Fixed { return otlp.Fixed(t.UnixNano()) }

func attribute(key string, value any) otlp.Attribute { return otlp.Attribute{Key: key, Value: value} }

// subject has no reason and no target, whose words a call's arguments may have shaped.
func subject(r audit.Record) []otlp.Attribute {
	return []otlp.Attribute{
		attribute("bulkhead.server", r.Server), attribute("bulkhead.tenant", r.Tenant), attribute("bulkhead.call", r.Call),
		attribute("bulkhead.code", r.Code), attribute("gen_ai.tool.name", r.Tool),
	}
}

// errorType is empty unless the record tells of a failure.
func errorType(r audit.Record) string {
	if r.Event == audit.ToolBlocked || r.Event == audit.EgressBlocked || r.Event == audit.ToolResult && r.Code != "ok" && r.Code != "input_required" {
		return r.Code
	}
	return ""
}

func (s span) message() otlp.Message {
	const server, client, failed = 2, 3, 2
	r := s.record
	name, kind, attributes := "tools/call "+r.Tool, otlp.Enum(server), append(subject(r), attribute("error.type", errorType(r)))
	if r.Event == audit.ToolResult || r.Event == audit.ToolBlocked {
		attributes = append(attributes, attribute("mcp.method.name", "tools/call"), attribute("gen_ai.operation.name", "execute_tool"))
	} else {
		method, host, port := splitTarget(r.Target)
		name, kind = cmp.Or(method, "connect"), client
		if r.Event == audit.SecretUsed {
			name = "use secret"
		}
		name = strings.TrimSpace(name + " " + host)
		attributes = append(attributes, attribute("http.request.method", method), attribute("server.address", host), attribute("bulkhead.secret", r.Secret))
		if port != 0 {
			attributes = append(attributes, attribute("server.port", int64(port)))
		}
	}
	m := otlp.Message{
		otlp.F(1, "traceId", otlp.ID(s.trace[:])), otlp.F(2, "spanId", otlp.ID(s.id[:])), otlp.F(5, "name", name), otlp.F(6, "kind", kind),
		otlp.F(7, "startTimeUnixNano", nanos(s.start)), otlp.F(8, "endTimeUnixNano", nanos(s.end)), otlp.F(9, "attributes", otlp.Attributes(attributes...)),
	}
	if s.parent != [8]byte{} {
		m = append(m, otlp.F(4, "parentSpanId", otlp.ID(s.parent[:])))
	}
	if errorType(r) != "" {
		m = append(m, otlp.F(15, "status", otlp.Message{otlp.F(3, "code", otlp.Enum(failed))}))
	}
	return m
}

// splitTarget leaves a request's path out, since servers put arguments there.
func splitTarget(target string) (method, host string, port uint16) {
	if before, after, ok := strings.Cut(target, " "); ok && strings.Contains(after, "://") {
		method, target = before, after
	}
	if scheme, rest, ok := strings.Cut(target, "://"); ok {
		target, _, _ = strings.Cut(rest, "/")
		port = rule.DefaultPort(scheme)
	}
	u, err := url.Parse("//" + target)
	if err != nil {
		return method, "", 0
	}
	if n, err := strconv.ParseUint(u.Port(), 10, 16); err == nil {
		port = uint16(n)
	}
	return method, u.Hostname(), port
}
