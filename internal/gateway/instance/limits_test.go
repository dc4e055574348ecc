package instance

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/wire"
)

func instanceOf(t *testing.T, client exchange.Peer, dial func(context.Context, *manifest.Manifest) (transport.Server, error)) *Instance {
	log, err := audit.Open(t.TempDir())
	testbed.Must(t, err)
	host := Host{Audit: log, Notify: func(string) {}, Changed: func() {}, Dial: dial}
	in := NewServer(host, &manifest.Manifest{Name: "s", Tools: manifest.Tools{Unpinned: true}}).New(Options{Client: client})
	t.Cleanup(func() {
		in.Close()
		log.Close()
	})
	return in
}

func TestInputForAServerThatIsStartingIsBounded(t *testing.T) {
	sized := func(size int) *wire.Message {
		padded := func(n int) *wire.Message {
			return wire.NewRequest("0", "ping", wire.Object(wire.Field("a", wire.String(strings.Repeat("x", n)))))
		}
		return padded(size - len(padded(0).Line()))
	}
	mebibyte := sized(1 << 20)
	testbed.Limit(t, 256<<20, "256 MiB are waiting", func(waiting int) error {
		in := instanceOf(t, exchange.Funcs{}, func(ctx context.Context, _ *manifest.Manifest) (transport.Server, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		})
		for _, m := range append(slices.Repeat([]*wire.Message{mebibyte}, 255), sized(waiting-255<<20), mebibyte) {
			reply, done := exchange.Await()
			c := exchange.New("ping", nil, reply)
			c.Request = m
			if in.Call(c); len(done) > 0 {
				return (<-done).Err
			}
		}
		return nil
	})
}

// inquisitive sends requests of its own before it answers one, and keeps the last refusal.
type inquisitive struct {
	asks    int
	out     chan *wire.Message
	ctx     context.Context
	stop    func()
	refusal error
}

func (s *inquisitive) Send(m *wire.Message) error {
	switch m.Kind {
	case wire.Request:
		for i := range s.asks {
			s.out <- wire.NewRequest(wire.ID(strconv.Itoa(i)), "roots/list", nil)
		}
		s.out <- wire.NewResult(m.ID, wire.Object())
	case wire.Response:
		_, s.refusal = exchange.Outcome{Response: m}.Result()
	}
	return nil
}

func (s *inquisitive) Receive() (*wire.Message, wire.ID, error) {
	select {
	case m := <-s.out:
		return m, "", nil
	case <-s.ctx.Done():
		return nil, "", io.EOF
	}
}

func (s *inquisitive) Close() { s.stop() }

func TestAServersOpenRequestsAreBounded(t *testing.T) {
	testbed.Limit(t, 1024, "1024 requests are open", func(n int) error {
		server := &inquisitive{asks: n, out: make(chan *wire.Message, n+1)}
		server.ctx, server.stop = context.WithCancel(context.Background())
		silent := exchange.Funcs{OnCall: func(*exchange.Call) {}}
		in := instanceOf(t, silent, func(context.Context, *manifest.Manifest) (transport.Server, error) { return server, nil })
		_, err := exchange.Do(t.Context(), in, "ping", nil)
		testbed.Must(t, err)
		return server.refusal
	})
}
