package program

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// manager is a version manager. Its files are read, and it is never run: that
// would be slow, and would let a project's settings execute code on the host.
type manager struct {
	root     string
	shims    string   // its folder of shims, below root
	installs []string // patterns of installed versions, below root
	bin      string   // the folder of programs, below a version
	// wanted lists the versions of a tool that the user chose, best first.
	wanted func(tool string) []string
}

func (r *resolver) managers() []manager {
	data := cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(r.home, ".local", "share"))
	root := func(variable string, fallback ...string) string {
		return filepath.Clean(cmp.Or(os.Getenv(variable), filepath.Join(fallback...)))
	}
	return []manager{
		nvm(root("NVM_DIR", r.home, ".nvm")),
		nvm(filepath.Join(r.home, ".config", "nvm")),
		r.asdf(root("ASDF_DATA_DIR", r.home, ".asdf")),
		r.mise(root("MISE_DATA_DIR", data, "mise")),
		volta(root("VOLTA_HOME", r.home, ".volta")),
		fnm(root("FNM_DIR", data, "fnm")),
		fnm(filepath.Join(r.home, ".fnm")),
		fnm(filepath.Join(r.home, "Library", "Application Support", "fnm")),
		r.pyenv(root("PYENV_ROOT", r.home, ".pyenv")),
	}
}

// isShim leaves out Volta's own program, which lies among its shims.
func (m manager) isShim(path string) bool {
	return m.shims != "" && filepath.Dir(path) == filepath.Join(m.root, m.shims) && filepath.Base(path) != "volta"
}

// find returns the command from the chosen version, else from the newest.
func (m manager) find(name string) string {
	type candidate struct{ tool, version, path string }
	var found []candidate
	for _, pattern := range m.installs {
		for _, dir := range glob(m.root, pattern) {
			if path := m.program(dir, name); path != "" {
				found = append(found, candidate{filepath.Base(filepath.Dir(dir)), strings.TrimPrefix(filepath.Base(dir), "v"), path})
			}
		}
	}
	if len(found) == 0 {
		return ""
	}
	slices.SortStableFunc(found, func(a, b candidate) int { return slices.Compare(numbers(b.version), numbers(a.version)) })
	// Wishes are only compared with what is installed, never used as paths.
	for _, want := range m.wanted(found[0].tool) {
		if want == "system" {
			return ""
		}
		want = strings.TrimPrefix(want, "v")
		for _, c := range found {
			if c.version == want || strings.HasPrefix(c.version, want+".") {
				return c.path
			}
		}
	}
	return found[0].path
}

// program also looks where an unpacked release archive leaves a lone binary.
func (m manager) program(version, name string) string {
	for _, dir := range []string{filepath.Join(version, m.bin), version} {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	if unpacked := glob(version, name+"-*/"+name); len(unpacked) > 0 && executable(unpacked[0]) {
		return unpacked[0]
	}
	return ""
}

func numbers(version string) []int {
	var ns []int
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part)
		ns = append(ns, n)
	}
	return ns
}

// upward lists the caller's folder and those above it, then the home.
func (r *resolver) upward() []string {
	var folders []string
	for dir := r.caller.Dir; filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	if r.home != "" {
		folders = append(folders, r.home)
	}
	return folders
}

func nvm(root string) manager {
	return manager{root: root, installs: []string{"versions/node/*"}, bin: "bin", wanted: func(string) []string {
		// An alias may name another: default, lts/*, lts/iron, v20.11.0.
		var chain []string
		for alias := "default"; filepath.IsLocal(alias) && len(chain) < 8; chain = append(chain, alias) {
			alias = strings.TrimSpace(settings(root, "alias", alias))
		}
		return chain
	}}
}

func fnm(root string) manager {
	return manager{root: root, installs: []string{"node-versions/*"}, bin: "installation/bin", wanted: func(string) []string {
		target, _ := os.Readlink(filepath.Join(root, "aliases", "default"))
		return []string{filepath.Base(filepath.Dir(target))}
	}}
}

func volta(root string) manager {
	installs := []string{"tools/image/*/*", "tools/image/packages/@*/*"}
	return manager{root: root, shims: "bin", installs: installs, bin: "bin", wanted: func(string) []string {
		var platform struct{ Node struct{ Runtime, NPM string } }
		_ = json.Unmarshal([]byte(settings(root, "tools", "user", "platform.json")), &platform)
		return []string{platform.Node.Runtime, platform.Node.NPM}
	}}
}

func (r *resolver) pyenv(root string) manager {
	return manager{root: root, shims: "shims", installs: []string{"versions/*"}, bin: "bin", wanted: func(string) []string {
		wanted := strings.Split(os.Getenv("PYENV_VERSION"), ":")
		for _, dir := range r.upward() {
			wanted = append(wanted, strings.Fields(settings(dir, ".python-version"))...)
		}
		return append(wanted, strings.Fields(settings(root, "version"))...)
	}}
}

func (r *resolver) asdf(root string) manager {
	return manager{root: root, shims: "shims", installs: []string{"installs/*/*"}, bin: "bin", wanted: func(tool string) []string {
		wanted := strings.Fields(os.Getenv("ASDF_" + strings.ToUpper(tool) + "_VERSION"))
		for _, dir := range r.upward() {
			wanted = append(wanted, toolVersions(dir, tool)...)
		}
		return wanted
	}}
}

func (r *resolver) mise(root string) manager {
	global := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(r.home, ".config")), "mise", "config.toml")
	return manager{root: root, shims: "shims", installs: []string{"installs/*/*"}, bin: "bin", wanted: func(tool string) []string {
		// The value is a string, a list or a table, with the versions in quotes.
		inTOML := func(file ...string) []string {
			return strings.FieldsFunc(setting(settings(file...), tool), func(r rune) bool { return r == '"' || r == '\'' })
		}
		wanted := strings.Fields(os.Getenv("MISE_" + strings.ToUpper(tool) + "_VERSION"))
		for _, dir := range r.upward() {
			wanted = slices.Concat(wanted, inTOML(dir, "mise.toml"), inTOML(dir, ".mise.toml"), toolVersions(dir, tool))
		}
		return append(wanted, inTOML(global)...)
	}}
}

func toolVersions(dir, tool string) []string {
	for line := range strings.Lines(settings(dir, ".tool-versions")) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 1 && (words[0] == tool || words[0] == tool+"js") {
			return words[1:]
		}
	}
	return nil
}

// UVPython returns the newest of the Pythons that uv keeps in root whose
// version starts with the given one, or nothing.
func UVPython(root, version string) string {
	best, newest := "", []int(nil)
	for _, path := range glob(root, "cpython-*/bin/python3") {
		has := strings.Split(filepath.Base(filepath.Dir(filepath.Dir(path))), "-")[1]
		final := strings.Trim(has, "0123456789.") == ""
		if filepath.IsAbs(root) && final && strings.HasPrefix(has+".", version+".") && slices.Compare(numbers(has), newest) > 0 {
			best, newest = path, numbers(has)
		}
	}
	return best
}
