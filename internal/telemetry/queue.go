package telemetry

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

const (
	queueSize = 1 << 14
	batchSize = 512
)

// queue sends items in batches. Adding never waits, so a slow receiver holds up no call.
type queue[T any] struct {
	items   chan T
	dropped atomic.Int64
}

// startQueue has send called with what has gathered within the delay.
func startQueue[T any](t *Telemetry, what string, delay time.Duration, send func(context.Context, []T) error) *queue[T] {
	q := &queue[T]{items: make(chan T, queueSize)}
	report := t.reporter()
	t.running.Go(func() {
		for batch := q.gather(t.closing, delay); len(batch) > 0; batch = q.gather(t.closing, delay) {
			err := send(t.sending, batch)
			if n := q.dropped.Swap(0); n > 0 && err == nil {
				err = fmt.Errorf("%d %s were not sent, since the receiver is too slow", n, what)
			}
			report(err)
		}
	})
	return q
}

func (q *queue[T]) add(item T) {
	select {
	case q.items <- item:
	default:
		q.dropped.Add(1)
	}
}

// gather returns nothing only once closing is closed and the queue is empty.
func (q *queue[T]) gather(closing <-chan struct{}, delay time.Duration) (batch []T) {
	select {
	case item := <-q.items:
		batch = append(batch, item)
	case <-closing:
	}
	// Sleeping, rather than taking each item as it comes, spares each call a wake-up.
	for end := time.Now().Add(delay); len(batch) > 0 && len(q.items) < batchSize && time.Now().Before(end); {
		select {
		case <-time.After(min(delay, 100*time.Millisecond)):
		case <-closing:
			end = time.Time{}
		}
	}
	for len(batch) < batchSize && len(q.items) > 0 {
		batch = append(batch, <-q.items)
	}
	return batch
}
