package dashboard

import (
	"net/http"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/approval/desk"
)

// errGone is approval.ErrGone with the next step on this page.
var errGone = approval.ErrGone.Fix("close this, and look at the list again")

// entry finds an item by its ID, which changes with anything that is shown of it.
func (d *Dashboard) entry(r *http.Request) (desk.Entry, error) {
	entries, _ := desk.Pending(d.caller.Dirs) // one that can't be read was never listed
	for _, e := range entries {
		if e.ID == r.PathValue("id") {
			return e, nil
		}
	}
	return desk.Entry{}, errGone
}

func (d *Dashboard) showPending(r *http.Request) (any, error) {
	e, err := d.entry(r)
	return e.Item, err
}

func (d *Dashboard) decide(approved bool) answer {
	return func(r *http.Request) (any, error) {
		e, err := d.entry(r)
		if err != nil {
			return nil, err
		}
		return struct{}{}, e.Decide(d.log, approval.Decision{Approved: approved, By: approval.Dashboard})
	}
}
