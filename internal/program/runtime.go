package program

import (
	"path/filepath"
	"strings"

	"github.com/bulkhead/bulkhead/internal/dirs"
)

// binary shows a compiled program and the libraries that came with it.
func (r *resolver) binary(path, target string) {
	r.link(path, target)
	lang := languageOf(target)
	if lang == &pythonLanguage {
		r.python.name = filepath.Base(target)
	}
	if languageOf(path) != nil {
		r.needOnPath(filepath.Dir(path))
	}
	if system(target) || r.distribution(target) || lang == nil || filepath.Base(filepath.Dir(target)) != "bin" {
		return
	}
	// Only what is the interpreter's own is named, as the prefix may be ~/.local.
	prefix := filepath.Dir(filepath.Dir(target))
	switch lang {
	case &nodeLanguage:
		r.needBelow(prefix, "lib/libnode.*", "lib/node_modules/npm", "bin/npm", "bin/npx")
	case &pythonLanguage:
		r.need(target)
		r.pythonPrefix(prefix)
	case &javaLanguage:
		if isFile(prefix, "release") && !r.shared(prefix) {
			r.needBelow(prefix, "lib", "conf", "release")
		}
	default:
		r.needBelow(prefix, "lib/"+lang.name+"*", "lib/lib"+lang.name+"*")
	}
}

// link shows a file by the path that was given for it.
func (r *resolver) link(path, target string) {
	if !system(path) || !system(target) && path != target {
		r.Runtime = appendNew(r.Runtime, path)
		return
	}
	// A system program may be reached through /etc/alternatives.
	if path != target {
		for _, link := range linksTo(path) {
			r.need(link)
		}
	}
}

// distribution shows the libraries of a package manager that keeps its own,
// if the file is one of its.
func (r *resolver) distribution(target string) bool {
	for _, store := range []string{"/nix/store", "/gnu/store"} {
		if dirs.Within(target, store) {
			r.need(store)
			return true
		}
	}
	if prefix, _, ok := strings.Cut(target, "/Cellar/"); ok && isDir(prefix, "opt") && !r.shared(prefix) {
		r.needBelow(prefix, "Cellar", "opt", "lib", "bin", "etc/openssl*", "etc/ca-certificates")
		return true
	}
	if prefix := filepath.Dir(filepath.Dir(target)); isDir(prefix, "conda-meta") && !r.shared(prefix) {
		r.needBelow(prefix, "bin", "lib", "libexec", "share", "ssl")
		r.needOnPath(filepath.Join(prefix, "bin"))
		return true
	}
	return false
}
