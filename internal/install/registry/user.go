package registry

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/text"
)

// maxConfig is the most bytes that a file of settings or certificates may have.
const maxConfig = 8 << 20

// User is whose settings are read.
type User struct {
	// OS is a GOOS. Tools keep their settings in other places on each.
	OS   string
	Home string
	Env  map[string]string
}

func (u User) configHome() string {
	if u.OS == "windows" {
		return u.Env["APPDATA"]
	}
	if dir := u.Env["XDG_CONFIG_HOME"]; filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(u.Home, ".config")
}

// systemFiles lists name in each of the machine's config folders, best first.
func (u User) systemFiles(name string) []string {
	folders := filepath.SplitList(u.Env["XDG_CONFIG_DIRS"])
	if u.OS == "windows" {
		folders = []string{cmp.Or(u.Env["ProgramData"], u.Env["PROGRAMDATA"])}
	} else if len(folders) == 0 {
		folders = []string{"/etc/xdg"}
	}
	for i := range folders {
		folders[i] = filepath.Join(folders[i], name)
	}
	return folders
}

// path expands ~, and refuses what would depend on the current folder.
func (u User) path(setting, value string) (string, error) {
	if rest, ok := strings.CutPrefix(value, "~/"); ok {
		value = filepath.Join(u.Home, rest)
	}
	if value != "" && !filepath.IsAbs(value) {
		return "", bad("%s is the relative path %s, which the current folder could supply", setting, value).Fix("make it absolute")
	}
	return value, nil
}

// read returns nothing for a missing file. One that can't be read is an error,
// since going on without it would ask the public registry for a private name.
func read(path string) (string, error) {
	if !filepath.IsAbs(path) {
		return "", nil
	}
	data, err := bounded.File(path, maxConfig)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, bounded.ErrNotRegular) {
		return "", nil
	}
	content := ""
	if err == nil {
		content, _, err = text.Decode(data)
	}
	return content, unreadable(path, err)
}

func readTOML(path string, into any) error {
	content, err := read(path)
	if err != nil || content == "" {
		return err
	}
	return unreadable(path, toml.Unmarshal([]byte(content), into))
}

func unreadable(path string, err error) error {
	if err == nil {
		return nil
	}
	return bad("can't read %s: %w", path, err).Fix("mend that file: it may say where packages come from")
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && filepath.IsAbs(path)
}

func isTrue(s string) bool {
	return slices.Contains([]string{"1", "true", "t", "yes", "y", "on"}, strings.ToLower(s))
}
