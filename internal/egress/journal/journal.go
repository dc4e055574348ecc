// Package journal puts one gate's decisions on the audit log and before the
// person, at a bounded rate.
//
// Within a minute, the first few events of a kind during the same calls each get
// a record and the rest share one with a count. A flood of different denials is only counted. A flood
// of different allowed targets is refused, since nothing may leave unrecorded.
package journal

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/inflight"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/text"
)

// The codes of refusals that come from the journal itself.
const (
	CodeFlood   = "egress_flood"
	CodeNoAudit = "audit_failed"
)

const (
	window = time.Minute
	// Repeats is how many like events in a minute get a record each.
	Repeats = 10
	// MaxDenials is how many different denials are recorded in a minute.
	MaxDenials = 100
	// MaxTargets is how many different targets may be reached in a minute.
	MaxTargets = 1000
	// detailed is how many records in a minute go to repeats and to single requests.
	detailed = 300
	// maxTallies is how many counts are kept before they are written early.
	maxTallies = 4096
)

// Config says where a journal reports.
type Config struct {
	Server string
	Audit  audit.Recorder
	// Notify, if set, shows a message to the person.
	Notify func(string)
	// Mask hides secrets in text that the server chose.
	Mask func(string) string
	// Quiet names hosts whose refusal is recorded, and told to nobody.
	Quiet []string
	// Calls, if set, holds the calls that records are tied to.
	Calls *inflight.Set
}

// Journal is safe for concurrent use.
type Journal struct {
	config Config

	mu      sync.Mutex
	timer   *time.Timer
	kinds   map[kind]bool
	tallies map[like]*tally
	order   []*tally
	// These count within the minute.
	denials, targets, written, dropped int
	failing                            bool

	recent recent
	told   map[string]bool
}

type tally struct {
	record           audit.Record
	written, counted int
}

// New starts nothing until there is something to report.
func New(c Config) *Journal {
	return &Journal{config: c, kinds: map[kind]bool{}, tallies: map[like]*tally{}, told: map[string]bool{}}
}

// Allowed records that something is about to leave. On an error, a
// *rule.Blocked that is reported already, it must not.
func (j *Journal) Allowed(v rule.Verdict) error {
	return j.leave(audit.Record{Event: audit.EgressAllowed, Target: v.Target, Code: v.Code, Reason: v.Reason})
}

// Request is Allowed for one request to t. When records run short, it is counted under t.
func (j *Journal) Request(v rule.Verdict, t rule.Target) error {
	j.mu.Lock()
	if j.written >= detailed {
		v.Target = t.String()
	}
	j.mu.Unlock()
	return j.Allowed(v)
}

// SecretUsed is Allowed for a secret that is about to be sent to t.
func (j *Journal) SecretUsed(name string, t rule.Target) error {
	return j.leave(audit.Record{Event: audit.SecretUsed, Target: t.String(), Secret: name})
}

// LookUp is Allowed for a connection whose addresses find has yet to look up and
// screen. The look-up alone leaves the machine, so it is on record even if it
// fails. Find reports a *rule.Blocked of its own, which is then the only record.
func (j *Journal) LookUp(v rule.Verdict, find func() error) error {
	j.mu.Lock()
	full := j.full(j.clean(audit.Record{Event: audit.EgressAllowed, Target: v.Target, Code: v.Code, Reason: v.Reason}))
	failing := j.failing
	j.mu.Unlock()
	if full {
		return j.flood(v.Target)
	}
	if failing {
		if err := j.Allowed(v); err != nil {
			return err
		}
		return find()
	}
	err := find()
	if _, refused := errors.AsType[*rule.Blocked](err); refused {
		return err
	}
	return cmp.Or(j.Allowed(v), err)
}

func (j *Journal) full(r audit.Record) bool { return j.targets >= MaxTargets && !j.kinds[kindOf(r)] }

func (j *Journal) flood(target string) error {
	v := rule.Block(target, CodeFlood, "this server reached more than %d different targets within a minute", MaxTargets)
	v.Remedy = "try again in a minute"
	j.Limit(v)
	return v.Err()
}

func (j *Journal) leave(r audit.Record) error {
	r = during(j.clean(r), j.config.Calls.List()...)
	j.mu.Lock()
	if j.full(r) {
		j.mu.Unlock()
		return j.flood(r.Target)
	}
	err := j.count(r, &j.targets)
	j.mu.Unlock()
	if err == nil {
		return nil
	}
	v := rule.Block(r.Target, CodeNoAudit, "it can't be put on the audit log")
	v.Remedy = "see that the state folder is writable and has room"
	j.remember(v)
	j.Tell(CodeNoAudit, fmt.Sprintf("%s: %v\n  %s", v, err, v.Remedy))
	return v.Err()
}

// Blocked reports a refusal.
func (j *Journal) Blocked(v rule.Verdict) { j.refuse(audit.EgressBlocked, v, v.Target) }

// Limit reports a refusal that is due to a limit rather than a rule.
func (j *Journal) Limit(v rule.Verdict) { j.refuse(audit.LimitHit, v, "") }

// Overflow counts denials of which nothing else is known.
func (j *Journal) Overflow(n int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.dropped += n
	if j.timer == nil {
		j.timer = time.AfterFunc(window, j.Flush)
	}
}

func (j *Journal) refuse(event audit.Event, v rule.Verdict, target string) {
	r := j.clean(audit.Record{Event: event, Target: target, Code: v.Code, Reason: v.Reason, Remedy: v.Remedy})
	v.Target, v.Reason, v.Remedy = j.config.Mask(v.Target), r.Reason, r.Remedy
	j.deny(during(r, j.config.Calls.List()...))
	if host, _, _ := strings.Cut(target, ":"); slices.Contains(j.config.Quiet, host) {
		return
	}
	j.remember(v)
	j.Tell(r.Code+" "+r.Target, v.Err().Error())
}

func (j *Journal) deny(r audit.Record) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if r.Event == audit.EgressBlocked && j.denials >= MaxDenials && !j.kinds[kindOf(r)] {
		j.dropped++
		return
	}
	// The thing is refused whether or not the record is written.
	_ = j.count(r, &j.denials)
}

func (j *Journal) clean(r audit.Record) audit.Record {
	r.Server = j.config.Server
	for _, s := range []*string{&r.Target, &r.Reason, &r.Remedy} {
		*s = text.Line(j.config.Mask(*s))
	}
	return r
}

// count writes r or adds it to its tally. If r is of a new kind, it adds one to kinds.
func (j *Journal) count(r audit.Record, kinds *int) error {
	key := likeOf(r)
	t := j.tallies[key]
	if t != nil && !j.failing && (t.written >= Repeats || j.written >= detailed) {
		t.counted++
		return nil
	}
	if err := j.write(r); err != nil {
		return err
	}
	if t == nil {
		if len(j.order) >= maxTallies {
			j.writeCounts()
		}
		t = &tally{record: r}
		j.tallies[key], j.order = t, append(j.order, t)
	}
	if !j.kinds[key.kind] {
		j.kinds[key.kind] = true
		*kinds++
	}
	t.written++
	j.written++
	if j.timer == nil {
		j.timer = time.AfterFunc(window, j.Flush)
	}
	return nil
}

func (j *Journal) write(r audit.Record) error {
	err := j.config.Audit.Record(r)
	j.failing = err != nil
	return err
}

func (j *Journal) writeCounts() {
	for _, t := range j.order {
		if r, n := t.record, t.counted; n > 0 {
			if n > 1 {
				r.Count = n
			}
			_ = j.write(r) // a failure is kept in j.failing, and stops what comes next
		}
	}
	clear(j.tallies)
	j.order = nil
}

// Flush writes the counts and starts a new minute.
func (j *Journal) Flush() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.writeCounts()
	if j.dropped > 0 {
		_ = j.write(audit.Record{Server: j.config.Server, Event: audit.EgressBlocked, Code: CodeFlood, Count: j.dropped,
			Reason: fmt.Sprintf("denials beyond the first %d different ones in a minute are only counted", MaxDenials)})
	}
	if j.timer != nil {
		j.timer.Stop()
	}
	clear(j.kinds)
	j.timer = nil
	j.denials, j.targets, j.written, j.dropped = 0, 0, 0, 0
}
