// Package desk gathers all that awaits a person, for `bulkhead approve` and the dashboard.
package desk

import (
	"errors"
	"slices"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/dirs"
)

// Entry is an item, with where it is kept.
type Entry struct {
	approval.Item
	source approval.Source
	dirs   dirs.Dirs
	id     string // as the source knows it
}

// Pending lists the entries, oldest first: a tenant's own, or all for the operator.
// One damaged file hides no other entry, so there may be both entries and an error.
func Pending(d dirs.Dirs) ([]Entry, error) {
	entries := []Entry{}
	all, faults := []dirs.Dirs{d}, []error{}
	if d.Tenant == "" {
		tenants, err := d.Tenants()
		all, faults = append(all, tenants...), append(faults, err)
	}
	for _, d := range all {
		for _, source := range sources() {
			items, err := source.Pending(d)
			faults = append(faults, err)
			for _, item := range items {
				e := Entry{item, source, d, item.ID}
				if e.Tenant = d.Tenant; d.Tenant != "" {
					e.ID = approval.ID(d.Tenant, item.ID) // two tenants can hold the same change
				}
				entries = append(entries, e)
			}
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Since.Compare(b.Since) })
	return entries, errors.Join(faults...)
}

// Awaited reports whether a running process is waiting for the decision.
func (e Entry) Awaited() bool { return e.source == approval.Waiting{} }

// Decide settles the entry as it was listed. The decision on a held change is
// recorded here, before it takes effect. A process that waits records its own.
func (e Entry) Decide(log audit.Recorder, decision approval.Decision) error {
	if e.Awaited() {
		return e.source.Decide(e.dirs, e.id, decision)
	}
	items, err := e.source.Pending(e.dirs)
	if !slices.ContainsFunc(items, func(item approval.Item) bool { return item.ID == e.id }) {
		return errors.Join(approval.ErrGone, err)
	}
	record := audit.Record{
		Server: e.Server, Tenant: e.Tenant, Event: audit.Approval, Target: string(e.Kind),
		Code: "declined", Reason: e.Summary + " (decided on the " + string(decision.By) + ")",
	}
	if decision.Approved {
		record.Code = "approved"
	}
	if err := log.Record(record); err != nil {
		return err
	}
	if err = e.source.Decide(e.dirs, e.id, decision); err != nil {
		record.Code, record.Reason = "not_applied", err.Error()
		return errors.Join(err, log.Record(record))
	}
	return nil
}
