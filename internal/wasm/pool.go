package wasm

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/bulkhead/bulkhead/internal/compartment"
)

const (
	maxWorkers = 4
	maxWaiting = 64
)

// Pool runs calls on a few workers. It is safe for concurrent use.
type Pool struct {
	host     compartment.Host
	name     string
	admitted chan struct{} // calls that run or wait
	running  chan struct{}
	life     context.Context
	end      context.CancelFunc
	workers  sync.WaitGroup

	mu   sync.Mutex
	idle []*process // the last is taken first
}

// NewPool starts nothing. The name is its workers' in the audit log.
func NewPool(host compartment.Host, name string) *Pool {
	workers := min(max(runtime.GOMAXPROCS(0), 2), maxWorkers)
	p := &Pool{host: host, name: name, admitted: make(chan struct{}, workers+maxWaiting), running: make(chan struct{}, workers)}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// Warm starts a worker in the background, unless one is idle.
func (p *Pool) Warm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 && p.life.Err() == nil {
		p.idle = append(p.idle, p.spawn())
	}
}

// Close ends the calls in progress, and returns once every worker is gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.workers.Wait()
}

// Run makes one call. An error is a *fault.Error, or the context's. The wait
// for a worker does not count toward the call's time-out.
func (p *Pool) Run(ctx context.Context, call Call) (Result, error) {
	if err := call.check(); err != nil {
		return Result{}, err
	}
	select {
	case p.admitted <- struct{}{}:
		defer func() { <-p.admitted }()
	default:
		return Result{}, refuse("wasm_busy", "%d calls are waiting for a worker already", maxWaiting).Fix("try again when some have ended")
	}
	select {
	case p.running <- struct{}{}:
		defer func() { <-p.running }()
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}
	w, err := p.take(ctx)
	if err != nil {
		return Result{}, err
	}
	answer, took, err := w.exchange(ctx, call)
	if err != nil {
		w.kill()
		p.Warm()
		if p.life.Err() != nil {
			err = closed()
		}
		return Result{}, err
	}
	p.keep(w)
	value, err := interpret(answer)
	return Result{Value: value, Took: took}, err
}

func closed() error { return refuse("wasm_closed", "Bulkhead is shutting down") }

// take returns a worker that is ready. Only the failure of one that it started itself is news.
func (p *Pool) take(ctx context.Context) (*process, error) {
	for {
		w, fresh := p.next()
		if w == nil {
			return nil, closed()
		}
		select {
		case <-w.ready:
		case <-ctx.Done():
			p.keep(w)
			return nil, ctx.Err()
		}
		if fresh || w.err == nil && w.alive() {
			return w, w.err
		}
	}
}

func (p *Pool) next() (w *process, fresh bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	switch {
	case p.life.Err() != nil:
		return nil, false
	case last < 0:
		return p.spawn(), true
	}
	w = p.idle[last]
	p.idle = slices.Delete(p.idle, last, last+1)
	return w, false
}

func (p *Pool) keep(w *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
}

// spawn needs p.mu, so that no worker starts after Close.
func (p *Pool) spawn() *process {
	life, kill := context.WithCancel(p.life)
	w := &process{ready: make(chan struct{}), kill: kill}
	p.workers.Go(func() { w.live(life, p.host, p.name) })
	return w
}
