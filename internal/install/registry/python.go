package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/install/launcher"
)

// indexes are as the settings spell them: a URL, or name=URL. uv asks them in this order.
type indexes struct {
	first, extra []string
	fallback     string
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
	if err == nil && found.fallback == "" && len(found.extra) == 0 {
		found, err = c.loadUV(u, line)
	}
	if err != nil {
		return nil, err
	}
	for _, entry := range slices.Concat(found.first, found.extra) {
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

func cutName(entry string) (name, address string) {
	if name, address, named := strings.Cut(entry, "="); named && !strings.ContainsAny(name, ":/") {
		return name, address
	}
	return "", entry
}

func (c *Config) addIndex(u User, entry string) (string, error) {
	name, address := cutName(entry)
	address, err := c.add(address)
	if variable := "UV_INDEX_" + strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(name)); name != "" {
		c.addCredential(basic(prefixOf(address), u.Env[variable+"_USERNAME"], u.Env[variable+"_PASSWORD"]))
	}
	return address, err
}

func noIndex(where string) error {
	return bad("%s sets no-index, and a confined install needs an index", where).Fix("install the package yourself, and name its program")
}
