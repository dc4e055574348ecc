package learn

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/view"
)

// maxRemembered bounds each kind of thing that one run keeps in mind, and so how often it reads or writes a file for a server.
const maxRemembered = 4096

// Lesson adds to a draft as a server runs. Each thing is saved before it goes ahead, so a kill loses nothing.
type Lesson struct {
	File File
	Dirs dirs.Dirs
	// Review says how a person gets to see the draft.
	Review string
	Notify func(string)
	// ownAddrs stands in for rule.OwnAddrs in tests.
	ownAddrs func() (rule.Own, error)

	mu        sync.Mutex
	own       *rule.Policy // the rules that the person wrote, as an allowlist
	outside   *rule.Policy // all that may be drafted
	about     func(*Draft)
	told      string
	failed    bool
	files     view.View
	variables []string
	seen      map[string]map[string]bool // by kind
}

// Follow takes the manifest as `run` would have it, and as it is opened for learning. It says what is open.
func (l *Lesson) Follow(base, open *manifest.Manifest) error {
	if open.Trust.Refused() != nil {
		l.Notify(open.Name + ": learning opens every outside host, and its tier does not let it start so")
		return nil
	}
	own := *base
	replaced, kept := config.CatalogRules(base)
	own.Network.Mode = manifest.Allowlist
	own.Network.Allow = slices.DeleteFunc(slices.Clone(base.Network.Allow), func(r string) bool { return slices.Contains(replaced, r) })
	policy, err := rule.Compile(&own)
	if err != nil {
		return err
	}
	outside, err := rule.Compile(&manifest.Manifest{Network: manifest.Network{Mode: manifest.All, Learning: open.Network.Learning, Private: open.Network.Private}})
	if err != nil {
		return err
	}
	about := func(d *Draft) { d.Narrows, d.Replaces, d.Keeps = base.Network.Mode == manifest.All, replaced, kept }
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.own == nil {
		if err := l.File.change(about); err != nil {
			if _, worded := errors.AsType[*fault.Error](err); worded {
				return err
			}
			return fault.New(fault.ExitFailed, "draft_not_saved", "the draft can't be saved: %w", err).Fix("see that the state folder is writable and has room")
		}
	}
	l.own, l.outside, l.about, l.seen = policy, outside, about, nil
	if said := notice(base, open) + "\n  nothing is granted until you accept the draft; " + l.Review; said != l.told {
		l.told = said
		l.Notify(said)
	}
	return nil
}

func notice(base, open *manifest.Manifest) string {
	said := open.Name + ": learning: EVERY OUTSIDE HOST IS OPEN, so the server can send anywhere whatever it can read"
	if t := open.Trust; t != nil && base.Network.Mode != manifest.All {
		said += "\n  that is more than it has at its tier, " + string(t.Tier)
	}
	return said + "\n  still closed: inward addresses, files and variables that are not granted" +
		"\n  still in force: brokered secrets, deny rules, URL rules and per-call rules"
}

// Starting implements compartment.Witness.
func (l *Lesson) Starting(files view.View, variables []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files, l.variables = files, variables
}

// Judged implements compartment.Witness.
func (l *Lesson) Judged(v rule.Verdict) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.own == nil {
		return
	}
	if !v.Allowed {
		l.refused(v)
	} else if t, err := rule.ParseTarget(v.Target, 0); err == nil {
		if l.own.Connect(t).Code == rule.CodeNotAllowed && l.fresh("reached", v.Target) && l.screen(t) {
			l.save(func(d *Draft) { d.Full = !add(&d.Reached, t.String(), maxHosts) || d.Full })
		}
	} else if h, err := rule.ParseHost(v.Target); err == nil && l.own.Service(h).Code == rule.CodeNotAllowed && l.fresh("name", v.Target) {
		if t, err := rule.ParseTarget(hostOfService(h.String()), 443); err == nil && l.screen(t) {
			l.save(func(d *Draft) { d.Full = !add(&d.LookedUp, t.Host.String(), maxHosts) || d.Full })
		}
	}
}

// screen refuses a target whose rule would open something inward. The gate screens only what it
// dials: not the host of a service's name, nor an address that a tunnel to another one names.
func (l *Lesson) screen(t rule.Target) bool {
	v := l.outside.Connect(t)
	if v.Code == rule.CodeNotAllowed {
		v.Reason = "it is listed as private, and learning doesn't open that"
	}
	if addr, ok := t.Host.Addr(); ok && v.Allowed {
		ask := rule.OwnAddrs
		if l.ownAddrs != nil {
			ask = l.ownAddrs
		}
		own, err := ask()
		if v = l.outside.Address(t, addr, own); err != nil {
			v = rule.Block(t.String(), rule.CodeInward, "it may be an address of this machine: %v", err)
		}
	}
	if !v.Allowed {
		l.refused(v)
	}
	return v.Allowed
}

func (l *Lesson) refused(v rule.Verdict) {
	if !l.fresh("refused", v.Code+" "+v.Target) {
		return
	}
	l.save(func(d *Draft) {
		add(&d.Refused, Refusal{text.Cut(v.Target, 300), v.Code, text.Cut(v.Reason, 300)}, maxNotes)
		// The list of refusals may be full, and the look-up must not be drafted even then.
		if t, err := rule.ParseTarget(v.Target, 0); err == nil {
			d.LookedUp = slices.DeleteFunc(d.LookedUp, func(name string) bool { return name == t.Host.String() })
		}
	})
}

// hostOfService takes _service._proto. off a name, as the rules do.
func hostOfService(name string) string {
	for range 2 {
		if label, rest, _ := strings.Cut(name, "."); strings.HasPrefix(label, "_") && rest != "" {
			name = rest
		}
	}
	return name
}

func (l *Lesson) fresh(kind, key string) bool {
	if l.seen[kind][key] || len(l.seen[kind]) >= maxRemembered {
		return false
	}
	if l.seen == nil {
		l.seen = map[string]map[string]bool{}
	}
	if l.seen[kind] == nil {
		l.seen[kind] = map[string]bool{}
	}
	l.seen[kind][key] = true
	return true
}

// save doesn't stop the server if it fails: the audit log has each connection, and a short draft grants less.
func (l *Lesson) save(edit func(*Draft)) {
	err := l.File.change(func(d *Draft) {
		l.about(d)
		edit(d)
	})
	if err != nil && !l.failed {
		l.failed = true
		l.Notify("the draft can't be saved, and will lack some of this run: " + err.Error())
	}
}
