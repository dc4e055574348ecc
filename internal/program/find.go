package program

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// find looks where a login shell would, since desktop clients start servers
// with a bare PATH.
func (r *resolver) find(name string) (string, error) {
	if strings.ContainsAny(name, "/"+string(filepath.Separator)) {
		return r.findPath(r.absolute(name))
	}
	var looked []string
	// A relative entry would run whatever a cloned repository holds.
	search := func(folders ...string) string {
		for _, dir := range folders {
			if filepath.IsAbs(dir) && !slices.Contains(looked, dir) {
				looked = append(looked, dir)
				if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
					if path = r.unshim(path); path != "" {
						return path
					}
				}
			}
		}
		return ""
	}
	if path := search(slices.Concat(filepath.SplitList(r.caller.Path), filepath.SplitList(os.Getenv("PATH")))...); path != "" {
		return path, nil
	}
	for _, m := range r.managers() {
		if filepath.IsAbs(m.root) {
			looked = append(looked, m.root)
			if path := m.find(name); path != "" {
				return path, nil
			}
		}
	}
	if path := search(r.usualFolders()...); path != "" {
		return path, nil
	}
	return "", fault.New(fault.ExitNotFound, "command_not_found", "%s: no such command; looked in %s", name, strings.Join(looked, ", ")).
		Fix("install it, or name it by its full path")
}

func (r *resolver) findPath(path string) (string, error) {
	found, err := exec.LookPath(path)
	switch {
	case err != nil && isFile(path):
		return "", fault.New(fault.ExitNotFound, "not_executable", "%s is not executable", path).Fix("use chmod +x on it, or put its interpreter before it")
	case err != nil:
		return "", fault.New(fault.ExitNotFound, "command_not_found", "%s: no such command", path).Fix("check the path, or give the bare name to have it looked up")
	}
	if found = r.unshim(found); found == "" {
		return r.find(filepath.Base(path))
	}
	return found, nil
}

func (r *resolver) usualFolders() []string {
	return []string{
		filepath.Join(os.Getenv("HOMEBREW_PREFIX"), "bin"),
		"/opt/homebrew/bin",
		"/home/linuxbrew/.linuxbrew/bin",
		filepath.Join(r.home, ".linuxbrew", "bin"),
		filepath.Join(r.home, ".local", "bin"),
		filepath.Join(r.home, ".cargo", "bin"),
		filepath.Join(r.home, ".bun", "bin"),
		filepath.Join(r.home, ".deno", "bin"),
		filepath.Join(r.home, ".nix-profile", "bin"),
		"/usr/local/bin", "/usr/bin", "/bin",
	}
}

// unshim returns the program that a version manager's shim stands for, or
// nothing if the manager would pass the name on. A shim can't work in a
// sandbox, where its manager's files are not.
func (r *resolver) unshim(path string) string {
	if system(path) {
		return path
	}
	managers := r.managers()
	target, _ := filepath.EvalSymlinks(path)
	for _, step := range slices.Concat([]string{path}, linksTo(path), []string{target}) {
		for _, m := range managers {
			if m.isShim(step) {
				return m.find(filepath.Base(step))
			}
		}
	}
	dir := filepath.Dir(target)
	if filepath.Base(dir) != "shims" {
		return path
	}
	// The manager's folder is known from here even if its variable is not set.
	switch root, script := filepath.Dir(dir), head(target, 1024); {
	case strings.Contains(script, "PYENV_ROOT"):
		return r.pyenv(root).find(filepath.Base(target))
	case strings.Contains(script, "asdf-plugin"):
		return r.asdf(root).find(filepath.Base(target))
	}
	return path
}
