package cli

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// lockedOffers is what the lock beside a server's config pins of its tools, prompts and instructions.
func (s *servers) lockedOffers(m *manifest.Manifest) (set pin.Set, ok bool, err error) {
	entry, err := install.Locked(m)
	if err == nil {
		set, ok, err = offersIn(m, entry)
	}
	return set, ok, s.withoutCommand(m, err)
}

// withoutCommand keeps the commands that move a pin out of an error that may answer a model's call.
func (s *servers) withoutCommand(m *manifest.Manifest, err error) error {
	if err == nil || !s.serving.Load() {
		return err
	}
	f := fault.From(err)
	if !strings.Contains(f.Remedy, "bulkhead lock") && !strings.Contains(f.Remedy, "bulkhead update") {
		return err
	}
	warn(m.Name + ": " + f.Error())
	return f.Fix("ask the person you are working for to review this server")
}

func offersIn(m *manifest.Manifest, entry *lockfile.Server) (set pin.Set, ok bool, err error) {
	if entry == nil || entry.Offers == nil {
		return nil, false, nil
	}
	if err := json.Unmarshal(entry.Offers, &set); err != nil {
		return nil, false, fault.New(fault.ExitUsage, "bad_lock", "%s: the offers of %s can't be read: %w", lockfile.Beside(m.Origin.File), m.Name, err).
			Fix("restore it from version control, or remove it and run: %s", install.HowToLock(m))
	}
	return set, true, nil
}

func encodeOffers(set pin.Set) json.RawMessage {
	var out strings.Builder
	_ = printJSON(&out, set.Sorted()) // definitions are valid JSON
	return json.RawMessage(out.String())
}

// locksOffers leaves out a server whose definitions are never held.
func locksOffers(m *manifest.Manifest) bool { return pin.Applies(m) && !m.Dev }

// agreed returns what a person has last agreed to of a server's offers, here or by way of its lock entry.
func (s *servers) agreed(m *manifest.Manifest, entry *lockfile.Server) (pin.Set, bool, error) {
	store := s.instanceHost().Pins
	store.Locked = func(*manifest.Manifest) (pin.Set, bool, error) { return offersIn(m, entry) }
	return store.Read(m)
}

// withVariants adds to a survey what was agreed for other clients than its own, unless the survey outdates that.
func withVariants(seen, agreed pin.Set) pin.Set {
	variants := slices.DeleteFunc(slices.Clone(agreed), func(old pin.Item) bool {
		named := slices.DeleteFunc(slices.Clone(seen), func(it pin.Item) bool { return it.Kind != old.Kind || it.Name != old.Name })
		if len(named) == 0 {
			return !strings.HasPrefix(old.Client, wire.LatestModern)
		}
		return slices.ContainsFunc(named, func(it pin.Item) bool { return it.Client == old.Client }) || unagreed(agreed, named) != ""
	})
	return seen.Plus(variants)
}

// unagreed shows what is new or has changed in seen.
func unagreed(agreed, seen pin.Set) string { return pin.Diff(agreed, agreed.Plus(seen)) }

// openQuietly readies starts whose stderr goes to their logs alone.
func openQuietly(ctx context.Context) (*servers, error) {
	return openServers(untilSignal(ctx, 0), func(string) io.Writer { return io.Discard })
}

func (s *servers) recordAgreement(m *manifest.Manifest, target, summary string) error {
	return s.host.Audit.Record(audit.Record{Server: m.Name, Event: audit.Approval, Target: target, Code: "approved", Reason: summary + " (decided on the terminal)"})
}
