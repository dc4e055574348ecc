package view

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// checkout is a working tree with its git folders, all by their real paths.
type checkout struct {
	tree string
	// own holds its HEAD and index, and common its objects and config. They differ for a linked worktree.
	own, common string
}

func (c checkout) folders() []string {
	if c.own == c.common {
		return []string{c.own}
	}
	return []string{c.common, c.own}
}

var errNoRepository = errors.New("it is not the top of a git repository")

// findCheckout believes a .git file only if the folder that it names points
// back, since whoever can write the tree can write that file.
func findCheckout(tree string) (checkout, error) {
	c := checkout{tree: tree, own: filepath.Join(tree, ".git")}
	info, err := os.Lstat(c.own)
	switch {
	case err != nil:
		return c, errNoRepository
	case info.Mode().IsRegular():
		r, err := trace(pointer(tree, ".git", "gitdir: "))
		if err != nil || isRoot(r.real) {
			return c, errors.New("its .git file names no folder that exists")
		}
		c.own = r.real
	case !info.IsDir():
		return c, errors.New("its .git is a symlink, which a server could have pointed anywhere")
	}
	c.common = c.own
	if exists(c.own, "commondir") {
		c.common = filepath.Dir(filepath.Dir(c.own))
		named, err := trace(pointer(c.own, "commondir", ""))
		if err != nil || info.IsDir() || named.real != c.common || filepath.Base(filepath.Dir(c.own)) != "worktrees" {
			return c, fmt.Errorf("%s sends git elsewhere for its config and hooks, and git did not put it there", filepath.Join(c.own, "commondir"))
		}
	}
	switch {
	case !isGitFolder(c.common):
		return c, fmt.Errorf("%s is not a git folder", c.common)
	case info.IsDir():
	case c.own != c.common && filepath.Clean(pointer(c.own, "gitdir", "")) != filepath.Join(tree, ".git"),
		c.own == c.common && statedTree(c.own) != tree:
		return c, fmt.Errorf("its .git file names %s, which does not name it in return", c.own)
	}
	return c, nil
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

func isGitFolder(dir string) bool {
	return exists(dir, "HEAD") && exists(dir, "objects") && exists(dir, "refs") && exists(dir, "config")
}

// statedTree is core.worktree as git writes it into a submodule's config. Its symlinks are not followed.
func statedTree(folder string) string {
	section := ""
	for line := range strings.Lines(readStart(filepath.Join(folder, "config"), 1<<20)) {
		key, value, _ := strings.Cut(line, "=")
		key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
		if strings.HasPrefix(key, "[") {
			section = key
		}
		if section != "[core]" || key != "worktree" {
			continue
		}
		if unquoted, err := strconv.Unquote(value); err == nil {
			value = unquoted
		}
		return fromFolder(folder, value)
	}
	return ""
}

func fromFolder(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// submodules lists those that are checked out in c. It goes by the git
// folder, and by nothing that the tree says.
func submodules(c checkout) (found []checkout) {
	_ = filepath.WalkDir(filepath.Join(c.own, "modules"), func(dir string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() || !isGitFolder(dir) {
			return nil //nolint:nilerr // what can't be read stays read-only
		}
		if sub := (checkout{statedTree(dir), dir, dir}); sub.tree != c.tree && dirs.Within(sub.tree, c.tree) && !exists(dir, "commondir") {
			found = append(append(found, sub), submodules(sub)...)
		}
		return fs.SkipDir
	})
	return found
}

// treeAbove is the top of the repository that holds dir, or nothing.
func treeAbove(dir string) string {
	for ; !isRoot(dir); dir = filepath.Dir(dir) {
		if exists(dir, ".git") {
			return dir
		}
	}
	return ""
}
