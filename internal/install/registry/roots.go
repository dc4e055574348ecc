package registry

import (
	"crypto/x509"
	"encoding/pem"
	"path/filepath"
)

// trust adds the file that a setting names.
func (c *Config) trust(u User, setting, value string) error {
	path, err := u.path(setting, value)
	if path != "" {
		c.caFiles = append(c.caFiles, path)
	}
	return err
}

// trustVariables adds the files that variables name, where they are absolute.
func (c *Config) trustVariables(u User, names ...string) {
	for _, name := range names {
		if filepath.IsAbs(u.Env[name]) {
			c.caFiles = append(c.caFiles, u.Env[name])
		}
	}
}

// Roots returns the certificates that the user's settings add, as PEM. A
// private key in the same file is left out.
func (c *Config) Roots() ([]byte, error) {
	all := c.caText
	for _, path := range c.caFiles {
		content, err := read(path)
		if err != nil {
			return nil, err
		}
		all += "\n" + content
	}
	var roots []byte
	seen := map[string]bool{}
	for block, rest := pem.Decode([]byte(all)); block != nil; block, rest = pem.Decode(rest) {
		// A system's bundle may hold an old root that Go refuses, which must not stop an install.
		if _, err := x509.ParseCertificate(block.Bytes); err == nil && block.Type == "CERTIFICATE" && !seen[string(block.Bytes)] {
			seen[string(block.Bytes)] = true
			roots = append(roots, pem.EncodeToMemory(block)...)
		}
	}
	return roots, nil
}
