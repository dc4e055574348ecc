package consent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const progressInterval = 5 * time.Second

// await holds the call open, and asks in the nearest way that works.
func (d *Desk) await(c *exchange.Call, m *matter) answer {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	c.OnCancel(func(*wire.Message) { cancel(exchange.ErrCancelled) })
	for _, until := range m.Until {
		defer context.AfterFunc(until, func() {
			cancel(invalid("the server ended or its settings changed meanwhile; make the call again"))
		})()
	}
	ctx, stop := context.WithDeadlineCause(ctx, m.expires, approval.ErrExpired)
	defer stop()
	defer keepAlive(c)()

	switch {
	case m.caller.Confirm != nil:
		if a := d.put(ctx, c, m, onTerminal, confirm); a.err == nil || ctx.Err() != nil {
			return a
		}
	case canAsk(c, m):
		// A client may declare elicitation and then fail at it.
		a := d.put(ctx, c, m, throughClient, elicit)
		if _, theirs := errors.AsType[*exchange.Error](a.err); !theirs {
			return a
		}
	}
	return d.file(ctx, m)
}

func (d *Desk) put(ctx context.Context, c *exchange.Call, m *matter, how string, ask func(context.Context, *exchange.Call, *matter) (bool, error)) answer {
	if err := d.record(m, "asked", how); err != nil {
		return answer{err: err}
	}
	agreed, err := ask(ctx, c, m)
	return answer{agreed, how, err}
}

func elicit(ctx context.Context, c *exchange.Call, m *matter) (bool, error) {
	result, err := exchange.Do(ctx, c.Back, elicitation, m.form())
	return accepts(result), err
}

func confirm(ctx context.Context, _ *exchange.Call, m *matter) (bool, error) {
	done := make(chan answer, 1)
	go func() {
		agreed, err := m.caller.Confirm(m.Detail + "\nApprove " + m.Summary + "?")
		done <- answer{agreed: agreed, err: err}
	}()
	select {
	case a := <-done:
		return a.agreed, a.err
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

// file leaves the question in the state folder.
func (d *Desk) file(ctx context.Context, m *matter) answer {
	if d.state == "" {
		return answer{err: errors.New("the client can't ask, and there is no state folder to wait in")}
	}
	if err := d.record(m, "asked", "in the state folder, for bulkhead approve"); err != nil {
		return answer{err: err}
	}
	d.notify(fmt.Sprintf("%s: %s is waiting for a person's approval, for up to %s\n  to see it and decide: %s",
		m.Server, m.Summary, m.Wait, text.Shell("bulkhead", "approve", m.Server)))
	decision, err := approval.Await(ctx, d.state, approval.Item{
		Kind: m.Kind, Server: m.Server, Tenant: m.caller.Tenant, Tool: m.Tool, Summary: m.Summary, Detail: m.Detail, Expires: m.expires,
	})
	how := "with bulkhead approve"
	if decision.By == approval.Dashboard {
		how = "on the dashboard"
	}
	return answer{decision.Approved, how, err}
}

// keepAlive reports progress, so that the client's own time-out holds off. The
// numbers are tiny, since progress must grow and the server's is yet to come.
func keepAlive(c *exchange.Call) (stop func()) {
	token := c.Request.Meta("progressToken")
	if token.ID() == "" || c.Back == nil {
		return func() {}
	}
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for n, tick := 1, time.Tick(progressInterval); ; n++ {
			c.Back.Notify(wire.NewNotification("notifications/progress", wire.Object(
				wire.Field("progressToken", token),
				wire.Field("progress", wire.Value(fmt.Sprintf("0.%09d", n))),
				wire.Field("message", wire.String("Bulkhead is waiting for a person to approve this call")),
			)))
			select {
			case <-tick:
			case <-quit:
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}
