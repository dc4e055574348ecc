package native

import (
	"context"
	"net"
	"strconv"
	"sync"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/channel"
)

// dials holds the connections that the guest has been asked for.
type dials struct {
	mu      sync.Mutex
	last    int
	waiting map[int]chan net.Conn
}

func (s *sandbox) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	id, answer := s.dials.add()
	defer func() {
		s.dials.deliver(id, nil)
		if late := <-answer; late != nil {
			late.Close()
		}
	}()
	if s.channel.Send(channel.New(channel.Dial, strconv.Itoa(int(port)), strconv.Itoa(id))) != nil {
		return nil, backend.ErrNotListening
	}
	select {
	case conn := <-answer:
		if conn != nil {
			return conn, nil
		}
	case <-s.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return nil, backend.ErrNotListening
}

func (d *dials) add() (id int, answer <-chan net.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.waiting == nil {
		d.waiting = map[int]chan net.Conn{}
	}
	d.last++
	d.waiting[d.last] = make(chan net.Conn, 1)
	return d.last, d.waiting[d.last]
}

// deliver settles a dial, once, with the socket among files if there is one.
func (d *dials) deliver(id int, files channel.Files) {
	d.mu.Lock()
	defer d.mu.Unlock()
	answer := d.waiting[id]
	if answer == nil {
		return
	}
	delete(d.waiting, id)
	defer close(answer)
	if len(files) != 1 {
		return
	}
	conn, err := net.FileConn(files[0])
	if _, isTCP := conn.(*net.TCPConn); isTCP {
		answer <- conn
	} else if err == nil {
		conn.Close()
	}
}
