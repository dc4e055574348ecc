package otlp

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/bulkhead/bulkhead/internal/version"
)

// Signal is a kind of telemetry.
type Signal string

// The signals.
const (
	Traces  Signal = "traces"
	Metrics Signal = "metrics"
	Logs    Signal = "logs"
)

const (
	protobuf, jsonProtocol, grpc = "http/protobuf", "http/json", "grpc"
	exportTimeout                = 10 * time.Second
)

// Environment looks up OpenTelemetry's standard variables.
type Environment func(name string) string

// Exporter returns nil if the signal has no endpoint, or is turned off.
func (env Environment) Exporter(signal Signal) (*Exporter, error) {
	upper := strings.ToUpper(string(signal))
	setting := func(name string) string {
		return strings.TrimSpace(cmp.Or(env("OTEL_EXPORTER_OTLP_"+upper+"_"+name), env("OTEL_EXPORTER_OTLP_"+name)))
	}
	endpoint := setting("ENDPOINT")
	if endpoint == "" || strings.EqualFold(env("OTEL_SDK_DISABLED"), "true") || !strings.Contains(cmp.Or(env("OTEL_"+upper+"_EXPORTER"), "otlp"), "otlp") {
		return nil, nil
	}
	// No value is quoted: an endpoint or a header may hold a key.
	u, err := url.Parse(endpoint)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("the endpoint for %s is not an http:// or https:// URL", signal)
	}
	e := &Exporter{signal: signal, protocol: cmp.Or(setting("PROTOCOL"), protobuf), header: http.Header{}, resource: env.resource()}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 2 * time.Minute, ForceAttemptHTTP2: true}
	switch e.protocol {
	case grpc:
		service := map[Signal]string{Traces: "trace.v1.Trace", Metrics: "metrics.v1.Metrics", Logs: "logs.v1.Logs"}[signal]
		u.Path, transport.Protocols = "/opentelemetry.proto.collector."+service+"Service/Export", new(http.Protocols)
		transport.Protocols.SetHTTP2(true)
		transport.Protocols.SetUnencryptedHTTP2(true)
	case protobuf, jsonProtocol:
		if env("OTEL_EXPORTER_OTLP_"+upper+"_ENDPOINT") == "" {
			u = u.JoinPath("v1", string(signal))
		}
	default:
		return nil, fmt.Errorf("the protocol for %s is not %s, %s or %s", signal, protobuf, jsonProtocol, grpc)
	}
	for _, pair := range pairs(setting("HEADERS")) {
		if !httpguts.ValidHeaderFieldName(pair[0]) || !httpguts.ValidHeaderFieldValue(pair[1]) {
			return nil, fmt.Errorf("the headers for %s are not of the form name=value,name=value", signal)
		}
		e.header.Add(pair[0], pair[1])
	}
	if transport.TLSClientConfig, err = loadTLS(setting("CERTIFICATE"), setting("CLIENT_CERTIFICATE"), setting("CLIENT_KEY")); err != nil {
		return nil, fmt.Errorf("the certificates for %s: %w", signal, err)
	}
	// A redirect would take the headers elsewhere.
	e.url, e.client = u, &http.Client{Transport: transport, Timeout: exportTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return e, nil
}

func loadTLS(roots, cert, key string) (*tls.Config, error) {
	c := &tls.Config{}
	if roots != "" {
		data, err := os.ReadFile(roots)
		if c.RootCAs = x509.NewCertPool(); err != nil || !c.RootCAs.AppendCertsFromPEM(data) {
			return nil, cmp.Or(err, fmt.Errorf("%s holds none in PEM form", roots))
		}
	}
	if cert == "" && key == "" {
		return c, nil
	}
	pair, err := tls.LoadX509KeyPair(cert, key)
	c.Certificates = []tls.Certificate{pair}
	return c, err
}

// pairs reads name=value,name=value, with percent escapes in the values.
func pairs(list string) (all [][2]string) {
	for item := range strings.SplitSeq(list, ",") {
		name, value, _ := strings.Cut(item, "=")
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
		if name = strings.TrimSpace(name); name != "" {
			all = append(all, [2]string{name, strings.TrimSpace(value)})
		}
	}
	return all
}

func (env Environment) resource() Message {
	host, _ := os.Hostname()
	// Counters of two processes must not be taken for one.
	values := map[string]string{"service.name": "bulkhead", "service.version": version.String(), "service.instance.id": fmt.Sprintf("%s-%d", host, os.Getpid())}
	for _, pair := range pairs(env("OTEL_RESOURCE_ATTRIBUTES")) {
		values[pair[0]] = pair[1]
	}
	values["service.name"] = cmp.Or(env("OTEL_SERVICE_NAME"), values["service.name"])
	var attributes []Attribute
	for key, value := range values {
		attributes = append(attributes, Attribute{key, value})
	}
	return Message{F(1, "attributes", Attributes(attributes...))}
}
