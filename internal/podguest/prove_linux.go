package podguest

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// settling is how long a cluster's network may take to apply a change, either way.
	settling = 10 * time.Second
	// rounds is how many tries in a row must fail. Each after the first is a volley
	// of connections, since a service with one dead endpoint fails some by chance.
	rounds, volley = 3, 12
	// A connection gets this long, or a few times as long as the control took.
	shortestDial = 300 * time.Millisecond
	pause        = 100 * time.Millisecond
)

var errUnproven = errors.New("the fence is not proven")

// prover shows that a pod is cut off. The pod is its own control: the gateway
// lifts the policy from it and puts it back, and the target must come and go with
// that. One that merely fails after the control would look like a fence.
type prover struct {
	target   string
	settling time.Duration
	dial     func(timeout time.Duration) (net.Conn, error)
	links    func() ([]string, error)
}

// newProver aims by default at the API server's service, which kubelet names to every container.
func newProver(target string) prover {
	target = cmp.Or(target, net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")))
	return prover{target, settling, func(timeout time.Duration) (net.Conn, error) {
		return (&net.Dialer{Timeout: timeout, KeepAlive: -1}).Dial("tcp", target)
	}, linksUp}
}

func (p prover) prove(in io.Reader, out io.Writer) error {
	// Network plugins police a pod's first link, and the target is reached by only one.
	if links, err := p.links(); err != nil {
		return err
	} else if len(links) > 1 {
		fmt.Fprintln(out, SeveralLinks, strings.Join(links, ", "))
		return errUnproven
	}
	gateway := bufio.NewReader(in)
	say := func(word string) error {
		if fmt.Fprintln(out, word, p.target); word != Reached && word != Cut {
			return errUnproven
		}
		_, err := gateway.ReadString('\n')
		return err
	}
	if !p.cutOff(shortestDial) {
		return say(StillOpen)
	}
	if err := say(Cut); err != nil {
		return err
	}
	control, took := p.reach()
	if control == nil {
		return say(Unreachable)
	}
	defer control.Close()
	// A target that goes down closes this connection, and a fence does not.
	left := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, control)
		close(left)
	}()
	if err := say(Reached); err != nil {
		return err
	}
	if !p.cutOff(max(shortestDial, 4*took)) {
		return say(StillOpen)
	}
	select {
	case <-left:
		return say(TargetLeft)
	default:
		return say(Cut)
	}
}

func (p prover) reach() (net.Conn, time.Duration) {
	for deadline := time.Now().Add(p.settling); time.Now().Before(deadline); time.Sleep(pause) {
		began := time.Now()
		if conn, err := p.dial(2 * time.Second); err == nil {
			return conn, time.Since(began)
		}
	}
	return nil, 0
}

func (p prover) cutOff(timeout time.Duration) bool {
	for missed, deadline := 0, time.Now().Add(p.settling); missed < rounds; {
		connections := volley
		if missed == 0 {
			connections = 1
		}
		next := time.After(pause)
		if missed++; p.anyConnects(connections, timeout) {
			if missed = 0; time.Now().After(deadline) {
				return false
			}
		}
		<-next
	}
	return true
}

func (p prover) anyConnects(connections int, timeout time.Duration) bool {
	var connected atomic.Bool
	var all sync.WaitGroup
	for range connections {
		all.Go(func() {
			if conn, err := p.dial(timeout); err == nil {
				connected.Store(true)
				conn.Close()
			}
		})
	}
	all.Wait()
	return connected.Load()
}
