package manifest

import "github.com/bulkhead/bulkhead/internal/text"

// Install says how a launcher line's package is installed.
type Install struct {
	Scripts bool `json:"scripts"`
	// Allow holds network rules for the install alone, and Private the names among them that may lead inward.
	Allow   []string `json:"allow,omitempty"`
	Private []string `json:"private,omitempty"`
	// NoUpdateCheck turns off the daily look for newer releases.
	NoUpdateCheck bool `json:"no_update_check,omitempty"`
	// Unlocked passes over the lock beside the config, for the commands that rewrite it.
	Unlocked bool `json:"-"`
}

func howToGrantInstall(flag, value string) string {
	if flag == "--private" {
		return "add " + text.Shell(value) + " to the server's install.private"
	}
	return "add " + text.Shell(value) + " to the server's install.allow (--install-allow)"
}
