package program

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// script shows a script with its project. l is nil for an unknown interpreter.
func (r *resolver) script(l *language, path, target string) {
	r.link(path, target)
	if system(target) {
		return
	}
	if tree := packageTree(target); tree != "" {
		r.distribution(target)
		r.need(tree)
		// pnpm's launchers are shell scripts that call node.
		if l == &shellLanguage {
			r.helper("node")
		}
		return
	}
	if r.distribution(target) {
		return
	}
	if r.venv(target) {
		r.editable()
		return
	}
	if l == &pythonLanguage && filepath.Dir(path) == filepath.Join(r.home, ".local", "bin") {
		r.userSite()
	}
	if l == nil {
		return
	}
	project := r.projectOf(l, filepath.Dir(target))
	if project == "" {
		r.imports(l, target, filepath.Dir(target))
	} else {
		r.needProject(project)
		// The project shows the script already, and hides it if it is .env or the like.
		if path == target {
			r.Runtime = slices.DeleteFunc(r.Runtime, func(p string) bool { return p == path })
		}
	}
	if l == &nodeLanguage {
		r.modulesAbove(filepath.Dir(target), project)
	}
}

// helper shows a program that a script will call, if it is there.
func (r *resolver) helper(name string) {
	if path, err := r.find(name); err == nil {
		if target, err := r.follow(path); err == nil {
			r.binary(path, target)
		}
	}
}

// packageTree returns the outermost node_modules above a file, or just the
// package if it is installed globally, where each holds its own dependencies.
func packageTree(file string) string {
	const sep = string(filepath.Separator)
	above, below, ok := strings.Cut(file, sep+"node_modules"+sep)
	if !ok {
		return ""
	}
	tree := filepath.Join(above+sep, "node_modules")
	parts := strings.Split(below, sep)
	if filepath.Base(above) != "lib" || isFile(above, "package.json") {
		return tree
	}
	if strings.HasPrefix(parts[0], "@") && len(parts) > 1 {
		return filepath.Join(tree, parts[0], parts[1])
	}
	return filepath.Join(tree, parts[0])
}

func hasMarker(dir string, l *language) bool {
	return slices.ContainsFunc(l.markers, func(marker string) bool { return isFile(dir, marker) })
}

// projectOf returns the nearest project at or above dir, or the workspace that
// it is a member of.
func (r *resolver) projectOf(l *language, dir string) string {
	project, stub, start := "", false, dir
	for ; !r.shared(dir); dir = filepath.Dir(dir) {
		if !hasMarker(dir, l) {
			continue
		}
		// By removing a marker, the server could have brought the search this far.
		if (project == "" || stub) && r.widens(start, dir) {
			break
		}
		if l != &nodeLanguage {
			return dir
		}
		var pkg struct{ Name, Type, Dependencies, Workspaces json.RawMessage }
		_ = json.Unmarshal([]byte(settings(dir, "package.json")), &pkg)
		if project == "" || stub {
			// Build tools leave a package.json in dist that only sets the module type.
			project, stub = dir, pkg.Type != nil && pkg.Name == nil && pkg.Dependencies == nil && slices.Contains([]string{"dist", "build", "lib", "esm", "cjs"}, filepath.Base(dir))
		} else if pkg.Workspaces != nil || isFile(dir, "pnpm-workspace.yaml") {
			return dir
		}
	}
	return project
}

// modulesAbove shows the node_modules folders in which Node would look.
func (r *resolver) modulesAbove(dir, project string) {
	for first := true; first || !r.shared(dir); dir, first = filepath.Dir(dir), false {
		modules := filepath.Join(dir, "node_modules")
		info, err := os.Lstat(modules)
		if err != nil || info.IsDir() && project != "" && dirs.Within(dir, project) {
			continue
		}
		if target, err := r.follow(modules); err == nil && filepath.Base(target) == "node_modules" && isDir(target) {
			r.need(modules)
		}
	}
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}
