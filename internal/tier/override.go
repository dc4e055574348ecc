package tier

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Grant is one use of a grant flag.
type Grant struct {
	Flag  string `json:"flag"`
	Value string `json:"value"`
}

// OverrideFile is where the override is, or would be.
func (s Server) OverrideFile() string { return filepath.Join(s.dir, "override.json") }

// Override returns the saved grants, oldest first.
func (s Server) Override() ([]Grant, error) {
	var grants []Grant
	_, err := load(s.OverrideFile(), &grants)
	return grants, err
}

// SetOverride replaces the saved grants.
func (s Server) SetOverride(grants []Grant) error {
	if err := save(s.OverrideFile(), grants); err != nil {
		return err
	}
	return s.overridden()
}

// HasOverride reports whether there is one, sound or not.
func (s Server) HasOverride() bool {
	_, err := os.Lstat(s.OverrideFile())
	return !errors.Is(err, fs.ErrNotExist)
}

// ResetOverride removes the saved grants, sound or not.
func (s Server) ResetOverride() error {
	if err := os.RemoveAll(s.OverrideFile()); err != nil {
		return err
	}
	return s.overridden()
}

// overridden withdraws the request to approve the manifest as it was before.
func (s Server) overridden() error {
	return errors.Join(os.RemoveAll(s.requestFile()), s.store.changed())
}
