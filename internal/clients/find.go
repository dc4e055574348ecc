package clients

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// Machine is where to look.
type Machine struct {
	System string // as GOOS names it
	Home   string
	Dir    string // the current folder
	Getenv func(string) string
}

// Config is a client's file.
type Config struct {
	Client Client
	Path   string
	// Project is the folder that the file belongs to, or empty if it is the user's.
	Project string
}

// Find lists the configs that exist: the user's, and those of the current folder
// and the folders above it in its repository or, for some, in home. Each file is listed once.
func (m Machine) Find() []Config {
	var paths []Config
	for _, p := range &places {
		for _, path := range m.userPaths(p) {
			paths = append(paths, Config{Client: *p.client, Path: path})
		}
	}
	for _, dir := range m.projects() {
		for _, p := range &places {
			if p.roots&project != 0 {
				paths = append(paths, Config{*p.client, filepath.Join(dir, p.path), dir})
			}
		}
	}
	// Outside home, such as in /tmp, a folder above may be anyone's.
	for dir := m.Dir; m.Home != "" && strings.HasPrefix(dir, filepath.Clean(m.Home)+string(filepath.Separator)); dir = filepath.Dir(dir) {
		for _, p := range &places {
			if p.roots&above != 0 {
				paths = append(paths, Config{*p.client, filepath.Join(dir, p.path), dir})
			}
		}
	}
	return Distinct(slices.DeleteFunc(paths, func(c Config) bool {
		_, err := os.Lstat(c.Path)
		return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	}))
}

// Distinct drops each config that is an earlier one by another path.
func Distinct(configs []Config) []Config {
	seen := map[string]bool{}
	return slices.DeleteFunc(configs, func(c Config) bool {
		resolved := dirs.Real(c.Path)
		again := seen[resolved]
		seen[resolved] = true
		return again
	})
}

// Identify describes a file that a person named.
func (m Machine) Identify(path string) Config {
	if !filepath.IsAbs(path) {
		path = filepath.Join(m.Dir, path)
	}
	c := Config{Path: filepath.Clean(path)}
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		c.Client = codex
	}
	if p, ok := placeOf(c.Path); ok && p.client != nil {
		c.Client = *p.client
		dir := c.Path
		for range strings.SplitSeq(p.path, "/") {
			dir = filepath.Dir(dir)
		}
		if p.roots&project != 0 && !slices.ContainsFunc(m.userPaths(p), func(own string) bool { return inRealFolder(own) == inRealFolder(c.Path) }) {
			c.Project = dir
		}
	}
	return c
}

func inRealFolder(path string) string {
	return filepath.Join(dirs.Real(filepath.Dir(path)), filepath.Base(path))
}

func (m Machine) userPaths(p place) []string {
	paths := m.basePaths(p)
	if p.roots&layered == 0 {
		return paths
	}
	for _, base := range slices.Clone(paths) {
		beside := inEach(filepath.Dir(base), "", "")
		paths = append(paths, slices.DeleteFunc(beside, func(path string) bool { return !strings.HasSuffix(path, layerSuffix) })...)
	}
	return paths
}

func (m Machine) basePaths(p place) (paths []string) {
	if dir := m.folder(p.variable, ""); dir != "" && p.roots&movedHome != 0 {
		paths = append(paths, filepath.Join(dir, p.path))
	} else if dir != "" {
		paths = append(paths, filepath.Join(dir, filepath.Base(p.path)))
	}
	if m.Home == "" {
		return paths
	}
	settings := m.folder("XDG_CONFIG_HOME", filepath.Join(m.Home, ".config"))
	dotted := settings
	switch m.System {
	case "darwin":
		settings, dotted = filepath.Join(m.Home, "Library", "Application Support"), filepath.Join(m.Home, ".config")
	case "windows":
		settings = m.folder("APPDATA", filepath.Join(m.Home, "AppData", "Roaming"))
		dotted = settings
	}
	switch {
	case p.roots&home != 0:
		paths = append(paths, filepath.Join(m.Home, p.path))
	case p.roots&appData != 0:
		paths = append(paths, filepath.Join(settings, p.path))
	case p.roots&dotConfig != 0:
		paths = append(paths, filepath.Join(dotted, p.path))
	}
	if p.roots&profile != 0 {
		user, name := filepath.Split(filepath.Join(settings, p.path))
		paths = append(paths, inEach(filepath.Join(user, "profiles"), "", name)...)
	}
	if p.roots&packaged != 0 && m.System == "windows" {
		local := m.folder("LOCALAPPDATA", filepath.Join(m.Home, "AppData", "Local"))
		paths = append(paths, inEach(filepath.Join(local, "Packages"), "Claude_", "LocalCache/Roaming/"+p.path)...)
	}
	return paths
}

func (m Machine) folder(variable, usual string) string {
	if variable != "" && filepath.IsAbs(m.Getenv(variable)) {
		return m.Getenv(variable)
	}
	return usual
}

// inEach joins rest to each child of dir whose name starts with prefix.
func inEach(dir, prefix, rest string) (paths []string) {
	children, _ := os.ReadDir(dir)
	for _, child := range children {
		if strings.HasPrefix(child.Name(), prefix) {
			paths = append(paths, filepath.Join(dir, child.Name(), rest))
		}
	}
	return paths
}

func (m Machine) projects() (dirs []string) {
	for dir := m.Dir; dir != m.Home && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dirs
		}
	}
	return []string{m.Dir}
}
