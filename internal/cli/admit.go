package cli

import (
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// admit refuses a start that would leave a tenant's folder, or that the server's tier
// doesn't allow. For the latter it files the question for a person.
func (s *servers) admit(m *manifest.Manifest) error {
	if err := m.CheckTenantPaths(); err != nil {
		recordRefusal(s.host.Audit, m.Name, err)
		return err
	}
	if m.Trust == nil {
		return nil
	}
	if m.Trust.Warning != "" {
		warn(m.Name + ": " + m.Trust.Warning)
	}
	f := m.Trust.Refusal
	if f == nil {
		return nil
	}
	if tier.Unapproved(m) {
		// A manifest is the operator's to approve, whichever tenant starts it.
		d, err := dirs.Find()
		if err == nil {
			request := tier.NewRequest(m)
			request.Item.Detail += warningRows(nil, m)
			err = tier.Open(d.State).File(request)
		}
		if err != nil {
			warn(m.Name + ": the request for approval was not filed: " + err.Error())
		}
	}
	recordRefusal(s.host.Audit, m.Name, f)
	if !s.serving.Load() {
		return f
	}
	// From here on the error may answer a model's call, and the remedy is a person's command.
	warn(m.Name + " is not started; " + f.Remedy)
	return fault.From(f).Fix("ask the person you are working for to review this server")
}
