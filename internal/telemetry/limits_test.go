package telemetry

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func idle(notify func(string)) *Telemetry {
	t := &Telemetry{notify: notify, closing: make(chan struct{}), open: map[string]*span{}, metrics: newMetrics(), sample: sampler{share: 1}}
	t.sending, t.giveUp = context.WithCancel(context.Background())
	return t
}

func TestWhatWaitsToBeSentIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		testbed.Limit(t, 16384, "1 spans were not sent", func(n int) (told error) {
			telemetry, let, sent := idle(func(s string) { told = errors.New(s) }), make(chan struct{}), 0
			q := startQueue(telemetry, "spans", 0, func(_ context.Context, batch []int) error {
				<-let
				sent += len(batch)
				return nil
			})
			q.add(0)
			synctest.Wait() // that one is being sent
			for i := range n {
				q.add(i)
			}
			close(let)
			if telemetry.Close(); sent != 1+16384 {
				t.Errorf("%d of %d were sent", sent-1, n)
			}
			return told
		})
	})
}

func TestAnExitWaitsOnlyBrieflyForAReceiver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		told := ""
		telemetry := idle(func(s string) { told = s })
		startQueue(telemetry, "spans", 0, func(ctx context.Context, _ []int) error {
			<-ctx.Done()
			return ctx.Err()
		}).add(0)
		if testbed.Lasts(t, "the exit", 2*time.Second, telemetry.Close); told == "" {
			t.Error("nobody was told of the loss")
		}
	})
}

func TestAScraperPastTheLimitWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const scrape = "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"
		p := testbed.NewPipes()
		defer p.Close()
		go idle(func(s string) { t.Error(s) }).ServeMetrics(p)
		for range 31 {
			p.Send(t, "")
		}
		testbed.Lasts(t, "the wait of the last", 0, func() { testbed.Must(t, testbed.Status(p.Send(t, scrape))) })
		// The silent ones are then cut off.
		testbed.Lasts(t, "the wait of one more", 10*time.Second, func() { testbed.Must(t, testbed.Status(p.Send(t, scrape))) })
	})
}

func TestAConnectionIsShownBeneathOnlySoManyCalls(t *testing.T) {
	telemetry, connection := idle(nil), audit.Record{Event: audit.EgressAllowed}
	telemetry.spans = &queue[span]{items: make(chan span, 100)}
	for n := 1; n <= 17; n++ {
		call, before := strconv.Itoa(n), len(telemetry.spans.items)
		telemetry.take(audit.Record{Event: audit.ToolCall, Call: call}, time.Now(), nil)
		if n >= 16 {
			connection.Calls = slices.Collect(maps.Keys(telemetry.open))
			if telemetry.take(connection, time.Now(), nil); len(telemetry.spans.items)-before != 16 {
				t.Errorf("it is beneath %d of %d calls", len(telemetry.spans.items)-before, n)
			}
		}
	}
}
