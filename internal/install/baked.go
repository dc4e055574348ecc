package install

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/image/store"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// The labels of a baked image. They are a stored format.
const (
	labelBin     = "mcp.sandbox.bin"
	labelRunner  = "mcp.sandbox.runner"  // the interpreter to hand it to, if any
	labelPackage = "mcp.sandbox.package" // for people
	labelInstall = "mcp.sandbox.install" // request.contents
	labelBase    = "mcp.sandbox.base"
	labelBaseID  = "mcp.sandbox.base-id"
)

// packaged finds an image that holds a line's packages, or bakes one.
func (in *imaged) packaged(ctx context.Context, line *launcher.Line) (Status, error) {
	r, err := newRequest(in.host.Dirs, in.server, line, in)
	if err != nil {
		return Status{}, err
	}
	status := Status{Launcher: line.Tool, Requested: r.specs(), Registry: r.config.Default, Program: program.Program{Image: in.ref}}
	var img *store.Image
	if img, status.Image, err = r.findImage(ctx); err == nil && img == nil && !in.passive {
		if err = r.install(ctx, in.host); err == nil {
			img, err = r.imageOnRecord(ctx)
		}
		if err == nil && img == nil {
			err = vanished("the image " + status.Image)
		}
	}
	if img != nil {
		if rec, _ := r.slot.read(); rec != nil && rec.Image == img.ID {
			status.take(rec)
		}
		status.Installed, status.Program = true, r.programIn(img)
	}
	status.Program.Identity = r.identity()
	return status, err
}

// findImage returns nil, and the name that it would have, if one must be baked.
func (r *request) findImage(ctx context.Context) (img *store.Image, name string, err error) {
	in := r.in
	if name = image.Tag(r.server.Name); r.heldToBase() {
		err = in.fetch(ctx)
	}
	if err == nil && !image.IsBaked(in.ref) {
		// What a tag holds is not known exactly, so a lock goes by the record alone.
		if in.entry == nil && !r.server.Install.Unlocked {
			if img, err = in.store.Find(ctx, name); img != nil && r.suitsBase(img) && r.heldBy(ctx, img) {
				return img, name, nil
			}
		}
		if err == nil {
			img, err = r.imageOnRecord(ctx)
		}
		if img != nil {
			return img, name, err
		}
	}
	if err == nil {
		err = in.fetch(ctx)
	}
	switch {
	case err != nil || in.base == nil:
		return nil, name, err
	case r.locked == nil && (in.chosen || r.line.Command == "uv") && r.heldBy(ctx, in.base):
		return in.base, in.ref, nil
	case in.base.Config.Labels[labelInstall] != "":
		return nil, name, fault.NoSandbox("image_mismatch", "the image %s was baked for another line than %s", in.ref, strings.Join(r.specs(), ", ")).
			Fix("name the image to bake on instead, or none")
	}
	return nil, name, nil
}

// imageOnRecord returns the image that was last baked for the line, and names it after this server.
func (r *request) imageOnRecord(ctx context.Context) (*store.Image, error) {
	rec, err := r.onRecord()
	if rec == nil || rec.Image == "" {
		return nil, err
	}
	img, err := r.in.store.Find(ctx, rec.Image)
	if img == nil || !r.suitsBase(img) {
		return nil, err
	}
	if !r.in.passive {
		err = r.in.store.Tag(ctx, img.ID, image.Tag(r.server.Name))
	}
	return img, err
}

// heldToBase reports whether the base's name is not enough, and its content counts.
func (r *request) heldToBase() bool {
	return r.server.Container.Pull == manifest.PullAlways || r.in.locked != nil || r.server.Install.Unlocked
}

// suitsBase holds an image to the base that a person chose. If nobody did, any will do.
func (r *request) suitsBase(img *store.Image) bool {
	labels := img.Config.Labels
	if r.heldToBase() && r.in.base != nil {
		return labels[labelBaseID] == r.in.base.ID
	}
	return (!r.in.chosen || labels[labelBase] == r.in.ref) && r.in.store.Check(img, "") == nil
}

// programIn runs an image's entry point with the arguments that followed the package's name.
func (r *request) programIn(img *store.Image) program.Program {
	if img.Config.Labels[labelBin] != "" {
		argv := slices.Concat(entryOf(img), r.line.Args)
		return r.in.dress(program.Program{Path: argv[0], Args: argv}, img)
	}
	command := r.server.Command
	if len(command) == 0 {
		command = r.server.Container.Args
	}
	tool, offline := image.Launcher(command[0]), []string{"npm_config_offline=true", "npm_config_update_notifier=false", "UV_OFFLINE=1"}
	p := r.in.dress(program.Program{Path: tool, Args: append([]string{tool}, command[1:]...), Env: offline}, img)
	if img.Config.Labels[labelInstall] != "" {
		p.Dir = cmp.Or(p.Dir, bakedTree) // where npx finds the package
	}
	return p
}

func entryOf(img *store.Image) []string {
	bin := img.Config.Labels[labelBin]
	if runner := cmp.Or(img.Config.Labels[labelRunner], bin); runner != bin {
		return []string{runner, bin}
	}
	return []string{bin}
}
