package instance

import (
	"context"
	"io"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// slowSandbox answers with the digest of the manifest that it runs under, and takes up an edit only once it is let.
type slowSandbox struct {
	let     <-chan struct{}
	answers chan *wire.Message
	closed  chan struct{}

	mu    sync.Mutex
	under *manifest.Manifest
	once  sync.Once
}

func (s *slowSandbox) Send(m *wire.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answers <- wire.NewResult(m.ID, wire.Object(wire.Field("under", wire.String(s.under.Digest()))))
	return nil
}

func (s *slowSandbox) Receive() (*wire.Message, wire.ID, error) {
	select {
	case m := <-s.answers:
		return m, "", nil
	case <-s.closed:
		return nil, "", io.EOF
	}
}

func (s *slowSandbox) Update(m *manifest.Manifest) bool {
	<-s.let
	s.mu.Lock()
	defer s.mu.Unlock()
	s.under = m
	return false
}

func (s *slowSandbox) Close()                 { s.once.Do(func() { close(s.closed) }) }
func (s *slowSandbox) Watch() func() []string { return func() []string { return nil } }

func TestACallAfterAnEditRunsUnderIt(t *testing.T) {
	for name, restarts := range map[string]bool{"taken up": false, "restarted": true} {
		t.Run(name, func(t *testing.T) {
			let := make(chan struct{})
			host := Host{Notify: func(string) {}, Changed: func() {}, Dial: func(_ context.Context, m *manifest.Manifest) (transport.Server, error) {
				return &slowSandbox{let: let, under: m, answers: make(chan *wire.Message, 8), closed: make(chan struct{})}, nil
			}}
			m := manifest.Manifest{Name: "s", Tools: manifest.Tools{Unpinned: true}, Network: manifest.Network{Mode: manifest.All}}
			server := NewServer(host, &m)
			in := server.New(Options{Client: exchange.Funcs{}})
			defer in.Close()
			if _, err := exchange.Do(t.Context(), in, "ping", nil); err != nil {
				t.Fatal(err)
			}
			next := m
			next.Network.Mode, next.Subprocess = manifest.None, restarts
			server.Update(&next)
			reply, done := exchange.Await()
			in.Call(exchange.New("ping", nil, reply))
			close(let)
			if result, err := (<-done).Result(); err != nil || result.Get("under").Text() != next.Digest() {
				t.Errorf("the call ran under the old manifest (%v)", err)
			}
		})
	}
}
