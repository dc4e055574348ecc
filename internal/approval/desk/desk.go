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
}

// Pending lists the entries, oldest first. One damaged file hides no other
// entry, so there may be both entries and an error.
func Pending(d dirs.Dirs) ([]Entry, error) {
	entries := []Entry{}
	var faults []error
	for _, source := range sources() {
		items, err := source.Pending(d)
		faults = append(faults, err)
		for _, item := range items {
			entries = append(entries, Entry{item, source, d})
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
		return e.source.Decide(e.dirs, e.ID, decision)
	}
	items, err := e.source.Pending(e.dirs)
	if !slices.ContainsFunc(items, func(item approval.Item) bool { return item.ID == e.ID }) {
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
	if err = e.source.Decide(e.dirs, e.ID, decision); err != nil {
		record.Code, record.Reason = "not_applied", err.Error()
		return errors.Join(err, log.Record(record))
	}
	return nil
}
