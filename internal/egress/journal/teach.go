package journal

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/rule"
)

const (
	// MaxMessages is how many different messages a person is shown for one server.
	MaxMessages = 50
	maxRecent   = 32
)

// Mark is a point in a gate's history: the number of refusals so far.
type Mark uint64

type denial struct {
	verdict rule.Verdict
	mark    Mark
}

// recent keeps the latest different refusals, oldest first.
type recent struct {
	denials []denial
	mark    Mark
}

func (j *Journal) remember(v rule.Verdict) {
	j.mu.Lock()
	defer j.mu.Unlock()
	r := &j.recent
	r.denials = slices.DeleteFunc(r.denials, func(d denial) bool { return d.verdict == v })
	if len(r.denials) == maxRecent {
		r.denials = slices.Delete(r.denials, 0, 1)
	}
	r.mark++
	r.denials = append(r.denials, denial{v, r.mark})
}

// Mark returns the present point.
func (j *Journal) Mark() Mark {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.recent.mark
}

// Since returns the different refusals after a mark, the latest 32 at most.
func (j *Journal) Since(m Mark) []rule.Verdict {
	j.mu.Lock()
	defer j.mu.Unlock()
	var verdicts []rule.Verdict
	for _, d := range j.recent.denials {
		if d.mark > m {
			verdicts = append(verdicts, d.verdict)
		}
	}
	return verdicts
}

// Tell shows a message to the person, once for each key.
func (j *Journal) Tell(key, message string) {
	j.mu.Lock()
	n := len(j.told)
	fresh := !j.told[key] && n <= MaxMessages
	if fresh {
		j.told[key] = true
	}
	j.mu.Unlock()
	if !fresh || j.config.Notify == nil {
		return
	}
	if n == MaxMessages {
		message = "further denials go to the audit log alone\n  to see them: bulkhead audit --event egress_blocked"
	}
	j.config.Notify(j.config.Server + ": " + j.config.Mask(message))
}
