package compartment

import (
	"os"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/filter"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// filterable refuses the mode direct for its rules, or for want of privilege, before an image is pulled for it.
func filterable(m *manifest.Manifest) error {
	if m.Network.Mode != manifest.Direct {
		return nil
	}
	policy, err := rule.Compile(m)
	if err != nil {
		return err
	}
	if err := policy.Filterable(); err != nil {
		return err
	}
	return filter.Check()
}

// attachFilter is the backend.Spec.Filter of a sandbox in the mode direct.
func (c *Compartment) attachFilter(namespace *os.File) (err error) {
	gate := c.network.egress
	c.network.filter, err = filter.Attach(namespace, filter.Config{
		Policy: gate.Policy, Dirs: c.host.Dirs, Dropped: gate.Dropped, Overflow: gate.Overflow,
		Failed: func(err error) { go c.filterLost(err) },
	})
	if err == nil {
		c.cleanUps = append(c.cleanUps, c.network.filter.Close)
	}
	return err
}

// filterLost stops a sandbox whose filter no longer fits the machine.
func (c *Compartment) filterLost(err error) {
	select {
	case <-c.started:
	case <-c.done:
		return
	}
	f := fault.From(err).Within("it was stopped")
	c.addCause("network", f.Reason)
	c.notify(f.Error())
	c.recordOrSay(audit.Record{Event: audit.EgressBlocked, Code: f.Code, Reason: f.Reason, Remedy: f.Remedy})
	c.Kill()
}
