package view

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// gitData are the folders of a git folder that commits write to. Every other is read-only.
var gitData = []string{"objects", "refs", "logs", "reftable", "lfs", "rr-cache"}

// gitControls are the files there that say what git runs, or where it looks for that.
var gitControls = []string{"config", "config.worktree", "commondir", "gitdir"}

// addRepositories adds the git folders of the write grants that are for commits.
func (p *planner) addRepositories() error {
	for _, g := range p.grants {
		if !g.writable || !inPlace(g) || !slices.Contains(p.Manifest.Filesystem.Git, g.named) {
			continue
		}
		switch {
		case p.system != "linux":
			return refuse(g, "on this system, a folder that git can write to can't hold a protected config").Fix("grant it with --write, and commit outside the sandbox")
		case slices.Contains(p.homes, g.real):
			return refuse(g, "a repository in your home holds the dot-files that a grant leaves out").Fix("grant a project's repository")
		}
		c, err := findCheckout(g.real)
		if top := treeAbove(g.real); errors.Is(err, errNoRepository) && top != "" {
			return refuse(g, "%w", err).Fix("grant %s for commits, or this folder with --write", top)
		} else if errors.Is(err, errNoRepository) && isGitFolder(g.real) {
			return refuse(g, "it is a bare repository, with no working tree").Fix("grant a clone or a worktree of it for commits")
		} else if errors.Is(err, errNoRepository) {
			return refuse(g, "%w", err).Fix("run git init there first, or grant it with --write")
		} else if err != nil {
			return refuse(g, "%w", err).Fix("if you did not set that up, a server or a download may have; if you did, see \"Worktrees and submodules\" in docs/git.md")
		}
		for _, c := range append([]checkout{c}, submodules(c)...) {
			if !slices.Contains(p.checkouts, c) {
				p.checkouts = append(p.checkouts, c)
			}
		}
		p.warn("%s is granted for commits: its hooks and config are read-only, but a hostile server can still leave there what your own git would run, such as a staged repository of its own or a rebase in progress", g.named)
	}
	for _, folder := range p.gitFolders() {
		r, err := trace(folder)
		if err != nil {
			return refuse(grant{named: folder}, "%w", err).Fix("grant a repository that you can open")
		}
		p.grants = append(p.grants, grant{route: r, named: folder, writable: true, git: true})
	}
	return nil
}

func (p *planner) gitFolders() (folders []string) {
	for _, c := range p.checkouts {
		folders = append(folders, c.folders()...)
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// guardRepositories keeps read-only what the host's git would run or follow.
func (p *planner) guardRepositories() error {
	if len(p.checkouts) == 0 {
		return nil
	}
	git := p.hostGit()
	for _, c := range p.checkouts {
		var settings gitSettings
		var err error
		if git != "" {
			if settings, err = p.readGitSettings(git, c); err != nil {
				return refuse(grant{named: c.tree}, "git can't read its config: %w", err).Fix("mend it until this works there: git config --list")
			}
		}
		if settings.name == "" || settings.email == "" {
			p.warn("git has no user.name and user.email for %s, so commits may fail: set them with git config", c.tree)
		}
		p.identities = append(p.identities, settings)
		for _, folder := range c.folders() {
			if err := p.guardGitFolder(folder, folder == c.common); err != nil {
				return refuse(grant{named: c.tree}, "can't protect its git folder: %w", err).Fix("grant a repository that you may write to")
			}
		}
		p.mentionAlternates(c)
		for _, path := range append(settings.followed, filepath.Join(c.common, "hooks")) {
			p.guardFollowed(path)
		}
	}
	return nil
}

// mentionAlternates grants nothing: a download, or a server under an earlier grant, could have written that file.
func (p *planner) mentionAlternates(c checkout) {
	objects := filepath.Join(c.common, "objects")
	for line := range strings.Lines(readStart(filepath.Join(objects, "info", "alternates"), 4096)) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if r, err := trace(fromFolder(objects, line)); err == nil && r.dir && !p.tree.shows(r.real) {
			p.warn("%s borrows objects from %s, which is not granted, so git may fail: grant it with --read, or run git repack -a and delete objects/info/alternates", c.tree, r.real)
		}
	}
}

func (p *planner) guardGitFolder(folder string, common bool) error {
	// Only what exists can be protected. Empty, these mean nothing to git.
	var needed []string
	if common {
		needed = []string{"hooks", "info", "modules", "worktrees", "objects/info"}
	}
	if !p.Preview {
		if err := makeEmpty(folder, needed, "config.worktree"); err != nil {
			return err
		}
	}
	children, err := readDir(folder)
	for _, child := range children {
		if name := child.Name(); slices.Contains(gitControls, name) || !child.Type().IsRegular() && !slices.Contains(gitData, name) {
			p.guard(filepath.Join(folder, name), Bind)
		}
	}
	for _, name := range needed {
		path := filepath.Join(folder, name)
		p.guard(path, Bind)
		if e := p.tree[path]; e.Guard {
			e.Fleeting = true
			p.tree[path] = e
		}
	}
	return err
}

// guardFollowed protects a file or folder that git's config names, and what the symlinks in it lead to.
func (p *planner) guardFollowed(path string) {
	r, err := trace(path)
	if errors.Is(err, fs.ErrNotExist) && p.tree.writable(r.real) && filepath.Base(filepath.Dir(path)) != ".git" {
		p.warn("git's config names %s, which does not exist, so the server could make it: make it yourself, empty", path)
	}
	p.guard(path, Bind)
	if err != nil || !r.dir {
		return
	}
	children, _ := readDir(r.real)
	for _, child := range children {
		if child.Type() == fs.ModeSymlink {
			p.guard(filepath.Join(r.real, child.Name()), Bind)
		}
	}
}

// makeEmpty makes what is missing in dir, for dir's owner, and follows no symlink out of it.
func makeEmpty(dir string, folders []string, file string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range append(slices.Clip(folders), file) {
		if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if name == file {
			var f *os.File
			if f, err = root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
				err = f.Close()
			}
		} else {
			err = root.Mkdir(name, 0o777)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		inheritOwner(root, name)
	}
	return nil
}
