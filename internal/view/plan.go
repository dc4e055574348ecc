package view

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/policy"
	"github.com/bulkhead/bulkhead/internal/program"
)

// Request is what a plan is made from.
type Request struct {
	Manifest *manifest.Manifest
	Program  program.Program
	Dirs     dirs.Dirs
	// Home names the private home, below Dirs.Homes. Empty means a throwaway one.
	Home string
	// Files maps paths to the content that Bulkhead supplies.
	Files map[string]string
	// Secrets is Files for credentials. They lie in one folder, which is in memory on every backend.
	Secrets map[string]string
	// Preview is set if nothing will run on the plan, so that nothing is made in a grant.
	Preview bool
	// Policy, if set, bounds the grants and the program's own files.
	Policy *policy.Policy
}

type planner struct {
	Request
	system   string // the host's, as in GOOS
	tree     tree
	homes    []string // the user's, with symlinks followed
	own      own
	grants   []grant
	searched int
	warnings []string
	env      map[string]string
	// checkouts are granted for commits, each under the identity of the same index.
	checkouts  []checkout
	identities []gitSettings
}

// Plan decides what a sandbox sees, or refuses a grant that can't be given safely.
// It makes Bulkhead's own folders, since only what exists can be hidden.
func Plan(req Request) (View, error) { return planOn(runtime.GOOS, req) }

func planOn(system string, req Request) (View, error) {
	p := &planner{Request: req, system: system, tree: tree{}, env: map[string]string{}}
	for _, home := range []string{req.Dirs.UserHome, dirs.AccountHome()} {
		if r, err := trace(home); err == nil && !isRoot(r.real) && !slices.Contains(p.homes, r.real) {
			p.homes = append(p.homes, r.real)
		}
	}
	if p.Program.Image == "" && !p.Program.Module {
		p.addSystem()
	}
	p.addScratch()
	for _, step := range []func() error{p.findOwn, p.addGrants, p.guardRepositories, p.addProjects, p.guardOwn, p.addRuntime} {
		if err := step(); err != nil {
			return View{}, err
		}
	}
	p.guardSecretFiles()
	if system != "linux" {
		if err := p.seal(); err != nil {
			return View{}, err
		}
	}
	p.tree.pin()
	dir, links, moved := p.startDir(), p.homeLinks(), p.takeMounts()
	home, err := p.addHome()
	if err != nil {
		return View{}, err
	}
	if p.Manifest.Filesystem.Scratch == nil {
		p.linkHome(home, links)
	}
	if !p.Program.Module {
		p.addFiles(home)
		p.addGitConfig()
	}
	for path, data := range p.Secrets {
		p.tree[path] = Entry{Kind: File, Path: path, Data: data, Private: true}
	}
	p.tree.pin()
	entries := p.tree.sorted()
	if system == "windows" {
		onDrives(entries)
		onDrives(moved)
	}
	if err := p.checkTargets(entries); err != nil {
		return View{}, err
	}
	entries = append(entries, moved...)
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	v := View{Entries: entries, Home: Inside(home), Dir: Inside(cmp.Or(p.Program.Dir, dir, home)), Warnings: p.warnings,
		Env: p.env, GitFolders: p.gitFolders(), HomeLinks: links, granted: slices.Clone(p.Program.Projects)}
	for _, g := range p.grants {
		v.granted = append(v.granted, g.real)
	}
	return v, nil
}

func (p *planner) addHome() (string, error) {
	if p.Manifest.Filesystem.Scratch != nil {
		return "/tmp", nil
	}
	homes := filepath.Join(p.own.state, filepath.Base(p.Dirs.Homes()))
	if p.Home == "" {
		home := filepath.Join(homes, "throwaway")
		p.tree[home] = Entry{Kind: Scratch, Path: home, Dir: true, Writable: true, Private: true}
		return home, nil
	}
	r, err := makeDir(filepath.Join(homes, p.Home))
	if err == nil {
		err = p.homeUnderCeiling(filepath.Join(homes, p.Home), r.real)
	}
	if err != nil {
		return "", err
	}
	p.tree[r.real] = Entry{Kind: Bind, Path: r.real, Dir: true, Writable: true, Private: true}
	return r.real, nil
}

func makeDir(dir string) (route, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return route{}, fault.NoSandbox("state_unwritable", "can't make Bulkhead's folder: %w", err).
			Fix("make it writable, or set BULKHEAD_HOME to a folder that is")
	}
	return trace(dir)
}

// startDir is empty unless the caller's folder is granted.
func (p *planner) startDir() string {
	r, err := trace(p.Manifest.Dir)
	if err != nil || !p.granted(r.real, inPlace) {
		return ""
	}
	if p.tree.shows(r.real) || slices.Contains(p.homes, r.real) {
		return r.real
	}
	return ""
}

func (p *planner) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}
