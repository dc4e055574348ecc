// Package telemetry turns the audit log into traces and metrics, and copies it
// elsewhere. It sees only records, which hold no argument, result or secret.
package telemetry

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/telemetry/otlp"
)

const (
	batchDelay = time.Second
	// lastWords is how long an exit waits for what is unsent.
	lastWords = 2 * time.Second
)

// Settings say where telemetry goes.
type Settings struct {
	// Environment holds the collector of traces and metrics, if any.
	Environment otlp.Environment
	// AuditCollectors each get a copy of the audit records. Each must name an endpoint.
	AuditCollectors []otlp.Environment
	// AuditWriters each get a copy too, a line for each record.
	AuditWriters []io.Writer
	// Scraped keeps metrics for ServeHTTP, even with no collector.
	Scraped bool
	Notify  func(string)
}

// Telemetry follows one audit log.
type Telemetry struct {
	notify  func(string)
	closing chan struct{}
	sending context.Context
	giveUp  context.CancelFunc
	running sync.WaitGroup

	logs   []*queue[stored]
	spans  *queue[span]
	sample sampler

	mu      sync.Mutex
	open    map[string]*span // by call
	metrics *metrics
}

// stored is a record as the log wrote it.
type stored struct {
	audit.Record
	at   time.Time
	line string
	span spanContext
}

// Start returns nil, and does nothing, if neither the settings nor the machine policy ask for anything.
func Start(log *audit.Log, s Settings) (*Telemetry, error) {
	traces, errTraces := s.Environment.Exporter(otlp.Traces)
	meters, errMeters := s.Environment.Exporter(otlp.Metrics)
	if err := errors.Join(errTraces, errMeters); err != nil {
		// These variables may be meant for another program, and guard nothing.
		s.Notify("check the OTEL_EXPORTER_OTLP variables: " + err.Error())
	}
	var collectors []*otlp.Exporter
	if e, err := MachineCollector(); err != nil {
		return nil, err
	} else if e != nil {
		collectors = append(collectors, e)
	}
	for _, env := range s.AuditCollectors {
		e, err := env.Exporter(otlp.Logs)
		if e == nil && err == nil {
			err = errors.New("no collector is named, or its logs are turned off")
		}
		if err != nil {
			return nil, fault.Usage("audit records can't be sent by OTLP: %w", err).Fix("set OTEL_EXPORTER_OTLP_ENDPOINT to your collector's URL")
		}
		collectors = append(collectors, e)
	}
	if traces == nil && meters == nil && collectors == nil && s.AuditWriters == nil && !s.Scraped {
		return nil, nil
	}
	t := &Telemetry{notify: s.Notify, closing: make(chan struct{}), open: map[string]*span{}, metrics: newMetrics(), sample: samplerOf(s.Environment)}
	t.sending, t.giveUp = context.WithCancel(context.Background())
	if traces != nil {
		t.spans = startQueue(t, "spans", batchDelay, exporting(traces, span.message))
	}
	if meters != nil {
		t.running.Go(func() { t.pushMetrics(meters, s.Environment) })
	}
	for _, e := range collectors {
		t.logs = append(t.logs, startQueue(t, "audit records", batchDelay, exporting(e, stored.message)))
	}
	for _, w := range s.AuditWriters {
		t.logs = append(t.logs, startQueue(t, "audit records", 10*time.Millisecond, writing(w)))
	}
	log.Follow(t.take)
	return t, nil
}

// take runs under the log's lock, and waits for nothing.
func (t *Telemetry) take(r audit.Record, at time.Time, line []byte) {
	t.mu.Lock()
	t.metrics.count(r)
	within := t.trace(r, at)
	t.mu.Unlock()
	for _, q := range t.logs {
		q.add(stored{r, at, string(line), within})
	}
}

func exporting[T any](e *otlp.Exporter, message func(T) otlp.Message) func(context.Context, []T) error {
	return func(ctx context.Context, batch []T) error {
		messages := make([]otlp.Message, len(batch))
		for i, item := range batch {
			messages[i] = message(item)
		}
		return e.Export(ctx, messages)
	}
}

func (t *Telemetry) pushMetrics(e *otlp.Exporter, env otlp.Environment) {
	interval := time.Minute
	if ms, err := strconv.Atoi(env("OTEL_METRIC_EXPORT_INTERVAL")); err == nil && ms > 0 {
		interval = time.Duration(ms) * time.Millisecond
	}
	report, tick := t.reporter(), time.Tick(interval)
	for last := false; !last; {
		select {
		case <-tick:
		case <-t.closing:
			last = true
		}
		if messages := t.snapshot().messages(); messages != nil {
			report(e.Export(t.sending, messages))
		}
	}
}

// reporter tells the person of the first failure in a row.
func (t *Telemetry) reporter() func(error) {
	failing := false
	return func(err error) {
		if err != nil && !failing {
			t.notify("telemetry: " + err.Error())
		}
		failing = err != nil
	}
}

// Close sends what is left, if that is quick.
func (t *Telemetry) Close() {
	close(t.closing)
	done := make(chan struct{})
	go func() {
		t.running.Wait()
		close(done)
	}()
	defer time.AfterFunc(lastWords, t.giveUp).Stop()
	select {
	case <-done:
	case <-time.After(lastWords + lastWords/4): // a write to a pipe can't be given up
	}
}
