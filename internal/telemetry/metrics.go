package telemetry

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/telemetry/otlp"
)

// maxSeries bounds each metric, since servers and clients choose tools' names.
const maxSeries = 2000

// bounds are the upper ends of the buckets, in seconds.
var bounds = [...]float64{0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300}

type labels [3]string

// overflow stands for all series past maxSeries.
var overflow = labels{"\x00"}

type point struct {
	count   int64
	sum     float64
	buckets [len(bounds) + 1]otlp.Fixed
}

type kind int

const (
	counter kind = iota
	gauge
	histogram
)

type instrument struct {
	name, unit, help string
	kind             kind
	keys             labels
	series           map[labels]point
}

type metrics struct {
	since                    time.Time
	duration, active, events instrument
}

func newMetrics() *metrics {
	return &metrics{
		since: time.Now(),
		duration: instrument{
			"mcp.server.operation.duration", "s", "How long tool calls took.", histogram,
			labels{"bulkhead.server", "gen_ai.tool.name", "error.type"}, map[labels]point{},
		},
		active: instrument{"bulkhead.calls.active", "{call}", "Tool calls in flight.", gauge, labels{"bulkhead.server"}, map[labels]point{}},
		events: instrument{
			"bulkhead.events", "{event}", "Events on the audit log.", counter,
			labels{"bulkhead.server", "bulkhead.event", "bulkhead.code"}, map[labels]point{},
		},
	}
}

func (in instrument) add(l labels, count int64, seconds float64) {
	if _, known := in.series[l]; !known && len(in.series) >= maxSeries {
		l = overflow
	}
	p := in.series[l]
	p.count += count
	if in.kind == histogram {
		bucket, _ := slices.BinarySearch(bounds[:], seconds)
		p.sum += seconds
		p.buckets[bucket]++
	}
	in.series[l] = p
}

func (m *metrics) count(r audit.Record) {
	m.events.add(labels{r.Server, string(r.Event), r.Code}, int64(cmp.Or(r.Count, 1)), 0)
}

func (m *metrics) begin(r audit.Record) { m.active.add(labels{r.Server}, 1, 0) }

func (m *metrics) end(r audit.Record, took time.Duration) {
	m.active.add(labels{r.Server}, -1, 0)
	m.duration.add(labels{r.Server, r.Tool, errorType(r)}, 1, took.Seconds())
}

func (t *Telemetry) snapshot() *metrics {
	t.mu.Lock()
	defer t.mu.Unlock()
	m := *t.metrics
	for _, in := range m.all() {
		in.series = maps.Clone(in.series)
	}
	return &m
}

func (m *metrics) all() []*instrument { return []*instrument{&m.duration, &m.active, &m.events} }

func (in instrument) attributes(l labels) (all []otlp.Attribute) {
	if l == overflow {
		return []otlp.Attribute{attribute("otel.metric.overflow", true)}
	}
	if in.kind == histogram {
		all = append(all, attribute("mcp.method.name", "tools/call"))
	}
	for i, value := range l {
		if value != "" {
			all = append(all, attribute(in.keys[i], value))
		}
	}
	return all
}

func (m *metrics) messages() (all []otlp.Message) {
	const cumulative = otlp.Enum(2)
	now := nanos(time.Now())
	for _, in := range m.all() {
		var points []otlp.Message
		for l, p := range in.series {
			point, attributes := otlp.Message{otlp.F(2, "startTimeUnixNano", nanos(m.since)), otlp.F(3, "timeUnixNano", now)}, otlp.Attributes(in.attributes(l)...)
			if in.kind == histogram {
				point = append(point, otlp.F(4, "count", otlp.Fixed(p.count)), otlp.F(5, "sum", p.sum),
					otlp.F(6, "bucketCounts", p.buckets[:]), otlp.F(7, "explicitBounds", bounds[:]), otlp.F(9, "attributes", attributes))
			} else {
				point = append(point, otlp.F(6, "asInt", otlp.Fixed(p.count)), otlp.F(7, "attributes", attributes))
			}
			points = append(points, point)
		}
		body := otlp.Message{otlp.F(1, "dataPoints", points), otlp.F(2, "aggregationTemporality", cumulative)}
		data := otlp.F(9, "histogram", body)
		if in.kind != histogram {
			data = otlp.F(7, "sum", append(body, otlp.F(3, "isMonotonic", in.kind == counter)))
		}
		if points != nil {
			all = append(all, otlp.Message{otlp.F(1, "name", in.name), otlp.F(2, "description", in.help), otlp.F(3, "unit", in.unit), data})
		}
	}
	return all
}
