// Package transport says what the gateway needs of a connection to a client or
// to a server. A transport only moves messages: ids, protocol eras, time-outs,
// the guard and the audit log are the gateway's business.
//
// On both sides, Receive is called from one goroutine and Send from any number.
// Receive may return a *wire.Invalid, which the gateway deals with before it
// goes on receiving. Any other error is final.
package transport

import (
	"context"

	"github.com/bulkhead/bulkhead/internal/wire"
)

// Gateway serves clients, any number at once.
type Gateway interface {
	// Serve handles one client, and makes no call on it after returning, apart
	// from a Receive that is still blocked, which the transport must then release.
	//
	// When Receive returns io.EOF the client has no more to say: Serve returns
	// once its requests are answered. When ctx ends the client is gone: its
	// requests are cancelled. Either way, server instances that were its own stop.
	// Serve also returns, with the reason, if the gateway can serve this client
	// no longer; a session is then over.
	Serve(ctx context.Context, c Client) error
}

// Kind is how long a client connection lives, and who is behind it.
type Kind int

// The kinds of client connection.
const (
	// Stdio is the one client of this process. It may speak either era.
	Stdio Kind = iota + 1
	// Session is a legacy HTTP session, from initialize until DELETE or expiry.
	// It gets server instances of its own.
	Session
	// Stateless is one modern HTTP request: Receive returns it, then io.EOF, and
	// Serve returns after the response. Closing the stream, which is how such a
	// client cancels, must end Serve's context. A subscriptions/listen is served
	// until then. Stateless clients share server instances.
	Stateless
)

// Client is a client connection as the gateway sees it.
type Client interface {
	Kind() Kind
	// Receive returns the client's next message: a request, a notification, or a
	// response to a request that Send carried. Batches arrive split.
	Receive() (*wire.Message, error)
	// Send delivers a message. Request is the id, spelt as the client spelt it,
	// of the client's open request that the message belongs to: its response,
	// which is the last, or progress, a log line, a subscription's event or a
	// server's own request on the way. It is empty for a message that belongs to
	// none, which a Session carries on its GET stream and a Stateless client is
	// never sent. A request that the client cancels gets no response.
	//
	// Send is called on the goroutine that reads a server, which other clients may
	// share, so over a network it must not wait long for its peer. A message that
	// can't be delivered returns an error; the client is still served.
	Send(m *wire.Message, request wire.ID) error
}

// Server is a connection to one instance of a server. The gateway does the
// handshake, and finds the era by trying initialize and server/discover in
// either order, so a transport must let a connection outlive a refusal of either.
type Server interface {
	// Send takes a message for the server, and never waits for it. Messages are
	// sent in order. A request that is accepted here and then can't be delivered,
	// or whose stream breaks, is answered through Receive with an error response.
	// Cancelling is always a notifications/cancelled, which a modern HTTP
	// transport turns into closing that request's stream.
	Send(m *wire.Message) error
	// Receive returns the server's next message. Request is the id of the request
	// on whose stream it came, if the transport knows, and else empty.
	//
	// The final error says why the connection ended, in words for the client: a
	// *fault.Error keeps its code and remedy. Open requests fail with it, and the
	// gateway dials again when it needs to, replaying the handshake. An
	// expired session need not end it: a transport may open another, and send
	// again the request that was turned away unread.
	Receive() (m *wire.Message, request wire.ID, err error)
	// Close ends the connection, gracefully at first, and makes Receive return.
	// It returns, within a few seconds, once all is released. It may be called
	// more than once, and is called after Receive's final error too.
	Close()
}
