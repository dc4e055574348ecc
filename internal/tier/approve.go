package tier

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// CodeUnapproved refuses a start for want of nothing but a person's approval.
const CodeUnapproved = "approval_required"

const approvedPrefix = "approved-"

// Request is a manifest that awaits a person.
type Request struct {
	Item  approval.Item `json:"item"`
	Terms Terms         `json:"terms"`
	// Config is the file, and ConfigSum what it held. An edit outdates the request.
	Config    string `json:"config"`
	ConfigSum string `json:"config_sum"`
	Registry  string `json:"registry,omitempty"`
	// Standing is why the server had its tier, which the registry can change.
	Standing string `json:"standing"`
	Declined bool   `json:"declined,omitempty"`
}

// Unapproved reports whether an approval is all that m lacks.
func Unapproved(m *manifest.Manifest) bool {
	return m.Trust != nil && m.Trust.Refusal != nil && m.Trust.Refusal.Code == CodeUnapproved
}

// Hold refuses a manifest of the lower tiers, unless a person has approved its terms or wider ones.
func Hold(m *manifest.Manifest, approved []Terms) {
	if !m.Trust.Tier.NeedsApproval() || m.Trust.Refusal != nil {
		return
	}
	terms, reason := TermsOf(m), "no person has approved its manifest"
	for _, earlier := range approved {
		if earlier.Cover(terms) {
			return
		}
		reason = "its manifest has changed since a person approved it"
	}
	m.Trust.Refusal = fault.NoSandbox(CodeUnapproved, "%s has the tier %s, and %s", m.Name, m.Trust.Tier, reason).
		Fix("to review it: %s", text.Shell("bulkhead", "approve", m.Name))
}

// Approved lists what a person has approved. A record that can't be read approves nothing.
func (s Server) Approved() (all []Terms) {
	files, _ := os.ReadDir(s.dir)
	for _, f := range files {
		var terms Terms
		if strings.HasPrefix(f.Name(), approvedPrefix) {
			if found, _ := load(filepath.Join(s.dir, f.Name()), &terms); found {
				all = append(all, terms)
			}
		}
	}
	return all
}

// Approve records that a person has seen the summary of these terms, and agreed.
func (s Server) Approve(terms Terms) error {
	if err := save(filepath.Join(s.dir, approvedPrefix+digest(fmt.Sprintf("%q", terms))+".json"), terms); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(s.requestFile()), s.store.changed())
}

func (s Server) requestFile() string { return filepath.Join(s.dir, "request.json") }

// NewRequest words the question about an unapproved manifest.
func NewRequest(m *manifest.Manifest) Request {
	r := Request{Terms: TermsOf(m), Config: m.Origin.File, ConfigSum: fileSum(m.Origin.File), Registry: m.Trust.Registry, Standing: m.Trust.Reason}
	detail := fmt.Sprintf("%-13s%s\n%s", "config", text.Line(r.Config), Summary(m))
	r.Item = approval.Item{
		ID: approval.ID(string(approval.Manifest), m.Name, detail, fmt.Sprintf("%q", r.Terms)), Kind: approval.Manifest, Server: m.Name,
		Summary: "start it with this manifest, at the tier " + string(m.Trust.Tier), Detail: detail,
	}
	return r
}

// Current reports whether the config is still as it was.
func (r Request) Current() bool { return r.ConfigSum == fileSum(r.Config) }

func fileSum(file string) string {
	data, err := bounded.File(file, maxFileSize)
	if err != nil {
		return ""
	}
	return checksum(data)
}

func (s Store) requester(r Request) Server { return s.Server(r.Config, r.Item.Server, r.Registry) }

// File keeps a request, in place of the server's last one.
func (s Store) File(r Request) error {
	r.Item.Since = time.Now()
	return save(s.requester(r).requestFile(), r)
}

// Decide approves a request, or takes it off the list until the next start.
func (s Store) Decide(r Request, approved bool) error {
	if r.Declined = !approved; approved {
		return s.requester(r).Approve(r.Terms)
	}
	return s.File(r)
}

// Requests lists those that were filed. One that can't be read is filed again by the next start.
func (s Store) Requests() (requests []Request) {
	servers, _ := os.ReadDir(filepath.Join(s.dir, "servers"))
	for _, entry := range servers {
		var r Request
		if found, _ := load(Server{s, filepath.Join(s.dir, "servers", entry.Name())}.requestFile(), &r); found {
			requests = append(requests, r)
		}
	}
	return requests
}
