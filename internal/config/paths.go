package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// Caller is where Bulkhead was started, and by whom.
type Caller struct {
	Dirs dirs.Dirs
	Dir  string // the current folder
	// NoCatalog keeps the catalog from adding to any manifest.
	NoCatalog bool

	// anyProject keeps ${project} a symbol, for edits that must hold wherever a client starts.
	anyProject bool
	tenant     string
	learning   bool
	// env holds values for ${env:NAME} that come before the process's own.
	env map[string]string
}

// FindCaller describes this process.
func FindCaller() (Caller, error) {
	d, err := dirs.Find()
	if err != nil {
		return Caller{}, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return Caller{}, fault.Usage("the current folder is gone: %w", err).Fix("change to a folder that exists")
	}
	return Caller{Dirs: d, Dir: dir}, nil
}

const projectVariable = "${project}"

// project is the caller's git root, or else its folder. It is never the home
// folder or one above it, where desktop clients tend to start.
func (c Caller) project() (string, error) {
	if c.anyProject {
		return filepath.Join(c.Dirs.State, projectVariable), nil
	}
	if c.holdsHome(c.Dir) {
		return "", situationalError{fmt.Errorf("%s has no meaning, as Bulkhead was started in %s; start it in a project, or write the path out", projectVariable, quote(c.Dir))}
	}
	for dir := c.Dir; !c.holdsHome(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, nil
		}
	}
	return c.Dir, nil
}

func (c Caller) holdsHome(dir string) bool {
	if dir == filepath.Dir(dir) {
		return true
	}
	info, err := os.Stat(dir)
	if err != nil || c.Dirs.UserHome == "" {
		return false
	}
	for home := c.Dirs.UserHome; home != filepath.Dir(home); home = filepath.Dir(home) {
		if other, err := os.Stat(home); err == nil && os.SameFile(info, other) {
			return true
		}
	}
	return false
}

// expand replaces a leading ~, and every ${project} and ${tenant}.
func (c Caller) expand(s string) (string, error) {
	home := ""
	if s == "~" || strings.HasPrefix(s, "~") && os.IsPathSeparator(s[1]) {
		if home, s = c.Dirs.UserHome, s[1:]; home == "" {
			return "", errors.New("~ has no meaning, as there is no home folder; set HOME")
		}
	}
	if strings.Contains(s, projectVariable) {
		project, err := c.project()
		if err != nil {
			return "", err
		}
		s = strings.ReplaceAll(s, projectVariable, project)
	}
	return home + strings.ReplaceAll(s, tenantVariable, cmp.Or(c.tenant, NoTenant)), nil
}

// path makes s absolute and clean. A relative one is taken from base.
func (c Caller) path(s, base string) (string, error) {
	switch {
	case strings.TrimSpace(s) == "":
		return "", errors.New("the path is empty")
	case strings.Contains(strings.ReplaceAll(strings.ReplaceAll(s, projectVariable, ""), tenantVariable, ""), "${"), strings.HasPrefix(s, "$HOME"):
		return "", fmt.Errorf("%s has a variable; a path may hold only ~, %s and %s", quote(s), projectVariable, tenantVariable)
	case len(s) > 1 && s[0] == '~' && !os.IsPathSeparator(s[1]):
		return "", fmt.Errorf("%s: only ~ and ~/ stand for a home folder; write the path out", quote(s))
	}
	s, err := c.expand(s)
	if err != nil {
		return "", err
	}
	if !filepath.IsAbs(s) {
		s = filepath.Join(base, s)
	}
	return filepath.Clean(s), nil
}
