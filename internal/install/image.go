package install

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/compartment"
	"github.com/bulkhead/bulkhead/internal/environ"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/image/store"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// imaged is a server that runs in an image.
type imaged struct {
	host   compartment.Host
	server *manifest.Manifest
	store  *store.Store
	// passive is set if nothing may be pulled, started or tagged.
	passive bool
	// ref names the image that it starts from, and base is that image once it is at hand.
	ref    string
	chosen bool
	base   *store.Image
	// entry is the lock's, and locked its image. Either may be nil.
	entry  *lockfile.Server
	locked *lockfile.Image
}

// openImage chooses a container's image, and returns the line that it must hold, if any.
func openImage(ctx context.Context, host compartment.Host, m *manifest.Manifest, passive bool) (*imaged, *launcher.Line, error) {
	in := &imaged{host: host, server: m, passive: passive}
	in.ref, in.chosen = image.For(m)
	line, err := launcher.Parse(m.Command)
	if err == nil {
		in.entry, err = Locked(m)
	}
	if err == nil && in.entry != nil && in.entry.Image != nil {
		if in.locked = in.entry.Image; in.locked.Name != image.WithoutHost(in.ref) {
			err = drift(m, "the image "+image.WithoutHost(in.ref), "the image "+in.locked.Name)
		}
	}
	if err == nil {
		in.store, err = store.Open(ctx)
	}
	if err == nil && line == nil {
		if err = in.fetch(ctx); err == nil && in.base != nil {
			line, err = in.impliedLine()
		}
	}
	return in, line, err
}

// inImage says what the command means in its image.
func inImage(ctx context.Context, host compartment.Host, m *manifest.Manifest, passive bool) (Status, error) {
	in, line, err := openImage(ctx, host, m, passive)
	if err != nil || line == nil && in.base == nil {
		return Status{Image: in.ref, Program: program.Program{Image: in.ref}}, err
	}
	var status Status
	if line == nil {
		status.Image, status.Installed = in.ref, true
		status.Program, err = in.plain()
	} else {
		status, err = in.packaged(ctx, line)
	}
	status.base = func(ctx context.Context) (*lockfile.Image, error) {
		if err := in.fetch(ctx); err != nil || in.locked != nil {
			return in.locked, err
		}
		return in.pinOf(in.base), nil
	}
	// A private home belongs to what is granted, and a mount is a grant.
	status.Program.Identity = append(status.Program.Identity, "in", image.Repository(m.Image), fmt.Sprintf("%#v", m.Filesystem.Mounts))
	return status, err
}

// fetch leaves base nil only if it is passive.
func (in *imaged) fetch(ctx context.Context) (err error) {
	if in.base != nil {
		return nil
	}
	if in.locked != nil {
		return in.fetchLocked(ctx)
	}
	when := in.server.Container.Pull
	if in.base, err = in.store.Find(ctx, in.ref); err != nil {
		return err
	}
	mayPull := in.mayPull()
	if mayPull && !in.passive && (in.base == nil || when == manifest.PullAlways) {
		if err = in.pull(ctx, in.ref); err == nil {
			in.base, err = in.store.Find(ctx, in.ref)
		}
	}
	switch {
	case err != nil, in.base == nil && mayPull && in.passive:
		return err
	case in.base == nil:
		return fault.NoSandbox("no_image", "%s has no image %s", in.store.Client, in.ref).Fix("pull or build it, or for a package run: bulkhead install")
	}
	return in.store.Check(in.base, in.ref)
}

func (in *imaged) pull(ctx context.Context, ref string) error {
	out := &progress{job: in.job(nil)}
	out.job.say("pulling the image %s", ref)
	stdout, stderr := &stream{to: out}, &stream{to: out}
	err := in.store.Pull(ctx, ref, stdout, stderr)
	if tail := out.finish(stdout, stderr); err != nil {
		e := *fault.From(err)
		e.Reason += tail
		return &e
	}
	return nil
}

// job is one with no folders, for saying and asking.
func (in *imaged) job(line *launcher.Line) *job {
	return &job{request: &request{server: in.server, line: line, in: in}, host: in.host}
}

// impliedLine finds a package in a command that is not itself a launcher's line.
// An image's own entry point is never one: what an image says starts no install.
func (in *imaged) impliedLine() (*launcher.Line, error) {
	m, entry := in.server, in.base.Config.Entrypoint
	if len(m.Command) == 0 && (len(entry) == 0 || len(entry) == 1 && path.Base(entry[0]) == "docker-entrypoint.sh") {
		return launcher.Parse(m.Container.Args)
	}
	// The default Python image has no uv.
	if len(m.Command) > 0 && image.Launcher(m.Command[0]) == "uv" && !in.chosen {
		return launcher.Parse(append([]string{"uvx", "uv"}, m.Command[1:]...))
	}
	return nil, nil
}

// plain is the manifest's command, or else the image's own.
func (in *imaged) plain() (program.Program, error) {
	m, own := in.server, in.base.Config
	if len(m.Command) > 0 && !m.Container.Verbatim {
		p, err := callerOf(m).InImage(in.base.ID, in.store.Arch, m.Command)
		return in.dress(p, in.base), err
	}
	argv := m.Command
	if args := m.Container.Args; len(argv) == 0 {
		if bin := own.Labels[labelBin]; bin != "" && own.Labels[labelInstall] != "" {
			argv = slices.Concat(entryOf(in.base), args)
		} else if argv = slices.Concat(own.Entrypoint, args); len(args) == 0 {
			argv = append(argv, own.Cmd...)
		}
	}
	if len(argv) == 0 || argv[0] == "" {
		return program.Program{}, fault.New(fault.ExitNotFound, "no_entry_point", "the image %s has no entry point", in.ref).Fix("name the command to run in it")
	}
	p := in.dress(program.Program{Path: argv[0], Args: argv, Identity: slices.Concat(m.Command, m.Container.Args)}, in.base)
	p.Dir = cmp.Or(p.Dir, "/")
	return p, nil
}

// dress puts a program in an image, by id. Of the image's metadata it takes only
// variables, beneath the manifest's, and the folder to start in.
func (in *imaged) dress(p program.Program, img *store.Image) program.Program {
	m := in.server
	p.Image, p.Dir = img.ID, m.Container.Dir
	if dir := img.Config.WorkingDir; p.Dir == "" && m.Image != "" && path.IsAbs(dir) && dir != "/" {
		p.Dir = dir
	}
	p.Env = append(variablesOf(img, m), p.Env...)
	return p
}

func variablesOf(img *store.Image, m *manifest.Manifest) (pairs []string) {
	for _, pair := range img.Config.Env {
		name, value, _ := strings.Cut(pair, "=")
		if _, isSecret := m.Secrets[name]; name != "" && value != "" && !isSecret && !environ.Names(m, name) {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}
