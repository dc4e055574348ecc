package cli

import (
	"fmt"
	"strings"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/dev"
	"github.com/bulkhead/bulkhead/internal/install"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
)

// mover is a server that an update moves.
type mover struct {
	m      *manifest.Manifest
	result *updateResult
	// offers is nil if they are not pinned, or could not be listed.
	offers pin.Set
	// tenants have pins of their own for it, which the update outdates.
	tenants []tenantPins
}

func (u *updater) move(m *manifest.Manifest, result *updateResult) error {
	if len(m.Command) == 0 && m.Image == "" {
		return nil
	}
	entry, err := lockfile.Entry(m.Origin.File, m.Name)
	if err == nil {
		_, err = compartment.Choose(m)
	}
	if err == nil {
		err = u.admit(m)
	}
	if err != nil {
		return err
	}
	staged, err := install.Stage(u.ctx, u.host, m)
	if staged == nil {
		return err
	}
	defer staged.Close()
	result.From, result.To = staged.Was.Packages(), staged.Now.Packages()
	if entry == nil && staged.Was.Install == nil && staged.Now.Install != nil {
		result.State = "installed" // a first sight, as at a first start
		return staged.Accept(u.ctx)
	}
	if result.Changes = lockfile.Changes(staged.Was, staged.Now); result.Changes == nil {
		install.Settled(u.host.Dirs, m)
		return nil
	}
	movers := []*mover{{m: m, result: result}}
	if entry == nil {
		movers = append(movers, u.sharers(m, result)...)
	}
	shown := ""
	for _, each := range movers {
		note, err := u.try(staged, each, entry)
		if err != nil {
			return err
		}
		shown += showChange(each.m.Name+": an update", strings.Join(result.Changes, "\n")+"\n"+note)
	}
	for _, each := range movers {
		each.result.State = "pending"
	}
	if err := agree(u.out, u.yes, shown, "Use this update?"); err != nil {
		return err
	}
	return u.accept(staged, movers, entry)
}

// sharers finds the other servers of the config that run from the same install.
// Each is then started for a trial, so one that may not start is left out.
func (u *updater) sharers(m *manifest.Manifest, result *updateResult) (found []*mover) {
	if u.cfg == nil {
		return nil
	}
	asked, _ := install.Requested(m)
	own, _ := install.Share(u.ctx, u.host, m)
	names, _ := u.cfg.Names("")
	for _, name := range names {
		other, err := u.cfg.Server(name)
		if err != nil || u.done(name, other) || compartment.Enforceable(other) != nil {
			continue
		}
		if projects, err := dev.Supplies(other); projects || err != nil {
			continue
		}
		entry, _ := lockfile.Entry(other.Origin.File, other.Name)
		if theirs, _ := install.Requested(other); theirs != asked || entry != nil {
			continue
		}
		if theirs, _ := install.Share(u.ctx, u.host, other); theirs == own {
			same := *result
			same.Server, u.results = other.Name, append(u.results, &same)
			found = append(found, &mover{m: other, result: &same})
		}
	}
	return found
}

// accept moves the packages before the pins, so that a start between the two is held and never trusted.
func (u *updater) accept(staged *install.Update, movers []*mover, entry *lockfile.Server) (err error) {
	for _, each := range movers {
		each.result.State = "failed"
		if err := u.recordAgreement(each.m, "update", fmt.Sprintf("%s, of %d changes to its install", each.result.Changes[0], len(each.result.Changes))); err != nil {
			return err
		}
	}
	m := movers[0].m
	if err = staged.Accept(u.ctx); err == nil && entry != nil {
		err = u.relock(staged.Now, movers[0], entry)
	}
	if err != nil {
		return err
	}
	for _, each := range movers {
		if each.offers != nil {
			if err := u.instanceHost().Pins.Accept(each.m, each.offers); err != nil {
				return err
			}
		}
		for _, t := range each.tenants {
			t.accept(each.m)
		}
		install.Settled(u.host.Dirs, each.m)
		// A baked image takes the server's name.
		if entry == nil && compartment.InImage(m) {
			each.m = install.Unlocked(each.m)
		}
		if _, err := install.Ensure(u.ctx, u.host, each.m); err != nil {
			return err
		}
		each.result.State = "updated"
	}
	return nil
}

// relock changes the lock alone, so that no server outside it moves.
func (u *updater) relock(now lockfile.Server, each *mover, was *lockfile.Server) (err error) {
	if now.Requested, err = install.Requested(each.m); err != nil {
		return err
	}
	if now.Offers = was.Offers; each.offers != nil {
		now.Offers = encodeOffers(each.offers)
	}
	if now.Image == nil && now.Requested == was.Requested {
		now.Image = was.Image
	}
	return lockfile.Edit(u.ctx, u.host.Dirs.State, lockfile.Beside(each.m.Origin.File), func(f *lockfile.File) { f.Servers[each.m.Name] = now })
}
