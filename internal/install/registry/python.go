package registry

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

// indexes are as the settings spell them: a URL, or name=URL.
type indexes struct {
	first    []string
	fallback string
}

// ForPython reads the settings that the line's launcher would have used.
func ForPython(u User, line *launcher.Line) (*Config, error) {
	c := &Config{Sources: Sources{Settings: map[string]string{}}}
	for name, value := range line.Settings {
		c.set(name, value)
	}
	var found indexes
	var err error
	if line.Tool == "pipx run" {
		found, err = c.loadPip(u)
	}
	if err == nil && found.fallback == "" && len(found.first) == 0 {
		found, err = c.loadUV(u)
	}
	if err != nil {
		return nil, err
	}
	for _, entry := range slices.Concat(line.Indexes, found.first) {
		address, err := c.addIndex(u, entry)
		if err != nil {
			return nil, err
		}
		if address != "" && !slices.Contains(c.Indexes, address) {
			c.Indexes = append(c.Indexes, address)
		}
	}
	if c.Default, err = c.addIndex(u, cmp.Or(line.Registry, found.fallback)); err != nil {
		return nil, err
	}
	c.trustVariables(u, "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE")
	return c, cmp.Or(c.loadPythons(u), c.loadNetrc(u))
}

func (c *Config) addIndex(u User, entry string) (string, error) {
	name, address, named := strings.Cut(entry, "=")
	if !named || strings.ContainsAny(name, ":/") {
		return c.add(entry)
	}
	address, err := c.add(address)
	variable := "UV_INDEX_" + strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(name))
	c.addCredential(Credential{Prefix: prefixOf(address), User: u.Env[variable+"_USERNAME"], Secret: u.Env[variable+"_PASSWORD"]})
	return address, err
}

func (c *Config) loadUV(u User) (indexes, error) {
	found := indexes{
		first:    strings.Fields(u.Env["UV_INDEX"] + " " + u.Env["UV_EXTRA_INDEX_URL"]),
		fallback: cmp.Or(u.Env["UV_DEFAULT_INDEX"], u.Env["UV_INDEX_URL"]),
	}
	steering := []string{"exclude-newer", "index-strategy", "prerelease", "resolution"}
	for _, name := range steering {
		c.set(name, u.Env["UV_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))])
	}
	files, err := u.uvFiles()
	if err != nil {
		return found, err
	}
	for _, path := range files {
		var file struct {
			IndexURL string   `toml:"index-url"`
			Extra    []string `toml:"extra-index-url"`
			NoIndex  bool     `toml:"no-index"`
			Index    []struct {
				Name, URL         string
				Default, Explicit bool
			}
		}
		var all map[string]any
		if err := cmp.Or(readTOML(path, &file), readTOML(path, &all)); err != nil {
			return found, err
		}
		if file.NoIndex {
			return found, noIndex(path)
		}
		for _, index := range file.Index {
			if entry := index.Name + "=" + index.URL; index.Default {
				found.fallback = cmp.Or(found.fallback, entry)
			} else if !index.Explicit {
				found.first = append(found.first, entry)
			}
		}
		found.first, found.fallback = append(found.first, file.Extra...), cmp.Or(found.fallback, file.IndexURL)
		for _, name := range steering {
			if when, ok := all[name].(time.Time); ok {
				c.set(name, when.Format(time.RFC3339))
			} else if all[name] != nil {
				c.set(name, fmt.Sprint(all[name]))
			}
		}
	}
	return found, nil
}

// uvFiles lists uv's files of settings, strongest first.
func (u User) uvFiles() ([]string, error) {
	if named, err := u.path("UV_CONFIG_FILE", u.Env["UV_CONFIG_FILE"]); err != nil || named != "" {
		return []string{named}, err
	}
	if isTrue(u.Env["UV_NO_CONFIG"]) {
		return nil, nil
	}
	return slices.Concat([]string{filepath.Join(u.configHome(), "uv", "uv.toml")}, u.systemFiles("uv/uv.toml"), []string{"/etc/uv/uv.toml"}), nil
}

func (c *Config) loadPip(u User) (indexes, error) {
	named, err := u.path("PIP_CONFIG_FILE", u.Env["PIP_CONFIG_FILE"])
	if err != nil {
		return indexes{}, err
	}
	// Each file overrides those before it, and [install] overrides [global].
	sections := map[string]string{}
	for _, path := range append(u.systemFiles("pip/pip.conf"), "/etc/pip.conf", filepath.Join(u.Home, ".pip", "pip.conf"),
		filepath.Join(u.Home, "Library", "Application Support", "pip", "pip.conf"), filepath.Join(u.configHome(), "pip", "pip.conf"), named) {
		if named == "/dev/null" {
			break
		}
		content, err := read(path)
		if err != nil {
			return indexes{}, err
		}
		parseINI(content, sections)
	}
	get := func(key string) string {
		return strings.TrimSpace(cmp.Or(u.Env["PIP_"+strings.ToUpper(strings.ReplaceAll(key, "-", "_"))], sections["install."+key], sections["global."+key]))
	}
	if isTrue(get("no-index")) {
		return indexes{}, noIndex("pip's configuration")
	}
	c.Proxy.URL = get("proxy")
	return indexes{first: strings.Fields(get("extra-index-url")), fallback: get("index-url")}, c.trust(u, "pip's cert", get("cert"))
}

// parseINI stores values under section.key. An indented line goes on with the last value.
func parseINI(content string, into map[string]string) {
	section, key, indent := "", "", 0
	for raw := range strings.Lines(content) {
		line, depth := strings.TrimSpace(raw), len(raw)-len(strings.TrimLeft(raw, " \t"))
		switch at := strings.IndexAny(line, "=:"); {
		case line == "", line[0] == '#', line[0] == ';':
		case key != "" && depth > indent:
			into[key] += " " + line
		case line[0] == '[':
			section, key = strings.Trim(line, "[]"), ""
		case at > 0:
			key, indent = section+"."+strings.ReplaceAll(strings.ToLower(strings.TrimSpace(line[:at])), "_", "-"), depth
			into[key] = line[at+1:]
		}
	}
}

// loadNetrc adds the entries that name a configured index's host.
func (c *Config) loadNetrc(u User) error {
	content, err := read(cmp.Or(u.Env["NETRC"], filepath.Join(u.Home, ".netrc")))
	machines := map[string]map[string]string{}
	entry := map[string]string{}
	for words := strings.Fields(content); len(words) > 1; words = words[1:] {
		switch words[0] {
		case "default":
			entry = map[string]string{}
		case "machine":
			entry = map[string]string{}
			machines[words[1]], words = entry, words[1:]
		case "login", "password":
			entry[words[0]], words = strings.Trim(words[1], `"`), words[1:]
		}
	}
	for _, address := range c.URLs() {
		if parsed, err := url.Parse(address); err == nil && address != "" {
			entry := machines[parsed.Hostname()]
			c.addCredential(Credential{Prefix: prefixOf(address), User: entry["login"], Secret: entry["password"]})
		}
	}
	return err
}

func isTrue(s string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(s))
}

func noIndex(where string) error {
	return bad("%s sets no-index, and a confined install needs an index", where).Fix("install the package yourself, and name its program")
}
