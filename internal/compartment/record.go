package compartment

import (
	"fmt"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/secret"
)

// maskedRecorder keeps secrets out of the log where a server puts one in a name that it asks for.
type maskedRecorder struct {
	next    audit.Recorder
	secrets secret.Set
}

func (m maskedRecorder) Record(r audit.Record) error {
	for _, field := range []*string{&r.Tool, &r.Target, &r.Reason, &r.Remedy} {
		*field = m.secrets.Mask(*field)
	}
	return m.next.Record(r)
}

func (c *Compartment) record(r audit.Record) error {
	r.Server = c.name
	return c.host.Audit.Record(r)
}

// recordOrSay is for what has happened already, and so can't be refused.
func (c *Compartment) recordOrSay(r audit.Record) {
	if err := c.record(r); err != nil {
		c.notify(err.Error())
	}
}

func (c *Compartment) recordRefusal(err error) {
	f := fault.From(err)
	c.recordOrSay(audit.Record{Event: audit.Disconnect, Code: f.Code, Reason: f.Reason, Remedy: f.Remedy})
}

// Refused records why a manifest is not started, and returns that cause.
func (h Host) Refused(m *manifest.Manifest, cause error) error {
	(&Compartment{host: h, name: m.Name}).recordRefusal(cause)
	return cause
}

func (c *Compartment) notify(message string) { c.host.Notify(c.name + ": " + message) }

// Report tells the person and the log that the command met a limit, which may explain its end.
func (c *Compartment) Report(limit string, f *fault.Error) {
	c.addCause(limit, f.Reason)
	c.tell(limit, f)
}

func (c *Compartment) tell(limit string, f *fault.Error) {
	c.notify(f.Error())
	c.recordOrSay(audit.Record{Event: audit.LimitHit, Target: limit, Code: f.Code, Reason: f.Reason, Remedy: f.Remedy})
}

func (c *Compartment) limitHit(limit backend.Limit) {
	reason := fmt.Sprintf("it met its limit of %d processes and threads", c.limits.MaxPids()-c.limits.Helpers)
	if limit == backend.Memory {
		reason = fmt.Sprintf("it ran out of memory at its limit of %d MiB", c.limits.MaxMemory()>>20)
	}
	c.Report(string(limit), fault.New(fault.ExitFailed, string(limit)+"_limit", "%s", reason).
		Fix("%s", limit.Remedy()))
}
