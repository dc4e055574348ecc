package endpoint

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	// maxQueued is how far a client may fall behind before it misses notifications.
	maxQueued = 32 << 20
	// messageCost stands for the memory that a message takes beside its bytes.
	messageCost = 512
	// A client that takes no chunk for stallTimeout is cut off.
	chunkSize    = 64 << 10
	stallTimeout = 30 * time.Second
	keepAlive    = 15 * time.Second
)

var (
	errNoStream = errors.New("the client has no open stream for this message")
	errBehind   = errors.New("the client reads too slowly")
)

// stream queues the messages of one HTTP response, so that whoever sends them
// never waits for the client.
type stream struct {
	json, events bool // the forms that the client takes
	batch        bool
	// status gives the HTTP status for a response that goes out alone.
	status func(*wire.Message) int
	wake   chan struct{}

	mu     sync.Mutex
	queue  []*wire.Message
	queued int
	closed bool
}

func newStream(r *http.Request) *stream {
	return &stream{
		json:   accepts(r, header.JSON),
		events: accepts(r, header.EventStream),
		status: func(*wire.Message) int { return http.StatusOK },
		wake:   make(chan struct{}, 1),
	}
}

// push queues m. The last message closes the stream.
func (s *stream) push(m *wire.Message, last bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed, m.Kind != wire.Response && !s.events:
		return errNoStream
	case m.Kind != wire.Response && s.queued > maxQueued:
		return errBehind
	}
	s.queue, s.queued, s.closed = append(s.queue, m), s.queued+len(m.Line())+messageCost, last
	s.signal()
	return nil
}

// close ends the response after what is queued.
func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.signal()
}

func (s *stream) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *stream) take() (messages []*wire.Message, closed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	messages, s.queue, s.queued = s.queue, nil, 0
	return messages, s.closed
}

// answer writes plain JSON if responses are all there is to send, and else events.
func (s *stream) answer(ctx context.Context, w http.ResponseWriter) {
	defer s.close()
	quiet := time.NewTimer(keepAlive)
	defer quiet.Stop()
	var held []*wire.Message
	for {
		select {
		case <-ctx.Done():
			// An empty 200 would pass for an answer.
			panic(http.ErrAbortHandler)
		case <-quiet.C:
			if s.events {
				s.sendEvents(ctx, w, held)
				return
			}
			continue
		case <-s.wake:
		}
		messages, closed := s.take()
		held = append(held, messages...)
		switch {
		case slices.ContainsFunc(messages, func(m *wire.Message) bool { return m.Kind != wire.Response }):
			s.sendEvents(ctx, w, held)
		case closed:
			s.sendWhole(ctx, w, held)
		default:
			continue
		}
		return
	}
}

func (s *stream) sendWhole(ctx context.Context, w http.ResponseWriter, responses []*wire.Message) {
	switch {
	case len(responses) == 1 && !s.batch && (s.json || s.status(responses[0]) != http.StatusOK):
		writeJSON(w, s.status(responses[0]), responses[0].Line())
	case len(responses) > 0 && s.json:
		items := make([]wire.Value, len(responses))
		for i, m := range responses {
			items[i] = m.Bytes()
		}
		writeJSON(w, http.StatusOK, wire.Array(items...))
	case s.events:
		s.sendEvents(ctx, w, responses)
	default: // the client cancelled its request
		w.WriteHeader(http.StatusAccepted)
	}
}

// sendEvents writes first, and then what is pushed, until the stream closes.
func (s *stream) sendEvents(ctx context.Context, w http.ResponseWriter, first []*wire.Message) {
	defer s.close()
	w.Header().Set("Content-Type", header.EventStream)
	w.Header().Set("X-Accel-Buffering", "no")
	quiet := time.NewTicker(keepAlive)
	defer quiet.Stop()
	for {
		messages, closed := s.take()
		var parts [][]byte
		for _, m := range append(first, messages...) {
			// A message is always one line: wire turns line breaks between tokens into spaces.
			parts = append(parts, []byte("event: message\ndata: "), m.Line(), []byte("\n"))
		}
		if len(parts) == 0 {
			parts = append(parts, []byte(":\n\n"))
		}
		if err := write(w, parts...); err != nil || closed {
			return
		}
		first = nil
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		case <-quiet.C:
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", header.JSON)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_ = write(w, body)
}

func write(w http.ResponseWriter, parts ...[]byte) error {
	c := http.NewResponseController(w)
	for _, part := range parts {
		for chunk := range slices.Chunk(part, chunkSize) {
			_ = c.SetWriteDeadline(time.Now().Add(stallTimeout))
			if _, err := w.Write(chunk); err != nil {
				return err
			}
		}
	}
	if err := c.Flush(); err != nil {
		return err
	}
	return c.SetWriteDeadline(time.Time{})
}
