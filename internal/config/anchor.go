package config

import (
	"path/filepath"
	"strings"
)

// namesPath reports whether a flag's value is a path of this machine.
func (c change) namesPath() bool {
	switch key := strings.Join(c.path, "."); key {
	case "filesystem.read", "filesystem.write", "filesystem.git", "network.ca", "kubernetes.kubeconfig":
		return true
	case "sockets":
		return !namesAgent(c.value) && !strings.HasPrefix(c.value, "@")
	default:
		return c.flag == "secret-file" && strings.HasSuffix(key, ".from.file")
	}
}

// anchored returns a flag's value as it is to be saved. A relative path is written in
// full, so that it means the same wherever Bulkhead starts, and its variables stay.
func (c change) anchored(caller Caller) (string, error) {
	if !c.namesPath() {
		return c.value, nil
	}
	path := c.value
	if c.path[0] == "sockets" {
		path = strings.TrimPrefix(path, "unix://")
	}
	if strings.HasPrefix(path, "~") || strings.HasPrefix(path, projectVariable) {
		return path, nil
	}
	if _, err := caller.path(path, caller.Dir); err != nil {
		return "", err
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(caller.Dir, path)
	}
	return filepath.Clean(path), nil
}

// anchored does the same to a whole flag, whose value ends in its path.
func (c *Config) anchored(g Grant) (Grant, error) {
	cs, _ := changes([]Grant{g})
	for _, change := range cs {
		if before, ok := strings.CutSuffix(g.Value, change.value); ok && change.namesPath() {
			path, err := change.anchored(c.caller)
			return Grant{g.Flag, before + path}, err
		}
	}
	return g, nil
}
