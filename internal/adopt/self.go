package adopt

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/clients/clientfile"
	"github.com/bulkhead/bulkhead/internal/fault"
)

// ownPath is the path by which clients will start Bulkhead.
func ownPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	var names []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		names = append(names, filepath.Join(dir, filepath.Base(self)), filepath.Join(dir, "bulkhead"))
	}
	if started, err := exec.LookPath(os.Args[0]); err == nil {
		started, _ = filepath.Abs(started)
		names = append(names, started)
	}
	return lasting(self, names)
}

// lasting prefers a name that leads to self, such as a package manager's
// symlink, since self may be in a folder that an upgrade removes.
func lasting(self string, names []string) (string, error) {
	if slices.ContainsFunc(strings.Split(filepath.ToSlash(self), "/"), func(dir string) bool { return strings.HasPrefix(dir, "go-build") }) {
		return "", fault.New(fault.ExitUsage, "temporary_binary", "this Bulkhead is a temporary build of go run, which clients would not find again").
			Fix("install it with make install, and run bulkhead import")
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !filepath.IsAbs(name) || !sameFile(name, self) })
	if i := slices.IndexFunc(names, func(name string) bool { return name != self }); i >= 0 && !isLinkedFolder(names[i], self) {
		return names[i], nil
	}
	return self, nil
}

// isLinkedFolder tells /bin/bulkhead, which only repeats /usr/bin/bulkhead.
func isLinkedFolder(name, self string) bool { return "/usr"+name == self }

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

// ownFolders are the variables that led this Bulkhead to its folders. Clients clear them.
func ownFolders(home string) (vars []clientfile.Var) {
	if root := os.Getenv("BULKHEAD_HOME"); root != "" {
		root, _ = filepath.Abs(root)
		return []clientfile.Var{{Name: "BULKHEAD_HOME", Value: root}}
	}
	for _, v := range [][2]string{{"XDG_CONFIG_HOME", ".config"}, {"XDG_STATE_HOME", ".local/state"}, {"XDG_CACHE_HOME", ".cache"}} {
		if dir := os.Getenv(v[0]); filepath.IsAbs(dir) && filepath.Clean(dir) != filepath.Join(home, v[1]) {
			vars = append(vars, clientfile.Var{Name: v[0], Value: dir})
		}
	}
	return vars
}
