package compartment

import (
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/view"
)

// Witness follows what a server tries. It is told no secret.
type Witness interface {
	// Starting gives the files that the server will see, and the names of its variables.
	Starting(files view.View, variables []string)
	// Judged gives the verdict on a look-up or a connection before it goes ahead, or any refusal.
	Judged(rule.Verdict)
	// Failed gives the start of an answer that reports a failure, as JSON.
	Failed(answer string)
}

func (c *Compartment) witness() func(rule.Verdict) {
	w := c.host.Witness
	if w == nil {
		return nil
	}
	return func(v rule.Verdict) {
		v.Target, v.Reason, v.Remedy = c.Mask(v.Target), c.Mask(v.Reason), c.Mask(v.Remedy)
		w.Judged(v)
	}
}
