package telemetry

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// collector keeps what it is sent. The Data messages have the shape of OTLP's requests.
type collector struct {
	url     string
	mu      sync.Mutex
	traces  tracepb.TracesData
	metrics metricspb.MetricsData
	logs    logspb.LogsData
}

var hexID = regexp.MustCompile(`(Id":")([0-9a-f]+)"`)

func newCollector(t *testing.T, protocol string) *collector {
	c := &collector{}
	take := func(route string, decode func(proto.Message) error) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		kept := map[string]proto.Message{
			"/v1/traces": &c.traces, "/opentelemetry.proto.collector.trace.v1.TraceService/Export": &c.traces,
			"/v1/metrics": &c.metrics, "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export": &c.metrics,
			"/v1/logs": &c.logs, "/opentelemetry.proto.collector.logs.v1.LogsService/Export": &c.logs,
		}[route]
		sent := kept.ProtoReflect().New().Interface()
		err := decode(sent)
		if err != nil {
			t.Errorf("%s: %v", route, err)
		}
		proto.Merge(kept, sent)
		return err
	}
	if protocol == "grpc" {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		testbed.Must(t, err)
		server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
			route, _ := grpc.MethodFromServerStream(stream)
			if err := take(route, func(m proto.Message) error { return stream.RecvMsg(m) }); err != nil {
				return err
			}
			return stream.SendMsg(&emptypb.Empty{})
		}))
		go func() { _ = server.Serve(l) }()
		t.Cleanup(server.Stop)
		c.url = "http://" + l.Addr().String()
		return c
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = take(r.URL.Path, func(m proto.Message) error {
			if protocol == "http/protobuf" {
				return proto.Unmarshal(body, m)
			}
			// OTLP's JSON has ids in hex, where protobuf's has base64.
			return protojson.Unmarshal(hexID.ReplaceAllFunc(body, func(field []byte) []byte {
				id, _ := hex.DecodeString(string(hexID.FindSubmatch(field)[2]))
				return fmt.Appendf(nil, `Id":%q`, base64.StdEncoding.EncodeToString(id))
			}), m)
		})
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

// spans returns all spans with this name.
func (c *collector) spans(name string) (found []*tracepb.Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, batch := range c.traces.ResourceSpans {
		for _, s := range batch.ScopeSpans[0].Spans {
			if s.Name == name {
				found = append(found, s)
			}
		}
	}
	return found
}

// metric returns the latest with this name.
func (c *collector) metric(name string) (found *metricspb.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, batch := range c.metrics.ResourceMetrics {
		for _, m := range batch.ScopeMetrics[0].Metrics {
			if m.Name == name {
				found = m
			}
		}
	}
	return found
}

func (c *collector) auditLines() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var lines strings.Builder
	for _, batch := range c.logs.ResourceLogs {
		for _, r := range batch.ScopeLogs[0].LogRecords {
			lines.WriteString(r.Body.GetStringValue() + "\n")
		}
	}
	return lines.String()
}

func (c *collector) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.traces.String() + "\n" + c.metrics.String() + "\n" + c.logs.String()
}

func valueOf(attributes []*commonpb.KeyValue, key string) string {
	for _, a := range attributes {
		if a.Key == key {
			return a.Value.GetStringValue()
		}
	}
	return ""
}
