package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/filetree"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// spareLife bounds how long an unused sandbox holds memory, and how old its view of the grants is.
const spareLife = 5 * time.Minute

// headStart lets an answer leave before its sandbox ends and the next one starts, which both take much CPU.
const headStart = 3 * time.Millisecond

// ErrClosed is the error of a pool that is closed.
var ErrClosed = errors.New("the sandbox is closed")

// Share makes a *sandbox.Sandbox that draws on a pool which it doesn't own. Unless
// keep is set, it takes no files back. Package sandbox sets it, and so has
// nothing internal among its names.
var Share func(p *Pool, keep bool) any

// Pool starts the sandboxes of one manifest.
type Pool struct {
	host         compartment.Host
	size         int
	agent        program.Program
	interpreters map[string]string
	ctx          context.Context
	stop         context.CancelFunc
	living       sync.WaitGroup

	mu       sync.Mutex
	manifest *manifest.Manifest
	spares   []*start
	busy     map[*box]bool
}

// start is a sandbox that may not be ready yet.
type start struct {
	manifest *manifest.Manifest
	image    string
	ready    chan struct{}
	box      *box
	err      error
	expiry   *time.Timer
	// release has the sandbox destroyed.
	release context.CancelFunc
}

// Open returns once one sandbox has started, so that a refusal comes at once.
// The pool then keeps size of them waiting. The manifest comes from Profile.
func Open(ctx context.Context, host compartment.Host, m *manifest.Manifest, size int) (*Pool, error) {
	if !m.Subprocess {
		return nil, fault.NoSandbox("not_enforced", "a sandbox for code can't enforce subprocess: false").Fix("remove it; limits.pids bounds the processes")
	}
	if _, err := compartment.Choose(m); err != nil {
		return nil, host.Refused(m, err)
	}
	host.Notify = once(host.Notify)
	p := &Pool{host: host, size: size, manifest: m, busy: map[*box]bool{}}
	var err error
	if p.agent, p.interpreters, err = Agent(m); err != nil {
		return nil, err
	}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.mu.Lock()
	first := p.addSpare(p.agent)
	p.mu.Unlock()
	if err := first.wait(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// once leaves out what was said lately, since every start has the same warnings.
func once(notify func(string)) func(string) {
	var mu sync.Mutex
	var said []string
	return func(message string) {
		mu.Lock()
		repeated := slices.Contains(said, message)
		if !repeated {
			said = append(said[max(0, len(said)-63):], message)
		}
		mu.Unlock()
		if !repeated {
			notify(message)
		}
	}
}

// Manifest is the one in force.
func (p *Pool) Manifest() *manifest.Manifest {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.manifest
}

// NewTree makes an empty tree with the work folder's quota.
func (p *Pool) NewTree() *filetree.Tree {
	return filetree.New(WorkDir, p.Manifest().Filesystem.Scratch[0].Size)
}

// begin, and the methods on spares below, are called with the lock held.
func (p *Pool) begin(agent program.Program) *start {
	ctx, release := context.WithCancel(p.ctx)
	s := &start{manifest: p.manifest, image: agent.Image, ready: make(chan struct{}), release: release}
	p.living.Go(func() {
		s.box, s.err = startBox(ctx, p.host, *s.manifest, agent)
		close(s.ready)
		if s.err == nil {
			<-ctx.Done()
			s.box.destroy(farewell)
		}
	})
	return s
}

func (p *Pool) addSpare(agent program.Program) *start {
	s := p.begin(agent)
	p.spares = append(p.spares, s)
	s.expiry = time.AfterFunc(spareLife, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.spares, s); i >= 0 {
			p.removeSpare(i).release()
		}
	})
	return s
}

func (p *Pool) removeSpare(i int) *start {
	s := p.spares[i]
	s.expiry.Stop()
	p.spares = slices.Delete(p.spares, i, i+1)
	return s
}

func (p *Pool) dropSpares() {
	for len(p.spares) > 0 {
		p.removeSpare(0).release()
	}
}

func (s *start) wait(ctx context.Context) error {
	select {
	case <-s.ready:
		return s.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// take returns a sandbox that nobody has used, and that nobody will get again.
func (p *Pool) take(ctx context.Context, command string) (b *box, release func(), err error) {
	for {
		p.mu.Lock()
		if p.ctx.Err() != nil {
			p.mu.Unlock()
			return nil, nil, ErrClosed
		}
		agent := p.agentFor(*p.manifest, command)
		var s *start
		i := slices.IndexFunc(p.spares, func(s *start) bool { return s.image == agent.Image })
		if i >= 0 {
			s = p.removeSpare(i)
		} else {
			s = p.begin(agent)
		}
		p.mu.Unlock()

		err := s.wait(ctx)
		p.mu.Lock()
		usable := err == nil && s.manifest == p.manifest && (i < 0 || !s.box.ended())
		if usable {
			p.busy[s.box] = true
		}
		p.mu.Unlock()
		if usable {
			return s.box, func() { p.replace(s, agent) }, nil
		}
		// What went wrong with a spare may have passed since.
		if s.release(); err != nil && p.ctx.Err() == nil && (i < 0 || ctx.Err() != nil) {
			return nil, nil, err
		}
	}
}

// replace refills the pool once the job's answer is on its way, so as to slow neither.
func (p *Pool) replace(used *start, agent program.Program) {
	used.release()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.busy, used.box)
	time.AfterFunc(headStart, func() { p.refill(agent) })
}

func (p *Pool) refill(agent program.Program) {
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting := 0
	for _, s := range p.spares {
		if s.image == agent.Image {
			waiting++
		}
	}
	for ; waiting < p.size && p.ctx.Err() == nil; waiting++ {
		p.addSpare(agent)
	}
}

// SetNetwork puts in force a manifest that differs in its network rules alone.
// A running command that can't be given them is killed.
func (p *Pool) SetNetwork(m *manifest.Manifest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.manifest = m
	p.dropSpares()
	for b := range p.busy {
		if _, err := b.UpdateNetwork(m); err != nil {
			b.Kill()
		}
	}
}

// Close returns once every sandbox is gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.stop()
	p.dropSpares()
	p.mu.Unlock()
	p.living.Wait()
}
