package guard

import (
	"context"
	"errors"
	"sync"

	"github.com/bulkhead/bulkhead/internal/consent"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// ask calls proceed once the call has the approval that it needs, which may be
// later and on another goroutine. Else it answers the call itself.
func (g *Guard) ask(c *Call, proceed func()) {
	c.askedUnder = c.Manifest
	if !c.needsApproval() && !g.desk.Issued(c.Request) {
		proceed()
		return
	}
	arguments := c.Request.Get("params", "arguments")
	if len(arguments) > consent.MaxDetail {
		c.refuse(consent.TooLong())
		return
	}
	q := question(c.Manifest, c.Tool, arguments)
	q.Until = []context.Context{c.screen.Ctx, g.edits.next()}
	g.desk.Ask(c.Call, q, func(ok consent.Approved, err error) {
		switch {
		case errors.Is(err, exchange.ErrCancelled):
			c.Reply(nil, err)
		case err != nil:
			c.refuse(fault.From(err))
		default:
			c.Call, c.ID = ok.Call, ok.ID
			proceed()
		}
	})
}

// edits tells the questions that wait of an edit, which voids them.
type edits struct {
	mu     sync.Mutex
	ctx    context.Context
	cancel context.CancelFunc
}

// next returns a context that ends at the next edit.
func (e *edits) next() context.Context {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx == nil {
		e.ctx, e.cancel = context.WithCancel(context.Background())
	}
	return e.ctx
}

func (e *edits) made() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ctx != nil {
		e.cancel()
		e.ctx = nil
	}
}

func (c *Call) needsApproval() bool {
	return c.Manifest.Tools.ApproveFor(c.Tool) != manifest.ApproveNever
}

// stale refuses a call that needs an approval under an entry which the person was not asked about.
func (c *Call) stale() *fault.Error {
	if c.Manifest == c.askedUnder || !c.needsApproval() || c.Manifest.Digest() == c.askedUnder.Digest() {
		return nil
	}
	return fault.New(fault.ExitFailed, "approval_invalid", "the server's settings changed while this call awaited approval; make it again")
}
