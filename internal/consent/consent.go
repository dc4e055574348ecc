// Package consent puts a question to the person behind a call, and goes on if they agree.
//
//	desk.Ask(call, question, func(ok consent.Approved, err error) {
//		if err != nil {
//			// refuse call
//		}
//		// carry out ok.Call
//	})
//
// A legacy client is sent elicitation/create. A modern one gets an
// input_required result and makes the call again. If the client can do neither,
// the question waits for `bulkhead approve`. No answer is ever taken from a
// call's arguments or _meta, or from a server.
package consent

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/exchange"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	// MaxInline is the longest question that a client is trusted to show whole.
	// A longer one waits for `bulkhead approve`.
	MaxInline = 16 << 10
	// MaxDetail is the longest question that is asked at all.
	MaxDetail = 1 << 20
	// MaxOpen bounds the questions that await an answer at one desk.
	MaxOpen = 256
	// MaxPerCaller is the share of one caller.
	MaxPerCaller = 32
)

// Question is what a person is asked. Its text is made inert here.
type Question struct {
	Kind         approval.Kind
	Server, Tool string
	// Call is the call's id on the audit log, if it has one already.
	Call string
	// Summary is one line that completes "Approve ...?". Detail is all that the person must see.
	Summary, Detail string
	// Terms is whatever else an approval depends on, such as a manifest's digest.
	Terms string
	// Wait is how long the person has. Zero is the default.
	Wait time.Duration
	// Lasts, if not zero, is how long an approval also covers the caller's later
	// questions with this Server, Tool and Terms. Detail must say so.
	Lasts time.Duration
	// Until withdraws a question whose call is held open, when any of these ends.
	Until []context.Context
}

// Approved is a call that a person has agreed to.
type Approved struct {
	// Call takes the place of the one that was asked about. It holds nothing of the
	// question or the answer. If it pauses for input, its retry is not asked about again.
	Call *exchange.Call
	// ID is the call's on the approval's audit records.
	ID string
}

// Desk asks the questions of one server, or of the gateway itself.
type Desk struct {
	state  string
	audit  audit.Recorder
	notify func(string)
	// prefix starts each requestState of this desk's. No server ever sees it.
	prefix string

	mu       sync.Mutex
	open     map[string]int // by caller
	total    int
	tickets  map[string]*ticket
	standing map[digest]standing
}

// NewDesk starts nothing. State is the folder in which questions wait for `bulkhead approve`.
func NewDesk(state string, log audit.Recorder, notify func(string)) *Desk {
	return &Desk{
		state: state, audit: log, notify: notify, prefix: "bulkhead-" + rand.Text()[:12] + ".",
		open: map[string]int{}, tickets: map[string]*ticket{}, standing: map[digest]standing{},
	}
}

// matter is one question about one call.
type matter struct {
	Question
	id     string
	caller *exchange.Caller
	// exact covers all that the answer is about, and loose what a lasting approval is.
	exact, loose digest
	expires      time.Time
}

type digest [sha256.Size]byte

func digestOf(parts ...string) digest {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return digest(h.Sum(nil))
}

func newMatter(c *exchange.Call, q Question) *matter {
	q.Summary, q.Detail, q.Wait = text.Line(q.Summary), text.Block(q.Detail), cmp.Or(q.Wait, manifest.DefaultApprovalTimeout)
	m := &matter{Question: q, id: cmp.Or(q.Call, rand.Text()[:12]), caller: c.Caller, expires: time.Now().Add(q.Wait)}
	if m.caller == nil {
		m.caller = &exchange.Caller{ID: rand.Text()} // nothing is remembered for it
	}
	m.loose = digestOf(m.caller.Tenant, m.caller.ID, string(q.Kind), q.Server, q.Tool, q.Terms)
	m.exact = digestOf(string(m.loose[:]), q.Summary, q.Detail, c.Request.Method,
		c.Request.Get("params", "name").Text(), ordered(c.Request.Get("params", "arguments")))
	return m
}

// Ask never blocks. It calls then at most once, perhaps later and on another
// goroutine; with an error, the caller refuses c. The error's remedy is for a
// person, and its reason suits a model too.
//
// If Ask has answered c with input_required, then is not called. The client makes
// the call again, and the same question must be asked about that one.
func (d *Desk) Ask(c *exchange.Call, q Question, then func(Approved, error)) {
	m := newMatter(c, q)
	switch {
	case len(m.Detail) > MaxDetail:
		then(Approved{}, TooLong())
	case c.Request.Get("params", "requestState").Present():
		d.resume(c, m, then)
	default:
		d.begin(c, m, then)
	}
}

// TooLong is the refusal of what can't be shown whole.
func TooLong() *fault.Error {
	return fault.New(fault.ExitFailed, "approval_too_long", "it needs a person's approval, and is too long to be shown to them whole (over %d MiB)", MaxDetail>>20).
		Fix("make smaller calls")
}

func (d *Desk) begin(c *exchange.Call, m *matter, then func(Approved, error)) {
	if earlier, ok := d.remembered(m); ok {
		d.proceed(c, m, d.record(m, "remembered", "covered by the approval of call "+earlier), then)
		return
	}
	if err := d.enter(m); err != nil {
		then(Approved{}, err)
		return
	}
	if !c.Request.Modern() || !canAsk(c, m) {
		go func() {
			a := d.await(c, m)
			d.leave(m)
			d.proceed(c, m, d.settle(m, a), then)
		}()
		return
	}
	if err := d.record(m, "asked", throughClient); err != nil {
		d.leave(m)
		then(Approved{}, err)
		return
	}
	d.putByResult(c, m)
}

func (d *Desk) proceed(c *exchange.Call, m *matter, err error, then func(Approved, error)) {
	if err != nil {
		then(Approved{}, err)
		return
	}
	then(d.follow(c, m, c.Request.With(nil, "params", "requestState").With(nil, "params", "inputResponses")), nil)
}

func (d *Desk) enter(m *matter) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.total >= MaxOpen || d.open[m.caller.ID] >= MaxPerCaller {
		return fault.New(fault.ExitFailed, "too_many_approvals", "it needs a person's approval, and too many calls are waiting for one already").
			Fix("make the call again once they are answered")
	}
	d.total++
	d.open[m.caller.ID]++
	return nil
}

func (d *Desk) leave(m *matter) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.total--
	if d.open[m.caller.ID]--; d.open[m.caller.ID] == 0 {
		delete(d.open, m.caller.ID)
	}
}
