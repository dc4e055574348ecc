package dashboard

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/egress"
	"github.com/bulkhead/bulkhead/internal/egress/dial"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/tier"
)

const (
	mostChanges = 16
	changeLife  = 10 * time.Minute
)

var errStale = fault.New(fault.ExitFailed, "change_gone", "that is no longer on offer, so nothing was changed").Fix("close this, and look at the list again")

// change is a grant that a person has been shown. Saving it writes that, and nothing else.
type change struct {
	ID      string          `json:"id"`
	File    string          `json:"file"`
	Changes []config.Change `json:"changes"`
	// After is the whole manifest of a server with a tier, which saving approves.
	After    string   `json:"after,omitempty"`
	Warnings []string `json:"warnings"`

	server, flag string
	shown        time.Time
	save         func(context.Context) error
}

func (d *Dashboard) preview(r *http.Request) (any, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	den := d.activity.denials.values[r.PathValue("id")]
	if den == nil || den.Offer == nil || den.Offer.File == "" {
		return nil, errStale
	}
	c := &change{ID: rand.Text(), Warnings: []string{}, server: den.Server, flag: den.Offer.Flag, shown: time.Now()}
	req, _, err := rule.ParseQuestion(den.What)
	if err == nil && req.Target.Host.Loopback() {
		err = dial.ScreenListener(d.caller.Dirs, req.Target)
	}
	if err == nil {
		err = c.plan(d.caller, den.Offer)
	}
	if err != nil {
		return nil, err
	}
	c.warn(den)
	d.changes = append(d.changes[max(0, len(d.changes)-mostChanges+1):], c)
	return c, nil
}

func (c *change) plan(caller config.Caller, o *offer) error {
	cfg, err := config.Load(caller, o.File)
	if err != nil {
		return err
	}
	if cfg.Tiered(c.server) {
		override, err := cfg.Override(c.server, []config.Grant{o.grant})
		if err == nil {
			c.File, c.Changes, c.After, c.save = override.File(), override.Changes, tier.Summary(override.After), override.Save
		}
		return err
	}
	edit, err := cfg.Grant(c.server, []config.Grant{o.grant})
	if err == nil {
		c.File, c.Changes, c.save = cfg.File, edit.Changes, edit.Save
	}
	return err
}

// warn says where a grant is more than one outside address for one server.
func (c *change) warn(den *denial) {
	if den.Code == rule.CodeInward || den.Code == egress.CodeOwnLoopback {
		c.Warnings = append(c.Warnings, "This leads into your own machine or network, where services often trust whoever can reach them.")
	}
	if strings.HasSuffix(den.Offer.grant.Value, "/**") {
		c.Warnings = append(c.Warnings, "This allows every method and path on that port.")
	}
	if den.Tenant != "" {
		c.Warnings = append(c.Warnings, "This holds for every tenant who has this server.")
	}
}

// save records the change first, so that none is made off the record.
func (d *Dashboard) save(r *http.Request) (any, error) {
	c := d.take(r.PathValue("id"))
	if c == nil || len(c.Changes) == 0 || time.Since(c.shown) > changeLife {
		return nil, errStale
	}
	record := audit.Record{Server: c.server, Event: audit.Approval, Target: "manifest", Code: "approved", Reason: "granted " + c.flag + " (decided on the dashboard)"}
	if err := d.log.Record(record); err != nil {
		return nil, err
	}
	err := c.save(context.WithoutCancel(r.Context()))
	if err == nil {
		return struct{}{}, nil
	}
	f := fault.From(err)
	if f.Code == "config_changed" {
		f = f.Fix("%s", errStale.Remedy)
	}
	record.Code, record.Reason = "not_applied", f.Reason
	return nil, errors.Join(f, d.log.Record(record))
}

func (d *Dashboard) take(id string) *change {
	d.mu.Lock()
	defer d.mu.Unlock()
	i := slices.IndexFunc(d.changes, func(c *change) bool { return c.ID == id })
	if i < 0 {
		return nil
	}
	c := d.changes[i]
	d.changes = slices.Delete(d.changes, i, i+1)
	return c
}
