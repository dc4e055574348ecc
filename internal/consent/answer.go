package consent

import (
	"errors"
	"maps"
	"time"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// The ways in which a person is reached, as the audit log words them.
const (
	throughClient = "through the client"
	onTerminal    = "on the caller's terminal"
)

// answer is how a question ended. With err, nobody gave one.
type answer struct {
	agreed bool
	how    string
	err    error
}

// settle puts an answer on record, and returns nil if the call may go on.
func (d *Desk) settle(m *matter, a answer) error {
	code, refusal := "declined", fault.New(fault.ExitFailed, "approval_declined", "the person did not approve this call; don't make it again unless they ask")
	switch {
	case a.err == nil && a.agreed:
		err := d.record(m, "approved", a.how)
		if err == nil {
			d.remember(m)
		}
		return err
	case errors.Is(a.err, approval.ErrExpired):
		code, refusal = "expired", fault.New(fault.ExitFailed, "approval_expired", "this call needs a person's approval, and nobody gave it within %s", m.Wait).
			Fix("to wait longer, raise tools.approval_timeout")
		a.how = refusal.Reason
	case errors.Is(a.err, exchange.ErrCancelled):
		code, refusal, a.how = "cancelled", exchange.ErrCancelled, "the caller gave the call up"
	case a.err != nil:
		code, refusal = "failed", fault.From(a.err).Within("it needs a person's approval, which could not be had")
		a.how = refusal.Reason
	}
	_ = d.record(m, code, a.how) // it is refused either way
	return refusal
}

func (d *Desk) record(m *matter, code, reason string) error {
	err := d.audit.Record(audit.Record{Server: m.Server, Event: audit.Approval, Tool: m.Tool, Call: m.id, Code: code, Reason: reason, Tenant: m.caller.Tenant})
	if err == nil {
		return nil
	}
	f := fault.New(fault.ExitFailed, "audit_failed", "its approval could not be recorded: %s", fault.From(err).Reason)
	f.Remedy = fault.From(err).Remedy
	d.notify(m.Server + ": " + f.Error())
	return f
}

// standing is an approval that covers later calls.
type standing struct {
	call  string
	until time.Time
}

// now goes by the wall clock, so that time asleep counts too.
func now() time.Time { return time.Now().Round(0) }

func (d *Desk) remember(m *matter) {
	if m.Lasts == 0 {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	maps.DeleteFunc(d.standing, func(_ digest, s standing) bool { return now().After(s.until) })
	d.standing[m.loose] = standing{m.id, now().Add(m.Lasts)}
}

func (d *Desk) remembered(m *matter) (call string, ok bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	s := d.standing[m.loose]
	return s.call, m.Lasts > 0 && now().Before(s.until)
}
