package testbed

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/dirs"
)

// AuditDir is the folder of the user's audit log.
func (u *User) AuditDir() string { return dirs.Under(u.Bulkhead, u.Home).Audit() }

// Audit returns the user's records of these events, or of all if none is named.
func (u *User) Audit(events ...audit.Event) []audit.Entry {
	u.t.Helper()
	var entries []audit.Entry
	Must(u.t, audit.NewReader(u.AuditDir()).Read(func(line audit.Line) error {
		if !line.Valid {
			u.t.Fatalf("%s:%d is not a record: %s", line.File, line.Number, line.Raw)
		}
		if len(events) == 0 || slices.Contains(events, line.Entry.Event) {
			entries = append(entries, line.Entry)
		}
		return nil
	}))
	return entries
}
