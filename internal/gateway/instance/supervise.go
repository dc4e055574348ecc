package instance

import (
	"context"
	"errors"
	"time"

	"github.com/bulkhead/bulkhead/internal/status"
)

// The back-off doubles with each failure in a row.
const (
	firstBackOff   = 250 * time.Millisecond
	longestBackOff = 30 * time.Second
	// A process that has lasted this long ends the row.
	healthyAfter = 30 * time.Second
	// After this many failures in a row, only a call starts the server again.
	eagerRestarts = 5
)

// supervise runs one process after another, for as long as they are needed.
func (in *Instance) supervise() {
	defer close(in.done)
	for in.needed() {
		in.setState(status.Starting)
		process, err := in.server.dial(in.ctx)
		began, dialled := time.Now(), err == nil
		if dialled {
			in.launches++
			l := newLink(in.server, process, in.opts.Client, in.opts.Shared, in.opts.Alone && in.launches == 1)
			err = in.serve(l, process.manifest)
			if errors.Is(context.Cause(l.ctx), errOutdated) {
				err = errOutdated
			}
			in.mu.Lock()
			in.route, in.draining = nil, nil
			in.mu.Unlock()
			l.close()
		}
		switch {
		case in.ctx.Err() != nil:
		case errors.Is(err, errProbeFatal):
			in.skipProbe = true
			in.Start()
		case errors.Is(err, errOutdated):
			in.skipProbe = false
			in.Start()
		case errors.Is(err, errUnused):
			in.setState(status.Idle)
		case in.opts.Once:
			in.shut(err)
			in.opts.Failed(err)
			return
		default:
			in.fail(err, dialled, time.Since(began))
		}
	}
	in.shut(errStopped)
}

// needed waits until there is cause to start and no back-off. It returns false on Close.
func (in *Instance) needed() bool {
	for in.ctx.Err() == nil {
		in.mu.Lock()
		cause, wait := in.wanted || len(in.queue) > 0, time.Until(in.retryAt)
		if cause && wait <= 0 {
			in.wanted, in.state = false, status.Starting
		}
		in.mu.Unlock()
		var later <-chan time.Time
		if cause {
			if wait <= 0 {
				return true
			}
			later = time.After(wait)
		}
		select {
		case <-later:
		case <-in.wake:
		case <-in.ctx.Done():
		}
	}
	return false
}

// fail backs off. A start that was refused is tried again only on demand, since
// it may have put a question to the person.
func (in *Instance) fail(err error, dialled bool, lasted time.Duration) {
	in.mu.Lock()
	if dialled && lasted > healthyAfter {
		in.failures = 0
	}
	wait := min(firstBackOff<<min(in.failures, 16), longestBackOff)
	repeated := in.failures > 0 && in.failure.Error() == err.Error()
	served := in.state == status.Running
	in.failures++
	in.failure, in.retryAt = err, time.Now().Add(wait)
	in.state, in.wanted = status.Failed, false
	if dialled && in.failures <= eagerRestarts {
		in.state, in.wanted = status.Restarting, true
		in.restarts++
	}
	// What came just after a crash can wait for the next process.
	var waiting []item
	if !served || wait > shortWait {
		waiting, in.queue = in.queue, nil
	}
	gaveUp := in.state == status.Failed
	in.skipProbe = in.skipProbe && served
	in.mu.Unlock()
	in.server.host.Changed()
	if !repeated {
		in.server.Say(err.Error())
	}
	failAll(waiting, err)
	for _, sub := range in.listeners() {
		if gaveUp && !sub.acknowledged.Load() {
			in.endListener(sub, nil, err)
		}
	}
	if in.opts.Failed != nil {
		in.opts.Failed(err)
	}
}

// shut fails what waits, and all that comes later.
func (in *Instance) shut(err error) {
	in.mu.Lock()
	waiting := in.queue
	in.queue, in.closed = nil, err
	in.mu.Unlock()
	failAll(waiting, err)
	for _, sub := range in.listeners() {
		in.endListener(sub, nil, err)
	}
}

func failAll(items []item, err error) {
	for _, it := range items {
		if it.call != nil {
			it.call.Reply(nil, err)
		}
	}
}
