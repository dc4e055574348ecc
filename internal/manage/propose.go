package manage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/consent"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// proposal is a change that awaits a person.
type proposal struct {
	server string
	// edit works the change out from the roster as it is, before the question and again after it.
	edit func(roster) (change, error)
	// summary completes "Approve ...?". Preface comes before the manifest, and notes after it.
	summary, reason string
	preface, notes  []string
	then            func() (any, error)
}

// outcome is the roster with the proposal made and approved, and the server's manifest in it.
func (p *proposal) outcome(r roster) (roster, *manifest.Manifest, error) {
	c, err := p.edit(r)
	if err != nil {
		return r, nil, err
	}
	m, err := r.with(p.server, c).Server(p.server)
	if err == nil {
		err = blocked(m)
	}
	if err != nil {
		return r, nil, err
	}
	c.approved, c.program = tier.TermsOf(m), programOf(m)
	r = r.with(p.server, c)
	m, err = r.Server(p.server)
	return r, m, err
}

// propose asks the person, whatever the server's tier, and makes exactly the change that they saw.
func (j *job) propose(p *proposal) {
	_, shown, err := p.outcome(j.roster())
	if err != nil {
		j.finish(nil, err)
		return
	}
	detail := "An agent asks for this. It would last until this gateway stops.\n"
	if p.reason != "" {
		detail += fmt.Sprintf("The agent's reason, in its own words: %q\n", text.Cut(p.reason, 1200))
	}
	for _, line := range p.preface {
		detail += text.Line(line) + "\n"
	}
	detail += "\n" + tier.Summary(shown)
	for _, note := range slices.Concat(p.notes, j.opts.Caveats(shown)) {
		detail += fmt.Sprintf("%-13s%s\n", "note", text.Line(note))
	}
	question := consent.Question{
		Kind: approval.Manifest, Server: p.server, Tool: j.record.Tool, Call: j.record.Call,
		Summary: p.summary, Detail: detail, Terms: shown.Digest(), Wait: shown.Tools.ApprovalWait(),
	}
	j.desk.Ask(j.call, question, func(_ consent.Approved, err error) {
		if err == nil {
			err = j.change(func(r roster) (roster, error) {
				r, m, err := p.outcome(r)
				if err == nil && m.Digest() != shown.Digest() {
					err = errChanged
				}
				return r, cmp.Or(err, j.ctx.Err())
			})
		}
		if err != nil {
			j.finish(nil, err)
			return
		}
		j.record.Reason = p.summary
		j.finish(p.then())
	})
}

// blocked returns what stops a start that no approval would mend.
func blocked(m *manifest.Manifest) error {
	if tier.Unapproved(m) {
		return nil
	}
	return compartment.Enforceable(m)
}

var errChanged = errors.New("the server's settings changed while the person was being asked, so nothing was done; ask again")
