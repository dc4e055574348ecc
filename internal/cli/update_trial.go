package cli

import (
	"context"
	"slices"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/gateway/instance"
	"github.com/bulkhead/bulkhead/internal/install"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/pin"
	"github.com/bulkhead/bulkhead/internal/transport"
)

// try asks the update what it offers, and words how that differs.
func (u *updater) try(staged *install.Update, each *mover, entry *lockfile.Server) (string, error) {
	m, host := each.m, u.instanceHost()
	if !locksOffers(m) {
		return "its tools are not pinned", nil
	}
	u.makeOperatorsFolders(m) // the trial only reads them
	host.Dial = func(ctx context.Context, m *manifest.Manifest) (transport.Server, error) {
		return u.dial(staged.Trying(ctx), m)
	}
	seen, err := instance.Survey(u.ctx, host, install.Unlocked(trialOf(m)))
	if err != nil {
		// If the version in use fails the same trial, the update is not to blame.
		if _, also := instance.Survey(u.ctx, u.instanceHost(), trialOf(m)); also != nil && u.ctx.Err() == nil {
			return "its tools can't be listed without its grants; any that differ will be held at its next start", nil
		}
		return "", fault.From(err).Within("the update doesn't start without network and secrets, as the version in use does").
			Fix("nothing was changed; to take it all the same, name its version in the server's line")
	}
	agreed, _, err := u.agreed(m, entry)
	each.offers = withVariants(seen, agreed)
	if each.result.Diff = pin.Diff(agreed, each.offers); each.result.Diff == "" {
		return "its tools, prompts and instructions are the same", err
	}
	if entry == nil { // else the lock moves them
		each.tenants = u.tenantsOf(m, seen)
	}
	return each.result.Diff + tenantsNote(each.tenants), err
}

// trialOf is for code that nobody has accepted yet: it can write nowhere,
// reach nothing, and has neither the server's secrets nor its home.
func trialOf(m *manifest.Manifest) *manifest.Manifest {
	trial := *m
	if compartment.Isolation(m) != manifest.Process {
		trial = *m.Offline()
		files := &trial.Filesystem
		files.Read, files.Write, files.Git, files.Mounts = slices.Concat(files.Read, files.Write, files.Git), nil, nil, nil
		for _, mount := range m.Filesystem.Mounts {
			mount.Writable = false
			files.Mounts = append(files.Mounts, mount)
		}
		trial.Sockets, trial.UnixSockets = nil, false
	}
	trial.Origin.Trial, trial.Trust, trial.Secrets = true, nil, map[string]manifest.Secret{}
	for name, s := range m.Secrets {
		trial.Secrets[name] = manifest.Secret{From: manifest.Source{Kind: manifest.Given, Value: "not-a-secret-in-a-trial"}, Expose: true, AsFile: s.AsFile}
	}
	return &trial
}
