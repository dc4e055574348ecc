package program

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/wasm/module"
)

// IsModule reports whether argv's command, for a caller in dir, is WebAssembly.
// The name counts as the content does, so that a module which may rewrite its
// own file can't come back as a native program.
func IsModule(argv []string, dir string) bool {
	if len(argv) == 0 {
		return false
	}
	if strings.EqualFold(filepath.Ext(argv[0]), ".wasm") {
		return true
	}
	path := (&resolver{caller: Caller{Dir: dir}}).absolute(argv[0])
	return strings.ContainsAny(argv[0], "/"+string(filepath.Separator)) && head(path, int64(len(module.Magic))) == module.Magic
}

// webAssembly resolves a file like a script: from the caller's folder, and executable or not.
func (r *resolver) webAssembly(argv []string) (Program, error) {
	path := r.absolute(argv[0])
	if !isFile(path) {
		return Program{}, fault.New(fault.ExitNotFound, "command_not_found", "%s: no such module", path).Fix("check the path")
	}
	target, err := r.follow(path)
	return Program{Module: true, Path: target, Args: slices.Clone(argv), Identity: append([]string{path}, argv[1:]...)}, err
}
