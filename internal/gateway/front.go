package gateway

import "github.com/bulkhead/bulkhead/internal/exchange"

// SetFront puts a layer between each client and the servers of a gateway from
// Many. It is called before Serve. What the layer passes on meets the guard as usual.
func (g *Gateway) SetFront(front func(servers exchange.Peer) exchange.Peer) { g.front = front }

// fronted is a view whose calls go to a layer first.
type fronted struct {
	view
	front exchange.Peer
}

func (f fronted) Call(c *exchange.Call) { f.front.Call(c) }

func (g *Gateway) withFront(v view) view {
	if g.front == nil {
		return v
	}
	return fronted{v, g.front(v)}
}
