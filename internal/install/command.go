package install

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/program"
	"github.com/bulkhead/bulkhead/internal/text"
)

// identity leaves out versions and the launcher's spelling.
func (r *request) identity() []string {
	identity := []string{string(r.line.Ecosystem), r.line.Command}
	for _, pkg := range r.line.Packages {
		identity = append(identity, pkg.Name)
	}
	return slices.Concat(identity, []string{"--"}, r.line.Args)
}

// program names no path that a package chose, other than one inside its own tree.
func (r *request) program(rec *record) (program.Program, error) {
	name, err := r.commandName(rec)
	if err != nil {
		return program.Program{}, err
	}
	p, err := r.kind.runtime(rec)
	if err != nil {
		return p, err
	}
	tree, command := r.slot.tree(rec), rec.Commands[name]
	entry := filepath.Join(tree, command.Path)
	p.Runtime = append(p.Runtime, tree)
	p.Bin = slices.Insert(p.Bin, 0, filepath.Join(tree, r.kind.bin()))
	if !command.Script {
		p.Path, p.Args = entry, nil
	}
	p.Args = slices.Concat(p.Args, []string{entry}, r.line.Args)
	p.Identity = r.identity()
	return p, nil
}

func (r *request) commandName(rec *record) (string, error) {
	name := r.line.Command
	if _, ok := rec.Commands[name]; !ok && r.line.Guess {
		name = rec.Only
	}
	if _, ok := rec.Commands[name]; ok {
		return name, nil
	}
	pkg := r.line.Packages[0].Name
	names := slices.Sorted(maps.Keys(rec.Commands))
	if len(names) == 0 {
		return "", fault.New(fault.ExitNotFound, "no_executable", "%s has no executable", pkg).
			Fix("check the package's name; if an install script makes its executable, set install.scripts: true")
	}
	flag := map[string]string{"uvx": "--from", "pipx run": "--spec"}[r.line.Tool]
	if flag == "" {
		flag = "--package"
	}
	return "", fault.New(fault.ExitNotFound, "no_executable", "%s has no executable called %s; there is %s", pkg, r.line.Command, text.Line(text.Cut(strings.Join(names, ", "), 500))).
		Fix("choose one: %s %s NAME", r.line.Tool, text.Shell(flag, r.specs()[0]))
}
