package guard

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/text"
)

const (
	// mostNamed bounds the changes of one list that are reported one by one.
	mostNamed = 20
	// pollInterval is how often the pins are looked at while something is held.
	pollInterval = 200 * time.Millisecond
)

// Open reads the pins for a process that was started under m. They are nil if none apply.
func (g *Guard) Open(m *manifest.Manifest) (*pin.Pins, error) {
	if !pin.Applies(m) {
		return nil, nil
	}
	return g.Pins.Open(m)
}

// Stamp changes with all that decides which of a server's definitions a client may
// see. It takes the pins as bytes, since serve waits for the stamps of all its servers.
func (g *Guard) Stamp() string {
	m, h := g.manifest.Load(), sha256.New()
	fmt.Fprintf(h, "%t %q %q", m.Tools.Only, m.Tools.Allow, m.Tools.Deny)
	if pin.Applies(m) {
		stored, err := os.ReadFile(g.Pins.File(m))
		fmt.Fprintf(h, " %t %x", err != nil, sha256.Sum256(stored))
		if g.Pins.Locked != nil {
			locked, ok, err := g.Pins.Locked(m)
			fmt.Fprintf(h, " %t %t %s", ok, err != nil, locked.Digest())
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// hold returns what must be withheld of a page, and tells the person.
func (s *Screen) hold(page pin.Page) []pin.Change {
	g := s.guard
	before := s.pins.Version()
	changes := s.pins.Check(page.Items)
	if m := g.manifest.Load(); m.Dev && !m.Tools.HeldInDev {
		if news := g.news(changes); news != nil {
			g.say("differs from its pins, and nothing is held in development: " + words(news))
		}
		return nil
	}
	if err := s.pins.Hold(page, changes); err != nil {
		g.sayOnce(err.Error())
	}
	if len(changes) == 0 {
		return nil
	}
	if !s.withheld.Swap(true) {
		g.watch(s.pins, before)
	}
	news := g.news(changes)
	for i, change := range news {
		f := fault.New(fault.ExitFailed, "pin_changed", "%s, and is withheld", change).Fix("%s", g.howToApprove())
		if change.Kind == pin.Instructions {
			f.Reason = change.String() + ", and are withheld"
		}
		if i == mostNamed {
			f.Reason = "more that is new or has changed is withheld"
			g.recordHold(pin.Item{Kind: change.Kind}, f, len(news)-i)
			break
		}
		g.recordHold(change.Item, f, 0)
	}
	if news != nil {
		g.say("held until approved: " + words(news) + "\n  " + g.howToApprove())
	}
	return changes
}

// news picks the changes that have not been reported.
func (g *Guard) news(changes []pin.Change) (news []pin.Change) {
	for _, change := range changes {
		if g.isNews(pin.Set{change.Item}.Digest()) {
			news = append(news, change)
		}
	}
	return news
}

func words(changes []pin.Change) string {
	var all []string
	for _, change := range changes[:min(len(changes), mostNamed)] {
		all = append(all, change.String())
	}
	if more := len(changes) - len(all); more > 0 {
		all = append(all, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(all, "; ")
}

func (g *Guard) howToApprove() string {
	return "to see the change and decide: " + text.Shell("bulkhead", "approve", g.Server)
}

// withheld is the refusal to use what is held.
func (g *Guard) withheld(kind pin.Kind, name string) *fault.Error {
	return fault.New(fault.ExitFailed, string(kind)+"_held", "the %s %s is new or has changed, and is withheld until a person has reviewed it; tell the person you are working for", kind, quote(name)).
		Fix("%s", g.howToApprove())
}

func (g *Guard) recordHold(it pin.Item, f *fault.Error, count int) {
	r := audit.Record{Server: g.Server, Event: audit.ToolBlocked, Target: string(it.Kind), Code: f.Code, Reason: f.Reason, Remedy: f.Remedy, Count: count}
	if it.Kind == pin.Tool {
		r.Tool = text.Cut(it.Name, longestName)
	}
	g.recordOrSay(r)
}

// watch reports each change of the pins after version, until Close. It outlives
// the process that showed what is held, since its client does.
func (g *Guard) watch(pins *pin.Pins, version int) {
	ctx, stop := context.WithCancel(context.Background())
	g.mu.Lock()
	previous := g.stopWatching
	g.stopWatching = stop
	g.mu.Unlock()
	if previous != nil {
		previous()
	}
	go func() {
		for tick := time.Tick(pollInterval); ctx.Err() == nil; {
			select {
			case <-tick:
			case <-ctx.Done(): // one last look, for what the next watch will take as its start
			}
			pins.Refresh()
			if now := pins.Version(); now != version {
				version = now
				g.Approved()
			}
		}
	}()
}

// Close stops looking for approvals, once no client is left to tell.
func (g *Guard) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopWatching != nil {
		g.stopWatching()
	}
}
