// Package stdio carries messages one to a line: from the client on this
// process's standard streams, and to a server on its own.
package stdio

import (
	"os"
	"sync"

	"github.com/bulkhead/bulkhead/internal/quick"
	"github.com/bulkhead/bulkhead/internal/transport"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// Client is the client that started this process.
type Client struct {
	in      *wire.Reader
	stdin   *os.File
	inWidth width
	restore func()

	mu       sync.Mutex
	out      *os.File
	outWidth width
}

// NewClient takes over standard input and output, until Close.
func NewClient() *Client {
	in, restore := polledStdin()
	return &Client{in: wire.NewReader(quick.Reader(in)), stdin: in, restore: restore, out: os.Stdout}
}

// Kind implements transport.Client.
func (*Client) Kind() transport.Kind { return transport.Stdio }

// Receive implements transport.Client.
func (c *Client) Receive() (*wire.Message, error) {
	m, err := c.in.Read()
	if err == nil {
		c.inWidth.fit(c.stdin, len(m.Line()))
	}
	return m, err
}

// Send implements transport.Client. It waits for a client that is slow to read,
// which holds the server back as it would without Bulkhead.
func (c *Client) Send(m *wire.Message, _ wire.ID) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outWidth.fit(c.out, len(m.Line()))
	if rest := m.Line()[quick.TryWrite(c.out, m.Line()):]; len(rest) > 0 {
		_, err := c.out.Write(rest)
		return err
	}
	return nil
}

// Close leaves standard input as it was found.
func (c *Client) Close() { c.restore() }
