package install

import (
	"cmp"
	"context"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// Update is what a server's line comes to today, installed beside what is in use.
type Update struct {
	// Was is what is pinned, and is empty if nothing is.
	Was, Now lockfile.Server

	program         program.Program
	accept, discard func(context.Context) error
}

type tryingKey struct{}

// Trying returns a context in which a start runs the update, and not what is in use.
func (u *Update) Trying(ctx context.Context) context.Context {
	return context.WithValue(ctx, tryingKey{}, u)
}

// Accept makes the next start use the update, or for a locked server the next one
// whose lock names it. Servers that run keep their files.
func (u *Update) Accept(ctx context.Context) error { return u.accept(ctx) }

// Close removes whichever of the two installs is now unused.
func (u *Update) Close() { _ = u.discard(context.Background()) }

// Share returns a name that is the same for the servers that one update moves.
// It is empty if the server has nothing to update.
func Share(ctx context.Context, host compartment.Host, m *manifest.Manifest) (string, error) {
	r, in, err := requestFor(ctx, host, Unlocked(m))
	switch {
	case r != nil:
		return r.slot.folder, err
	case in != nil:
		return in.ref, err
	}
	return "", err
}

// requestFor returns no request if the command is not a launcher's line, and no image if it runs in none.
func requestFor(ctx context.Context, host compartment.Host, m *manifest.Manifest) (*request, *imaged, error) {
	if m.Remote != nil && len(m.Command) == 0 || m.Builtin != "" || compartment.InPod(m) {
		return nil, nil, nil
	}
	var in *imaged
	line, err := launcher.Parse(m.Command)
	if err == nil && compartment.InImage(m) {
		in, line, err = openImage(ctx, host, m, false)
	}
	if line == nil || err != nil {
		return nil, in, err
	}
	r, err := newRequest(host.Dirs, m, line, in)
	return r, in, err
}

// Stage resolves a server's line afresh and installs the result, which no start
// uses until it is accepted. It returns nil if the server has nothing to update.
func Stage(ctx context.Context, host compartment.Host, m *manifest.Manifest) (*Update, error) {
	entry, err := lockfile.Entry(m.Origin.File, m.Name)
	if err != nil {
		return nil, err
	}
	r, in, err := requestFor(ctx, host, Unlocked(m))
	if err == nil && in != nil {
		err = in.fetch(ctx)
	}
	var u *Update
	switch {
	case err != nil, r == nil && in == nil:
		return nil, err
	case r == nil || in != nil && in.chosen && r.heldBy(ctx, in.base):
		u, err = in.stage(ctx, r, entry != nil)
	default:
		u, err = r.stage(ctx, host, entry != nil)
	}
	if err != nil {
		return nil, err
	}
	if entry != nil {
		u.Was = *entry
	}
	if u.Was.Image == nil || u.Now.Image == nil {
		u.Was.Image = u.Now.Image // a lock made with another isolation
	}
	return u, nil
}

func (r *request) stage(ctx context.Context, host compartment.Host, locked bool) (*Update, error) {
	j := r.newJob(host)
	unlock, err := j.lockSlot(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	earlier, err := r.slot.read()
	if err != nil {
		return nil, err
	}
	rec, err := j.make(ctx)
	if err != nil {
		return nil, err
	}
	u := &Update{Was: lockfile.Server{Install: earlier.pin()}, Now: lockfile.Server{Install: rec.pin()}}
	if r.in == nil {
		use(j.tree)
		u.program, err = r.program(rec)
	} else if img, failed := r.in.store.Find(ctx, rec.Image); img != nil {
		u.program, u.Now.Image = r.programIn(img), r.in.pinOf(r.in.base)
	} else {
		err = cmp.Or(failed, vanished(rec.Image))
	}
	u.accept = func(ctx context.Context) error {
		unlock, err := j.lockSlot(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		if locked {
			return r.slot.forLock(rec.Digest).replace(nil, rec)
		}
		return r.slot.replace(earlier, rec)
	}
	u.discard = func(context.Context) error {
		letGo(j.tree)
		r.slot.sweep()
		return nil
	}
	return u, err
}

func vanished(what string) error {
	return fault.New(fault.ExitFailed, "install_failed", "%s vanished as it was made", what).Fix("try again")
}
