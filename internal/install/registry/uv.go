package registry

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

// uvSteering are the settings that choose versions, each a flag, a variable and a key.
const uvSteering = "exclude-newer index-strategy prerelease resolution"

func (c *Config) loadUV(u User, line *launcher.Line) (indexes, error) {
	found := indexes{fallback: cmp.Or(u.Env["UV_DEFAULT_INDEX"], u.Env["UV_INDEX_URL"])}
	for _, index := range line.Indexes {
		if index.Extra {
			found.extra = append(found.extra, index.Entry)
		} else {
			found.first = append(found.first, index.Entry)
		}
	}
	// A flag takes the place of its variable, while the files add to both.
	if found.first == nil {
		found.first = strings.Fields(u.Env["UV_INDEX"])
	}
	if found.extra == nil {
		found.extra = strings.Fields(u.Env["UV_EXTRA_INDEX_URL"])
	}
	for name := range strings.FieldsSeq(uvSteering) {
		c.set(name, u.Env["UV_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))])
	}
	files, err := u.uvFiles()
	for _, path := range files {
		err = cmp.Or(err, c.loadUVFile(path, &found))
	}
	return found, err
}

func (c *Config) loadUVFile(path string, found *indexes) error {
	var file struct {
		IndexURL string   `toml:"index-url"`
		Extra    []string `toml:"extra-index-url"`
		NoIndex  bool     `toml:"no-index"`
		Index    []struct {
			Name, URL, Format string
			Default, Explicit bool
		}
	}
	var all map[string]any
	if err := cmp.Or(readTOML(path, &file), readTOML(path, &all)); err != nil {
		return err
	}
	if file.NoIndex {
		return noIndex(path)
	}
	for _, index := range file.Index {
		switch entry := index.Name + "=" + index.URL; {
		case index.Explicit && !index.Default, found.has(index.Name):
		case index.Format == "flat":
			// Asked as any other, it would seem to lack every package, and the public index would be next.
			return bad("%s has a flat index, and a confined install needs ones with a page for each package", path).
				Fix("mark it explicit, or install the package yourself and name its program")
		case index.Default:
			found.fallback = cmp.Or(found.fallback, entry)
		default:
			found.first = append(found.first, entry)
		}
	}
	found.extra, found.fallback = append(found.extra, file.Extra...), cmp.Or(found.fallback, file.IndexURL)
	for name := range strings.FieldsSeq(uvSteering) {
		if when, ok := all[name].(time.Time); ok {
			c.set(name, when.Format(time.RFC3339))
		} else if all[name] != nil {
			c.set(name, fmt.Sprint(all[name]))
		}
	}
	return nil
}

// has reports whether a stronger setting has given an index that name.
func (x *indexes) has(name string) bool {
	return name != "" && slices.ContainsFunc(append([]string{x.fallback}, x.first...), func(entry string) bool {
		taken, _ := cutName(entry)
		return taken == name
	})
}

// uvFiles lists uv's files of settings, strongest first. Of the machine's it reads only one.
func (u User) uvFiles() ([]string, error) {
	if named, err := u.path("UV_CONFIG_FILE", u.Env["UV_CONFIG_FILE"]); err != nil || named != "" {
		return []string{named}, err
	}
	if isTrue(u.Env["UV_NO_CONFIG"]) {
		return nil, nil
	}
	files, system := []string{filepath.Join(u.configHome(), "uv", "uv.toml")}, append(u.systemFiles("uv/uv.toml"), "/etc/uv/uv.toml")
	if i := slices.IndexFunc(system, isFile); i >= 0 && !isTrue(u.Env["UV_NO_SYSTEM_CONFIG"]) {
		files = append(files, system[i])
	}
	return files, nil
}
