package podguest

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

const (
	// settling is how long a cluster's network may take to apply a change, either way.
	settling = 10 * time.Second
	// misses is how many connections in a row must fail.
	misses = 3
	// Each gets this long, or a few times as long as the control took.
	shortestDial = 300 * time.Millisecond
	pause        = 100 * time.Millisecond
)

// prover shows that a pod is cut off. The pod is its own control: it reaches
// the target first, and the gateway then puts it under the policy.
type prover struct {
	target   string
	settling time.Duration
	dial     func(timeout time.Duration) (net.Conn, error)
}

// newProver aims by default at the API server's service, which kubelet names to every container.
func newProver(target string) prover {
	target = cmp.Or(target, net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")))
	return prover{target, settling, func(timeout time.Duration) (net.Conn, error) {
		return (&net.Dialer{Timeout: timeout, KeepAlive: -1}).Dial("tcp", target)
	}}
}

func (p prover) prove(in io.Reader, out io.Writer) error {
	gateway := bufio.NewReader(in)
	say := func(word string) error {
		if fmt.Fprintln(out, word, p.target); word != Reached && word != Cut {
			return errors.New("the fence is not proven")
		}
		_, err := gateway.ReadString('\n')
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
	for missed, deadline := 0, time.Now().Add(p.settling); missed < misses; time.Sleep(pause) {
		conn, err := p.dial(timeout)
		if missed++; err != nil {
			continue
		}
		conn.Close()
		if missed = 0; time.Now().After(deadline) {
			return false
		}
	}
	return true
}
