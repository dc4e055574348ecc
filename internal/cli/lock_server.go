package cli

import (
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dev"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway/instance"
	"github.com/bulkhead/bulkhead/internal/install"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
)

// one locks or checks a server.
func (l *locker) one(result *lockResult) error {
	m, err := l.cfg.Server(result.Server)
	if result.State = "unchanged"; err != nil || m.Builtin != "" {
		return err
	}
	if own, err := dev.Supplies(m); own || err != nil {
		return err
	}
	var was *lockfile.Server
	if entry, ok := l.file.Servers[m.Name]; ok {
		was = &entry
	} else if l.check {
		result.State, result.Changes = "drifted", []string{"the lock doesn't name it"}
		return nil
	}
	now, err := l.installed(m, was)
	if err != nil && fault.From(err).Code == install.CodeDrift {
		if result.Changes = []string{fault.From(err).Reason}; l.check {
			result.State = "drifted"
			return nil
		}
		m = install.Unlocked(m)
		now, err = l.installed(m, nil)
	}
	if err != nil {
		return err
	}
	var seen pin.Set
	if locksOffers(m) {
		if seen, err = instance.Survey(l.ctx, l.instanceHost(), m); err != nil {
			return err
		}
	}
	locked, hadOffers, err := offersIn(m, was)
	if err != nil {
		return err
	}
	if was != nil && hadOffers != locksOffers(m) {
		result.Changes = append(result.Changes, "the pinning of its tools has been turned "+map[bool]string{true: "off", false: "on"}[hadOffers])
	} else if was != nil {
		result.Diff = pin.Diff(locked, withVariants(seen, locked))
	}
	if !l.check {
		return l.write(result, m, was, now, seen)
	}
	if result.Changes != nil || result.Diff != "" {
		result.State = "drifted"
	}
	return nil
}

// installed returns a server's entry, less its offers. Under a lock, it installs what that names.
func (l *locker) installed(m *manifest.Manifest, was *lockfile.Server) (now lockfile.Server, err error) {
	if _, err := install.Locked(m); err != nil {
		return now, err
	}
	if err := l.admit(m); err != nil {
		return now, err
	}
	if was == nil {
		m = install.Unlocked(m)
	}
	status, err := installServer(l.ctx, l.host, m)
	if err == nil {
		now, err = status.Pins(l.ctx)
	}
	if err != nil {
		return now, err
	}
	if was != nil && now.Image == nil {
		now.Image = was.Image // this machine runs it without one
	}
	if now.Install != nil && now.Install.Platform != "" {
		warn(fmt.Sprintf("%s: it is locked for %s alone, as the index lacks what other platforms need", m.Name, now.Install.Platform))
	}
	if compartment.InPod(m) && !strings.Contains(status.Image, "@") {
		warn(m.Name + ": the image of a pod is locked only if the config names it by digest")
	}
	now.Requested, err = install.Requested(m)
	return now, err
}

// write locks nothing that this machine would hold, unless a person has seen it.
func (l *locker) write(result *lockResult, m *manifest.Manifest, was *lockfile.Server, now lockfile.Server, seen pin.Set) error {
	if seen != nil {
		agreed, pinned, err := l.agreed(m, was)
		if err != nil {
			return err
		}
		if held := unagreed(agreed, seen); pinned && held != "" {
			result.Diff = held
			if err := agree(l.out, l.yes, showChange(m.Name+": it offers what nobody has approved", held), "Approve and lock this?"); err != nil {
				return err
			}
			if err := l.recordAgreement(m, "pins", "changed definitions were locked"); err != nil {
				return err
			}
		}
		seen = withVariants(seen, agreed)
		now.Offers = encodeOffers(seen)
	}
	if was == nil {
		result.State = "added"
		for _, line := range lockfile.Changes(lockfile.Server{}, now.Outline()) {
			result.Changes = append(result.Changes, strings.TrimPrefix(line, "+ "))
		}
	} else if !was.Equal(now) {
		result.State, result.Changes = "changed", append(result.Changes, lockfile.Changes(*was, now)...)
	}
	if err := l.edit(func(f *lockfile.File) { f.Servers[m.Name] = now }); err != nil || seen == nil {
		return err
	}
	locked := *m
	locked.Install.Unlocked = false
	return l.instanceHost().Pins.Accept(&locked, seen)
}
