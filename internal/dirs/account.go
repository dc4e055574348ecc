package dirs

import (
	"os/user"
	"path/filepath"
)

// AccountHome is the home folder in the user database, which HOME may differ
// from. It is empty if there is none.
func AccountHome() string {
	u, err := user.Current()
	if err != nil || !filepath.IsAbs(u.HomeDir) {
		return ""
	}
	return filepath.Clean(u.HomeDir)
}
