package program

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/dirs"
)

// system reports whether path is in a folder that every sandbox sees.
func system(path string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	return slices.Contains([]string{"usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32"}, top)
}

var (
	commonFolders = []string{"/etc", "/home", "/media", "/mnt", "/opt", "/run", "/srv", "/tmp", "/var", "/Users", "/Volumes"}
	commonInHome  = []string{".cache", ".config", ".local", ".local/share", ".local/state", "Desktop", "Documents", "Downloads"}
)

// shared reports whether dir holds unrelated things, so that it is never one
// program's folder, whatever lies in it.
func (r *resolver) shared(dir string) bool {
	if dir == filepath.Dir(dir) || slices.Contains(commonFolders, dir) || dir == filepath.Clean(os.TempDir()) {
		return true
	}
	for _, home := range r.allHomes() {
		rest, below := strings.CutPrefix(dir, home+string(filepath.Separator))
		if dirs.Within(home, dir) || below && slices.Contains(commonInHome, filepath.ToSlash(rest)) {
			return true
		}
	}
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&fs.ModeSticky != 0
}

// allHomes lists each spelling of the user's home.
func (r *resolver) allHomes() []string {
	if r.homes == nil {
		for _, home := range []string{r.home, dirs.AccountHome()} {
			if target, err := filepath.EvalSymlinks(home); err == nil && home != "" {
				r.homes = append(r.homes, filepath.Clean(home), target)
			}
		}
	}
	return r.homes
}

func isFile(elem ...string) bool {
	info, err := os.Stat(filepath.Join(elem...))
	return err == nil && info.Mode().IsRegular()
}

func isDir(elem ...string) bool {
	info, err := os.Stat(filepath.Join(elem...))
	return err == nil && info.IsDir()
}

func executable(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

// glob matches a pattern below dir, whose own name is taken literally.
func glob(dir, pattern string) []string {
	matches, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, m := range matches {
		matches[i] = filepath.Join(dir, m)
	}
	return matches
}

// head returns the start of a regular file, or nothing.
func head(path string, limit int64) string {
	return strings.TrimPrefix(bounded.Start(path, limit), "\ufeff")
}

// settings returns the text of a small file of settings, or nothing.
func settings(elem ...string) string { return head(filepath.Join(elem...), 256<<10) }

// setting returns the value of the first "key = value" line with that key.
func setting(text, key string) string {
	for line := range strings.Lines(text) {
		if k, v, ok := strings.Cut(line, "="); ok && strings.Trim(k, " \t\"") == key {
			return strings.TrimSpace(v)
		}
	}
	return ""
}
