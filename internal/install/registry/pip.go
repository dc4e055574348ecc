package registry

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

func (c *Config) loadPip(u User) (indexes, error) {
	named, err := u.path("PIP_CONFIG_FILE", u.Env["PIP_CONFIG_FILE"])
	if err != nil {
		return indexes{}, err
	}
	// Each file overrides those before it, and [install] overrides [global].
	sections := map[string]string{}
	for _, path := range u.pipFiles(named) {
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
	return indexes{extra: strings.Fields(get("extra-index-url")), fallback: get("index-url")}, c.trust(u, "pip's cert", get("cert"))
}

// pipFiles lists pip's files of settings, weakest first. One that is named stands in for the user's own.
func (u User) pipFiles(named string) []string {
	system := append(u.systemFiles("pip/pip.conf"), "/etc/pip.conf")
	own := []string{filepath.Join(u.Home, ".pip", "pip.conf"), filepath.Join(u.configHome(), "pip", "pip.conf")}
	switch support := filepath.Join("Library", "Application Support", "pip", "pip.conf"); u.OS {
	case "darwin":
		system, own = []string{filepath.Join("/", support)}, append(own, filepath.Join(u.Home, support))
	case "windows":
		system, own = u.systemFiles("pip/pip.ini"), []string{filepath.Join(u.Home, "pip", "pip.ini"), filepath.Join(u.configHome(), "pip", "pip.ini")}
	}
	switch {
	case named == os.DevNull:
		return nil
	case isFile(named):
		return append(system, named)
	}
	return append(system, own...)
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
