package dashboard

import (
	"cmp"
	"strings"

	"github.com/bulkhead/bulkhead/internal/approval"
	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/rule"
)

const (
	// mostUnread bounds the work of one look at the log.
	mostUnread  = 4 << 20
	mostRows    = 300
	mostDenials = 100
	mostLinks   = 200
)

// activity is what the end of the audit log says, in bounded memory.
type activity struct {
	log     *audit.Reader
	rows    *recent[string, row]
	denials *recent[string, denial]
	links   *recent[route, link]
}

// denial stands for all refusals of one thing for one cause.
type denial struct {
	ID string `json:"id"`
	who
	Event  audit.Event `json:"event"`
	What   string      `json:"what"`
	Code   string      `json:"code"`
	Reason string      `json:"reason"`
	Remedy string      `json:"remedy,omitempty"`
	Time   string      `json:"time"`
	Count  int         `json:"count"`
	Offer  *offer      `json:"offer,omitempty"`
}

type route struct {
	who
	Host string `json:"host"`
}

// link counts one server's connections and requests to one host.
type link struct {
	route
	Allowed int  `json:"allowed"`
	Blocked int  `json:"blocked"`
	Secret  bool `json:"secret"`
}

func newActivity(dir string) *activity {
	return &activity{audit.NewReader(dir), newRecent[string, row](mostRows), newRecent[string, denial](mostDenials), newRecent[route, link](mostLinks)}
}

func (a *activity) catchUp() error {
	if err := a.log.Skip(mostUnread); err != nil {
		return err
	}
	return a.log.Read(func(line audit.Line) error {
		if e := line.Entry; line.Valid {
			e.Count = max(e.Count, 1)
			a.addRow(e)
			a.addDenial(e)
			a.addLink(e)
		}
		return nil
	})
}

func (a *activity) addDenial(e audit.Entry) {
	what := cmp.Or(e.Target, e.Tool)
	switch {
	case e.Event == audit.ToolBlocked && !endsQuestion(e) && !isHeld(e):
		what = e.Tool
	case e.Event != audit.EgressBlocked && e.Event != audit.LimitHit:
		return
	}
	id := approval.ID(e.Server, e.Tenant, string(e.Event), what, e.Code, e.Remedy)
	d := a.denials.touch(id, denial{ID: id, who: who{e.Server, e.Tenant}, Event: e.Event, What: what, Code: e.Code, Remedy: e.Remedy})
	d.Reason, d.Time, d.Count = e.Reason, e.Time, d.Count+e.Count
}

// isHeld reports whether a refusal is of a change that is listed as pending.
func isHeld(e audit.Entry) bool { return e.Code == "pin_changed" || strings.HasSuffix(e.Code, "_held") }

// endsQuestion reports whether a refusal repeats what an approval record has just said.
func endsQuestion(e audit.Entry) bool {
	return e.Event == audit.ToolBlocked && (e.Code == "approval_declined" || e.Code == "approval_expired")
}

func (a *activity) addLink(e audit.Entry) {
	if !isTraffic(e) && e.Event != audit.Connect || e.Target == "" {
		return
	}
	req, _, err := rule.ParseQuestion(e.Target)
	if err != nil {
		return
	}
	r := route{who{e.Server, e.Tenant}, req.Target.Host.String()}
	if req.Target.Host.Loopback() {
		r.Host = req.Target.Grantable() // here the port says who it is
	}
	switch l := a.links.touch(r, link{route: r}); e.Event {
	case audit.EgressBlocked:
		l.Blocked += e.Count
	case audit.SecretUsed:
		l.Secret = true
	default:
		l.Allowed += e.Count
	}
}

func isTraffic(e audit.Entry) bool {
	return e.Event == audit.EgressAllowed || e.Event == audit.EgressBlocked || e.Event == audit.SecretUsed
}
