package registry

import (
	"cmp"
	"net/url"
	"strings"
)

// Pythons says where uv may download an interpreter.
type Pythons struct {
	Off bool
	// Mirror replaces uv's own host, and List its own list: a URL, or a file's path.
	Mirror, List string
}

// pythonSettings are the keys of uv.toml that make Pythons.
type pythonSettings struct {
	Downloads  string `toml:"python-downloads"`
	Preference string `toml:"python-preference"`
	Mirror     string `toml:"python-install-mirror"`
	List       string `toml:"python-downloads-json-url"`
}

func (c *Config) loadPythons(u User) error {
	s := pythonSettings{u.Env["UV_PYTHON_DOWNLOADS"], u.Env["UV_PYTHON_PREFERENCE"], u.Env["UV_PYTHON_INSTALL_MIRROR"], u.Env["UV_PYTHON_DOWNLOADS_JSON_URL"]}
	files, err := u.uvFiles()
	for _, path := range files {
		var next pythonSettings
		err = cmp.Or(err, readTOML(path, &next))
		s = pythonSettings{cmp.Or(s.Downloads, next.Downloads), cmp.Or(s.Preference, next.Preference), cmp.Or(s.Mirror, next.Mirror), cmp.Or(s.List, next.List)}
	}
	p := Pythons{Mirror: s.Mirror, List: strings.TrimPrefix(s.List, "file://")}
	if astral := u.Env["UV_ASTRAL_MIRROR_URL"]; p.Mirror == "" && astral != "" {
		p.Mirror = strings.TrimRight(astral, "/") + "/github/python-build-standalone/releases/download"
	}
	p.Off = s.Downloads != "" && !strings.HasPrefix(s.Downloads, "auto") && !isTrue(s.Downloads) ||
		s.Preference == "only-system" || isTrue(u.Env["UV_NO_MANAGED_PYTHON"]) || isTrue(u.Env["UV_OFFLINE"])
	// What can't be honoured is not replaced by the public host.
	p.Off = p.Off || p.Mirror != "" && !isPlainURL(p.Mirror)
	if !isPlainURL(p.List) {
		var unusable error
		p.List, unusable = u.path("python-downloads-json-url", p.List)
		p.Off = p.Off || unusable != nil
	}
	c.Pythons = p
	return err
}

func isPlainURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.User == nil && (u.Scheme == "http" || u.Scheme == "https")
}
