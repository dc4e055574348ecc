package install

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/image/store"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Podman leaves out the name of an id's hash.
func fullID(id string) string { return "sha256:" + strings.TrimPrefix(id, "sha256:") }

func (in *imaged) pinOf(img *store.Image) *lockfile.Image {
	pin := &lockfile.Image{Name: image.WithoutHost(in.ref), ID: fullID(img.ID)}
	for _, named := range img.RepoDigests {
		_, digest, _ := strings.Cut(named, "@")
		pin.Digests = append(pin.Digests, digest)
	}
	pin.Digests = slices.Compact(slices.Sorted(slices.Values(pin.Digests)))
	return pin
}

// fetchLocked finds the image by its content, wherever its tag points now.
func (in *imaged) fetchLocked(ctx context.Context) error {
	refs := []string{in.locked.ID}
	for _, digest := range in.locked.Digests {
		refs = append(refs, image.Repository(in.ref)+"@"+digest)
	}
	usable := func(ref string) (bool, error) {
		img, err := in.store.Find(ctx, ref)
		if img != nil && in.store.Check(img, ref) == nil {
			in.base = img
		}
		return in.base != nil, err
	}
	for _, ref := range refs {
		if ok, err := usable(ref); ok || err != nil {
			return err
		}
	}
	var failed error
	if in.mayPull() && len(refs) > 1 {
		if in.passive {
			return nil
		}
		// One digest may be that of a single architecture, and the next the index's.
		for _, ref := range refs[1:] {
			if err := in.pull(ctx, ref); err != nil {
				failed = err
			} else if ok, err := usable(ref); ok || err != nil {
				return err
			}
		}
	}
	e := fault.NoSandbox("no_image", "%s names the image %.19s for %s, which %s doesn't have for this architecture",
		lockfile.Beside(in.server.Origin.File), in.locked.ID, in.ref, in.store.Client)
	if failed != nil {
		e.Reason += ": " + fault.From(failed).Reason
	}
	return e.Fix("load that image, or a person can review the present one with: %s", HowToUpdate(in.server))
}

func (in *imaged) mayPull() bool {
	// Anyone could publish under the baked images' names.
	return in.server.Container.Pull != manifest.PullNever && !image.IsBaked(in.ref)
}

// stage pulls the image's tag again, and at once gives the tag back to the image that had it.
// For a locked server it stays there, since a lock finds an image by its content.
func (in *imaged) stage(ctx context.Context, r *request, locked bool) (*Update, error) {
	old, now := in.base, in.base
	// A local build has no digest, and its name may be anyone's on a registry.
	if in.mayPull() && !strings.Contains(in.ref, "@") && len(old.RepoDigests) > 0 {
		err := in.pull(ctx, in.ref)
		sure := context.WithoutCancel(ctx)
		pulled, failed := in.store.Find(sure, in.ref)
		if pulled != nil && pulled.ID != old.ID {
			now, failed = pulled, in.store.Tag(sure, old.ID, in.ref)
		}
		if err = cmp.Or(err, failed, in.store.Check(now, in.ref)); err != nil {
			return nil, err
		}
	}
	u := &Update{Was: lockfile.Server{Image: in.pinOf(old)}, Now: lockfile.Server{Image: in.pinOf(now)}, discard: func(context.Context) error { return nil }}
	u.accept = func(ctx context.Context) error {
		if now == old || locked {
			return nil
		}
		return in.store.Tag(ctx, now.ID, in.ref)
	}
	var err error
	if in.base = now; r != nil {
		u.program = r.programIn(now)
	} else {
		u.program, err = in.plain()
	}
	return u, err
}
