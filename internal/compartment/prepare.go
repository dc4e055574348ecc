package compartment

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/backend"
	"github.com/bulkhead/bulkhead/internal/backend/kubernetes"
	"github.com/bulkhead/bulkhead/internal/backend/process"
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/environ"
	"github.com/bulkhead/bulkhead/internal/filter"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/view"
)

// prepare makes all of the spec but its streams.
func (c *Compartment) prepare(ctx context.Context, opts Options) (backend.Spec, error) {
	m, prog := opts.Manifest, opts.Program
	spec := backend.Spec{Manifest: m, Path: prog.Path, Args: prog.Args, Image: prog.Image, Dirs: c.host.Dirs, LimitHit: c.limitHit, Notify: c.notify}
	separator := string(os.PathListSeparator)
	if prog.Image != "" {
		separator = ":"
	}
	env, _ := environ.Scope(m, os.Environ())
	if path, ok := env["PATH"]; ok {
		if prog.Image != "" && !environ.Names(m, "PATH") {
			path = backend.ImagePath
		}
		env["PATH"] = strings.Join(append(slices.Clone(prog.Bin), path), separator)
	}
	env.Add(prog.Env...)
	secretFiles, err := c.exposeSecrets(ctx, m, env)
	if err != nil {
		return spec, err
	}
	if Isolation(m) == manifest.Process {
		c.notify(process.Warning)
		spec.Args = c.fillInSecrets(m, slices.Clone(prog.Args), env)
		spec.Env = env.Pairs()
		return spec, nil
	}

	if c.network, err = c.openNetwork(m, env); err != nil {
		return spec, err
	}
	if m.Network.Mode == manifest.Direct {
		c.notify(filter.Warning)
		spec.Filter = c.attachFilter
	}
	request := view.Request{Manifest: m, Program: prog, Dirs: c.host.Dirs, Files: c.network.files, Secrets: secretFiles}
	if !opts.Throwaway {
		request.Home = HomeName(m, prog)
	}
	if InPod(m) {
		maps.Copy(secretFiles, request.Files)
		spec.View = kubernetes.View(m, prog.Dir, secretFiles)
	} else if spec.View, err = Plan(request); err != nil {
		return spec, err
	}
	for _, warning := range spec.View.Warnings {
		c.notify(warning)
	}
	if m.InheritDefaults && !environ.Names(m, "HOME") {
		env["HOME"] = spec.View.Home
	}
	maps.Copy(env, catalog.Env(m, spec.View.Home))
	defaults := map[string]string{}
	maps.Copy(defaults, spec.View.Env)
	for name, below := range prog.HomeEnv {
		defaults[name] = spec.View.Home + "/" + below
	}
	for name, value := range defaults {
		if _, stated := m.Env[name]; !stated {
			env[name] = value
		}
	}
	c.hints.view = spec.View
	if w := c.host.Witness; w != nil {
		w.Starting(spec.View, slices.Collect(maps.Keys(env)))
	}
	spec.Path, spec.Args = spec.View.Word(prog.Path), slices.Clone(prog.Args)
	for i, arg := range spec.Args {
		spec.Args[i] = spec.View.Word(arg)
	}
	spec.Args = c.fillInSecrets(m, spec.Args, env)
	spec.Env, spec.Egress = env.Pairs(), c.network.served
	return spec, nil
}

// HomeName names the private home. A derived name is one that any package can
// take, so there the home belongs to the resolved command with its grants.
func HomeName(m *manifest.Manifest, prog program.Program) string {
	if m.Origin.Named || m.Origin.File != "" {
		return m.Name
	}
	if m.Catalog != nil && m.Catalog.Written != nil {
		m = m.Catalog.Written
	}
	secrets := map[string][]string{}
	for name, s := range m.Secrets {
		secrets[name] = sorted(s.Hosts)
	}
	// What is hashed here is a stored format: changing it would lose users their homes.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q%q%q%q%q%q", prog.Identity,
		sorted(m.Filesystem.Read), sorted(m.Filesystem.Write), sorted(m.PassEnv), m.Env,
		m.Network.Mode, sorted(m.Network.Allow), sorted(m.Network.Private), secrets))
	if len(m.Filesystem.Git)+len(m.Sockets) > 0 {
		sum = sha256.Sum256(fmt.Appendf(sum[:], "%q%q", sorted(m.Filesystem.Git), socketKinds(m)))
	}
	return fmt.Sprintf("%s@%x", m.Name, sum[:16])
}

func sorted(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }
