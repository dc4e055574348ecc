package program

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// maxImports bounds the files shown for a script that has no project.
const maxImports = 64

// imports shows the code that a script without a project plainly imports from
// root, its own folder, and what that imports in turn.
func (r *resolver) imports(l *language, file, root string) {
	if r.widens(file, root) {
		return
	}
	var names []string
	switch l {
	case &nodeLanguage:
		names = nodeImports(settings(file))
	case &pythonLanguage:
		names = pythonImports(settings(file))
	}
	for _, name := range names {
		rel, err := filepath.Rel(root, filepath.Join(filepath.Dir(file), name))
		if err == nil && r.sibling(root, rel) {
			r.imports(l, filepath.Join(root, rel), root)
		}
	}
}

// sibling shows a file or Python package below root, unless it is hidden, is
// reached by a symlink or is shown already. It reports a new file.
func (r *resolver) sibling(root, rel string) bool {
	if r.imported == maxImports || strings.Contains("/"+filepath.ToSlash(rel), "/.") {
		return false
	}
	path := filepath.Join(root, rel)
	if target, err := filepath.EvalSymlinks(path); err != nil || target != path || slices.Contains(r.Runtime, path) {
		return false
	}
	if (isFile(path, "__init__.py") || isFile(path, "__main__.py")) && !r.shared(path) {
		if !slices.ContainsFunc(r.Projects, func(project string) bool { return dirs.Within(path, project) }) {
			r.needProject(path)
		}
		return false
	}
	if !isFile(path) || !slices.Contains([]string{".js", ".mjs", ".cjs", ".ts", ".mts", ".py"}, filepath.Ext(path)) {
		return false
	}
	r.imported++
	r.need(path)
	return true
}

// nodeImports lists the files that relative specifiers may mean.
func nodeImports(source string) []string {
	var names []string
	for _, quote := range []string{`"`, `'`} {
		for before, rest, ok := strings.Cut(source, quote+"."); ok; before, rest, ok = strings.Cut(rest, quote+".") {
			before = strings.TrimRight(before, " (")
			if name, _, closed := strings.Cut(rest, quote); closed && (strings.HasSuffix(before, "require") || strings.HasSuffix(before, "from") || strings.HasSuffix(before, "import")) {
				names = append(names, "."+name, "."+name+".js", "."+name+"/index.js")
			}
		}
	}
	return names
}

// pythonImports lists the files and folders that import statements may mean.
func pythonImports(source string) []string {
	var names []string
	for line := range strings.Lines(source) {
		keyword, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if keyword != "import" && keyword != "from" {
			continue
		}
		for module := range strings.SplitSeq(rest, ",") {
			module, _, _ = strings.Cut(strings.TrimSpace(module), " ")
			if module, _, _ = strings.Cut(module, "."); isIdentifier(module) {
				names = append(names, module, module+".py")
			}
			if keyword == "from" {
				break
			}
		}
	}
	return names
}
