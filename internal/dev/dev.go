// Package dev runs a server from the project in which it is being written.
package dev

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// Program returns what a manifest runs. Usual finds it as for a server that is not being written.
func Program(m *manifest.Manifest, usual func() (program.Program, error)) (program.Program, error) {
	if !m.Dev || len(m.Command) == 0 {
		p, err := usual()
		if f, worded := errors.AsType[*fault.Error](err); worded && Hint(m) != "" {
			err = f.Fix("%s", strings.TrimSpace(f.Remedy+"\n  "+Hint(m)))
		}
		return p, err
	}
	if program.IsModule(m.Command, m.Dir) {
		return usual() // a module is whole, and needs no project
	}
	caller := program.Caller{Dir: m.Dir, Path: m.Env["PATH"], Read: m.Filesystem.Read, Write: m.Filesystem.Write}
	return caller.InProject(m.Command, program.Dev{Env: m.Env, Offline: m.Network.Mode == manifest.None, Usual: usual})
}

// Supplies reports whether the project has the server's command, or builds it. A
// registry's package of that name is then somebody else's, and is never installed.
func Supplies(m *manifest.Manifest) (bool, error) {
	if !m.Dev {
		return false, nil
	}
	errUsual := errors.New("not the project's")
	_, err := Program(m, func() (program.Program, error) { return program.Program{}, errUsual })
	if errors.Is(err, errUsual) {
		return false, nil
	}
	return err == nil, err
}

// Hint says what may mend a line that has failed, if it runs a project's own code.
func Hint(m *manifest.Manifest) string {
	tool := program.ProjectTool(m.Command)
	switch {
	case m.Dev && m.Network.Mode == manifest.None && (tool == "go" || tool == "uv"):
		return "if a dependency is missing: fetch it outside the sandbox (" + map[string]string{"go": "go mod download", "uv": "uv sync"}[tool] + "), or allow its registry with --allow"
	case m.Dev, tool == "":
		return ""
	case tool == "npx" && !slices.ContainsFunc(m.Command[1:], func(word string) bool { return isSource(m.Dir, word) }):
		return ""
	case m.Origin.File == "":
		return "if this is a server that you are writing, add --dev to the command line, which shows it its project"
	}
	return "if this is a server that you are writing, set dev to its folder in its entry (--dev), which shows it its project"
}

func isSource(dir, word string) bool {
	if !slices.Contains([]string{".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs"}, filepath.Ext(word)) {
		return false
	}
	if !filepath.IsAbs(word) {
		word = filepath.Join(dir, word)
	}
	_, err := os.Stat(word)
	return err == nil
}
