package telemetry

import (
	"context"
	"io"
	"strings"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/telemetry/otlp"
	"github.com/bulkhead/bulkhead/internal/text"
)

// message has the stored line as its body, so that the chain can be checked on the copy.
func (s stored) message() otlp.Message {
	const info, warning = 9, 13
	severity := otlp.Enum(info)
	if s.Event == audit.ToolBlocked || s.Event == audit.EgressBlocked || s.Event == audit.LimitHit {
		severity = warning
	}
	m := otlp.Message{
		otlp.F(1, "timeUnixNano", nanos(s.at)),
		otlp.F(2, "severityNumber", severity),
		otlp.F(5, "body", otlp.Any(strings.TrimSuffix(s.line, "\n"))),
		otlp.F(6, "attributes", otlp.Attributes(subject(s.Record)...)),
		otlp.F(12, "eventName", "bulkhead."+string(s.Event)),
	}
	if s.span.sampled {
		m = append(m, otlp.F(9, "traceId", otlp.ID(s.span.trace[:])), otlp.F(10, "spanId", otlp.ID(s.span.id[:])))
	}
	return m
}

func writing(w io.Writer) func(context.Context, []stored) error {
	return func(_ context.Context, batch []stored) error {
		var lines strings.Builder
		for _, s := range batch {
			lines.WriteString(text.JSON(s.line) + "\n")
		}
		_, err := io.WriteString(w, lines.String())
		return err
	}
}
