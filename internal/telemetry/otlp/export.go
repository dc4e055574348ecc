package otlp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"
)

const attempts = 4

// Exporter sends one signal.
type Exporter struct {
	signal   Signal
	protocol string
	url      *url.URL
	header   http.Header
	client   *http.Client
	resource Message
	// prepare, if set, does what a start needn't wait for.
	prepare func()
}

// Route replaces the proxy and the roots that variables would choose. It comes before the first Export.
func (e *Exporter) Route(proxy func(*http.Request) (*url.URL, error), roots func() *x509.CertPool) {
	transport := e.client.Transport.(*http.Transport)
	transport.Proxy = proxy
	e.prepare = sync.OnceFunc(func() { transport.TLSClientConfig.RootCAs = roots() })
}

// passing marks a failure that is worth another try, after at least so long.
type passing struct {
	error
	after time.Duration
}

// Export sends spans, metrics or log records. It tries again where OTLP says to, until ctx ends.
func (e *Exporter) Export(ctx context.Context, items []Message) error {
	names := map[Signal][2]string{Traces: {"Spans", "spans"}, Metrics: {"Metrics", "metrics"}, Logs: {"Logs", "logRecords"}}[e.signal]
	scope := Message{F(1, "scope", Message{F(1, "name", "bulkhead")}), F(2, names[1], items)}
	request := Message{F(1, "resource"+names[0], []Message{{F(1, "resource", e.resource), F(2, "scope"+names[0], []Message{scope})}})}
	body, mediaType, err := e.encode(request)
	for attempt, pause := 1, 250*time.Millisecond; err == nil; attempt, pause = attempt+1, 2*pause {
		err = e.post(ctx, body, mediaType)
		failure, again := errors.AsType[passing](err)
		if !again || attempt == attempts {
			break
		}
		select {
		case <-time.After(max(min(failure.after, time.Minute), pause+rand.N(pause))):
			err = nil
		case <-ctx.Done():
		}
	}
	if err != nil {
		return fmt.Errorf("can't send %s to %s: %w", e.signal, e.url.Host, err)
	}
	return nil
}

func (e *Exporter) encode(request Message) (body []byte, mediaType string, err error) {
	switch e.protocol {
	case jsonProtocol:
		body, err = json.Marshal(plain(request))
		return body, "application/json", err
	case grpc:
		const prefix = 5 // not compressed, and the length
		body = request.proto(make([]byte, prefix))
		binary.BigEndian.PutUint32(body[1:], uint32(len(body)-prefix))
		return body, "application/grpc", nil
	}
	return request.proto(nil), "application/x-protobuf", nil
}

func (e *Exporter) post(ctx context.Context, body []byte, mediaType string) error {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header = e.header.Clone()
	if r.Header.Set("Content-Type", mediaType); e.protocol == grpc {
		r.Header.Set("TE", "trailers")
	}
	if e.prepare != nil {
		e.prepare()
	}
	response, err := e.client.Do(r)
	if err != nil {
		return passing{error: errors.Unwrap(err)} // without the URL
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 1<<20) // the trailers follow it
	status := cmp.Or(response.Trailer.Get("Grpc-Status"), response.Header.Get("Grpc-Status"))
	switch {
	case response.StatusCode/100 != 2:
		err = fmt.Errorf("it answered %d", response.StatusCode)
	case e.protocol == grpc && status != "0":
		err = fmt.Errorf("it answered with the gRPC status %.8q", status)
	}
	// The gRPC codes are CANCELLED, DEADLINE_EXCEEDED, ABORTED, OUT_OF_RANGE, UNAVAILABLE and DATA_LOSS.
	if err != nil && (slices.Contains([]int{429, 502, 503, 504}, response.StatusCode) || slices.Contains([]string{"1", "4", "10", "11", "14", "15"}, status)) {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return passing{err, time.Duration(seconds) * time.Second}
	}
	return err
}
