package catalog

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

// Match returns the entry for a command, if that is a launcher's line for the
// very package, alone and from the user's usual registry.
func (c Catalog) Match(command []string) (Entry, bool) {
	line, _ := launcher.Parse(command)
	if line == nil {
		return Entry{}, false
	}
	e, ok := c.Find(line.Ecosystem, line.Packages[0].Name)
	if !ok || unusual(e, command[0], line, nil) != "" {
		return Entry{}, false
	}
	return e, true
}

// unusual says why a line that bears an entry's name may run other code than that package.
func unusual(e Entry, program string, line *launcher.Line, env map[string]string) string {
	pkg := line.Packages[0]
	switch {
	case pkg != launcher.Package{Name: pkg.Name, Version: pkg.Version} || strings.ContainsAny(pkg.Version, `:/\#`):
		return "the line asks for more than a release of it"
	case len(line.Packages) > 1:
		return "the line installs further packages"
	case line.Registry != "" || len(line.Indexes) > 0:
		return "the line names a registry"
	case !line.Guess && line.Command != e.Command:
		return "the line runs another executable"
	case strings.ContainsAny(program, `/\`) && !filepath.IsAbs(program):
		return "the launcher is named by a relative path"
	}
	for name := range env {
		if choosesRegistry(name) {
			return "the server's env chooses a registry"
		}
	}
	return ""
}

// choosesRegistry reports whether an install would read a variable to find its registry, or a file that names one.
func choosesRegistry(variable string) bool {
	name := strings.ToLower(variable)
	for _, tool := range []string{"npm_config_", "pnpm_config_", "bun_config_", "uv_", "pip_"} {
		if setting, ok := strings.CutPrefix(name, tool); ok {
			has := func(part string) bool { return strings.Contains(setting, part) }
			return slices.ContainsFunc(words("registr index config auth_file"), has) || slices.Contains(words("prefix _auth home"), setting)
		}
	}
	return slices.Contains(words("prefix xdg_config_home xdg_config_dirs appdata localappdata programdata"), name)
}

// canonical spells a package's name as its registry compares it.
func canonical(ecosystem launcher.Ecosystem, name string) string {
	if ecosystem != launcher.Python {
		return name
	}
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '-' || r == '_' || r == '.' }), "-")
}
