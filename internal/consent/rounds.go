package consent

import (
	"crypto/rand"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// A modern call is a series of requests. In one that needs approval, each
// requestState that the client sees is a desk's: its prefix, the random name of a
// ticket, a dot, and then the server's own state as JSON, if the server asked.

const (
	inputKey = "bulkhead-approval"
	// inputPatience is how long an approved call may pause for a server's question.
	inputPatience = 10 * time.Minute
	maxTickets    = 4096
)

// ticket is the right to make one request.
type ticket struct {
	*matter
	// approved is set if it is the server that asks. Else the request must bring the person's answer.
	approved bool
	theirs   digest
	until    time.Time
	timer    *time.Timer
}

// Issued reports whether a request continues one that this desk was asked about.
// Such a request must come to Ask again, and never go to a server as it is.
func (d *Desk) Issued(request *wire.Message) bool {
	return strings.HasPrefix(request.Get("params", "requestState").Text(), d.prefix)
}

// issue returns the requestState for a ticket.
func (d *Desk) issue(t *ticket, theirs wire.Value) wire.Value {
	name := rand.Text()
	t.theirs, t.until = digestOf(string(theirs)), t.until.Round(0)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.tickets[name] = t
	t.timer = time.AfterFunc(time.Until(t.until), func() {
		if d.take(name) != nil && !t.approved {
			d.leave(t.matter)
			_ = d.settle(t.matter, answer{err: approval.ErrExpired}) // no call is open to refuse
		}
	})
	return wire.String(d.prefix + name + "." + string(theirs))
}

// take returns a ticket at most once.
func (d *Desk) take(name string) *ticket {
	d.mu.Lock()
	defer d.mu.Unlock()
	t := d.tickets[name]
	if t != nil {
		delete(d.tickets, name)
		t.timer.Stop()
	}
	return t
}

func (d *Desk) putByResult(c *exchange.Call, m *matter) {
	request := wire.Object(wire.Field("method", wire.String(elicitation)), wire.Field("params", m.form()))
	c.Answer(wire.Object(
		wire.Field("resultType", wire.String("input_required")),
		wire.Field("inputRequests", wire.Object(wire.Field(inputKey, request))),
		wire.Field("requestState", d.issue(&ticket{matter: m, until: m.expires}, nil)),
	))
}

// resume takes a retry, about which m is the question as it would be put now.
func (d *Desk) resume(c *exchange.Call, m *matter, then func(Approved, error)) {
	state, ours := strings.CutPrefix(c.Request.Get("params", "requestState").Text(), d.prefix)
	name, theirs, _ := strings.Cut(state, ".")
	var t *ticket
	if ours {
		t = d.take(name)
	}
	if t == nil {
		then(Approved{}, invalid("its requestState is unknown, used or expired"))
		return
	}
	var problem error
	switch {
	case t.exact != m.exact || t.theirs != digestOf(theirs):
		problem = invalid("the caller, the tool, the arguments or the server's settings are not those that the person was asked about")
	case now().After(t.until):
		problem = approval.ErrExpired
	}
	given := c.Request.Get("params", "inputResponses", inputKey)
	switch {
	case t.approved && problem != nil:
		then(Approved{}, d.settle(t.matter, answer{err: problem}))
	case t.approved && theirs == "":
		then(d.follow(c, t.matter, c.Request.With(nil, "params", "requestState")), nil)
	case t.approved:
		then(d.follow(c, t.matter, c.Request.With(wire.Value(theirs), "params", "requestState")), nil)
	case problem == nil && !given.IsObject():
		d.putByResult(c, t.matter)
	default:
		d.leave(t.matter)
		d.proceed(c, t.matter, d.settle(t.matter, answer{accepts(given), throughClient, problem}), then)
	}
}

func invalid(why string) *fault.Error {
	return fault.New(fault.ExitFailed, "approval_invalid", "%s", why).Fix("make the call again")
}

// follow returns an approved call, whose next round, if it has one, needs a ticket too.
func (d *Desk) follow(c *exchange.Call, m *matter, request *wire.Message) Approved {
	return Approved{ID: m.id, Call: c.Via(request, func(response *wire.Message, err error) {
		if err != nil || !request.Modern() || response.Get("result", "resultType").Text() != "input_required" {
			c.Reply(response, err)
			return
		}
		d.mu.Lock()
		full := len(d.tickets) >= maxTickets
		d.mu.Unlock()
		if full {
			c.Reply(nil, fault.New(fault.ExitFailed, "too_many_approvals", "%d approved calls are paused for input already", maxTickets).
				Fix("answer or cancel some of them first"))
			return
		}
		t := &ticket{matter: &matter{Question: Question{Server: m.Server, Tool: m.Tool, Wait: inputPatience}, id: m.id, caller: m.caller, exact: m.exact},
			approved: true, until: time.Now().Add(inputPatience)}
		c.Reply(response.With(d.issue(t, response.Get("result", "requestState")), "result", "requestState"), nil)
	})}
}
