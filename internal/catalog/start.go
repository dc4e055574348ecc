package catalog

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// Refusal returns why the catalog's entry keeps a server from starting, if it does.
func Refusal(m *manifest.Manifest) error {
	if m.Catalog == nil {
		return nil
	}
	return m.Catalog.Refusal
}

// Notices words what the catalog has done to a manifest.
func Notices(m *manifest.Manifest) []string {
	c := m.Catalog
	if c == nil {
		return nil
	}
	if len(c.Granted) == 0 {
		return c.Notes
	}
	return append([]string{"the catalog grants " + c.Package + ": " + strings.Join(c.Granted, "; ")}, c.Notes...)
}

// Shown returns a manifest's command, less the tokens that the catalog keeps from the server.
func Shown(m *manifest.Manifest) []string {
	if m.Catalog == nil || m.Catalog.Shown == nil {
		return m.Command
	}
	return m.Catalog.Shown
}

// Adapt gives a manifest's program the catalog's arguments, and its browser. It only reads files.
func Adapt(m *manifest.Manifest, prog program.Program) (program.Program, error) {
	c := m.Catalog
	if err := Refusal(m); c == nil || err != nil {
		return prog, err
	}
	args := slices.Clone(c.Args)
	if c.Browser {
		b, err := findBrowser(m, prog.Image != "")
		if err != nil {
			return prog, err
		}
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], browserVariable, b.path)
		}
		prog.Runtime = slices.Concat(prog.Runtime, b.files)
	}
	// Before its install, a program has no arguments yet.
	if kept := len(prog.Args) - c.Replaces; kept > 0 {
		prog.Args = slices.Concat(prog.Args[:kept], args)
	}
	return prog, nil
}

// Env returns the variables that the catalog sets, for a server with this private home.
func Env(m *manifest.Manifest, home string) map[string]string {
	if m.Catalog == nil || m.Catalog.Env == nil {
		return nil
	}
	env := map[string]string{}
	for name, value := range m.Catalog.Env {
		env[name] = strings.ReplaceAll(value, homeVariable, home)
	}
	return env
}
