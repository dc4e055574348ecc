package learn

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Host is one allow rule of a draft.
type Host struct {
	Rule string `json:"rule"`
	// Guessed is set if the name was only looked up, so that no port was seen.
	Guessed bool `json:"guessed,omitempty"`
}

// Hosts lists the rules that cover what was seen: one for each host and port, and the catalog's that must be kept beside them.
func (d *Draft) Hosts() []Host {
	hosts, tried := []Host{}, map[string]bool{}
	for _, target := range d.Reached {
		t, _ := rule.ParseTarget(target, 0)
		hosts, tried[t.Host.String()] = append(hosts, Host{Rule: t.String()}), true
	}
	// A name that turned out to lead inward was looked up too.
	for _, r := range d.Refused {
		if t, err := rule.ParseTarget(r.Target, 0); err == nil {
			tried[t.Host.String()] = true
		}
	}
	for _, name := range d.LookedUp {
		if !tried[name] {
			hosts = append(hosts, Host{name + ":443", true})
		}
	}
	if len(hosts) > 0 {
		for _, kept := range d.Keeps {
			hosts = append(hosts, Host{Rule: kept})
		}
	}
	slices.SortFunc(hosts, func(a, b Host) int { return strings.Compare(a.Rule, b.Rule) })
	return hosts
}

// Grants adds the draft to the flags that a person gave. It holds no suggestion.
func (d *Draft) Grants(given []config.Grant) []config.Grant {
	grants := slices.Clone(given)
	if d.Narrows {
		grants = config.WithMode(grants, manifest.Allowlist)
	}
	for _, h := range d.Hosts() {
		if g := (config.Grant{Flag: "allow", Value: h.Rule}); !slices.Contains(grants, g) {
			grants = append(grants, g)
		}
	}
	return grants
}

// Words shows the draft to a person.
func (d *Draft) Words(server string) string {
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(text.Line(fmt.Sprintf(format, args...)) + "\n") }
	line("The draft for %s, begun %s:", server, d.Since.Local().Format("2006-01-02 15:04"))
	if d.Narrows {
		line("  --network allowlist (it has every outside host now)")
	}
	hosts := d.Hosts()
	for _, h := range hosts {
		line("  %s%s", text.Shell("--allow", h.Rule), map[bool]string{true: " (only looked up, so the port is a guess)"}[h.Guessed])
	}
	if len(hosts) == 0 {
		line("  no host to add")
	} else if len(d.Replaces) > 0 {
		line("  Rules of your own can take the place of the catalog's: %s", strings.Join(d.Replaces, ", "))
	}
	if d.Full {
		line("  It reached more than %d hosts, and the rest are left out. Such a server may need --network all.", maxHosts)
	}
	if len(d.Refused) > 0 {
		line("Refused while learning, and not in the draft:")
	}
	for _, r := range d.Refused {
		line("  %s: %s", r.Target, r.Reason)
	}
	if len(d.Suggestions) > 0 {
		line("Named in its errors, and not in the draft. These are the server's own words; add a flag only if you agree:")
	}
	for _, s := range d.Suggestions {
		if flag := text.Shell("--"+s.Flag, s.Value); s.Sensitive == "" {
			line("  %s", flag)
		} else {
			line("  %s (SENSITIVE: %s)", flag, s.Sensitive)
		}
	}
	return b.String()
}
