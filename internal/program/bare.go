package program

import (
	"os/exec"
	"path/filepath"
	"slices"
)

// OnlyOnPath returns where PATH leads for a bare name, if no start with a bare PATH would find it.
func OnlyOnPath(name, home string) string {
	found, err := exec.LookPath(name)
	if err != nil || name != filepath.Base(name) || !filepath.IsAbs(found) {
		return ""
	}
	r := &resolver{home: home}
	for _, m := range r.managers() {
		if filepath.IsAbs(m.root) && m.find(name) != "" {
			return ""
		}
	}
	if slices.ContainsFunc(r.usualFolders(), func(dir string) bool { return filepath.IsAbs(dir) && isFile(filepath.Join(dir, name)) }) {
		return ""
	}
	return found
}
