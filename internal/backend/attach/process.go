package attach

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
	"github.com/bulkhead/bulkhead/internal/channel/mux"
)

const (
	statusKilled = 128 + 9
	// patience is how long a guest may take to answer, or to take a frame, before it is ended.
	patience = 30 * time.Second
	// lingering is how long output that has arrived may wait for its reader once the sandbox is gone.
	lingering = time.Second
)

// process is a running guest.
type process struct {
	spec    backend.Spec
	carrier Carrier
	session *mux.Session

	files   []*os.File
	drained chan struct{}

	asking    sync.Mutex
	listening chan string

	kill   sync.Once
	killed chan struct{}
	done   chan struct{}
	status int
}

func newProcess(carrier Carrier, spec backend.Spec) *process {
	spec.LimitHit = OncePerLimit(spec.LimitHit)
	return &process{spec: spec, carrier: carrier, listening: make(chan string, 1),
		drained: make(chan struct{}), killed: make(chan struct{}), done: make(chan struct{})}
}

// OncePerLimit passes on only the first report of each limit. A guest repeats
// its own, and a carrier may learn of the same from outside.
func OncePerLimit(hit func(backend.Limit)) func(backend.Limit) {
	var reported sync.Map
	return func(limit backend.Limit) {
		if _, again := reported.LoadOrStore(limit, true); !again {
			hit(limit)
		}
	}
}

// relayStreams works on copies, since the caller closes its files once the command runs.
func (p *process) relayStreams() error {
	for _, f := range []*os.File{p.spec.Stdin, p.spec.Stdout, p.spec.Stderr} {
		copied, err := duplicate(f)
		if err != nil {
			p.closeFiles()
			return err
		}
		p.files = append(p.files, copied)
	}
	go channel.Relay(p.session.Stdin, p.files[0])
	var outputs sync.WaitGroup
	outputs.Go(func() { channel.Relay(p.files[1], p.session.Stdout) })
	outputs.Go(func() { channel.Relay(p.files[2], p.session.Stderr) })
	go func() {
		outputs.Wait()
		close(p.drained)
	}()
	return nil
}

// closeFiles doesn't wait: closing a file waits for a read that can't be interrupted.
func (p *process) closeFiles() {
	for _, f := range p.files {
		go f.Close()
	}
}

func (p *process) supervise() {
	defer close(p.done)
	status, exited := p.listen()
	if exited {
		select {
		case <-p.drained:
		case <-p.session.Ended():
		}
	}
	lost := !exited && !p.wasKilled()
	p.Kill()
	lastWords := p.carrier.End()
	if lost && lastWords != "" {
		p.spec.Notify("the sandbox was lost: " + lastWords)
	}
	select {
	case <-p.drained:
	case <-time.After(lingering):
	}
	p.closeFiles()
	p.status = status
}

// listen returns the command's exit status, unless the guest ends first or breaks the protocol.
func (p *process) listen() (status int, exited bool) {
	for {
		frame, err := channel.Read(p.session.Control, maxFrame)
		if status := frame.Int(0); err == nil && frame.Kind == channel.Exited && status >= 0 && status <= 255 {
			return status, true
		}
		if err != nil || !p.heed(frame) {
			return statusKilled, false
		}
	}
}

// heed returns false for a frame that no guest sends.
func (p *process) heed(frame channel.Frame) bool {
	switch frame.Kind {
	case channel.Refused:
		dst, err := channel.ParseAddress(frame.Field(0))
		if err != nil || p.spec.Egress == nil {
			return false
		}
		p.spec.Egress.Refused(dst)
		_ = p.send(channel.New(channel.Noted, frame.Field(1)))
	case channel.Hit:
		limit := backend.Limit(frame.Field(0))
		if limit != backend.Memory && limit != backend.Pids {
			return false
		}
		p.spec.LimitHit(limit)
	case channel.Listening:
		select {
		case p.listening <- frame.Field(0):
		default:
			return false
		}
	default:
		return false
	}
	return true
}

// send ends a guest that won't read.
func (p *process) send(frame channel.Frame) error {
	defer time.AfterFunc(patience, p.Kill).Stop()
	return p.session.Control.Send(frame)
}

func (p *process) Signal(sig os.Signal) error {
	number, ok := sig.(syscall.Signal)
	if !ok {
		return fmt.Errorf("unknown signal %v", sig)
	}
	// Of the signals that are forwarded, only USR1 and USR2 have other numbers than on Linux.
	if linux, differs := map[syscall.Signal]syscall.Signal{30: 10, 31: 12}[number]; differs && runtime.GOOS == "darwin" {
		number = linux
	}
	return p.send(channel.New(channel.Signal, strconv.Itoa(int(number))))
}

func (p *process) Kill() {
	p.kill.Do(func() {
		close(p.killed)
		p.carrier.Close()
	})
}

func (p *process) wasKilled() bool {
	select {
	case <-p.killed:
		return true
	default:
		return false
	}
}

func (p *process) Wait() int {
	<-p.done
	return p.status
}
