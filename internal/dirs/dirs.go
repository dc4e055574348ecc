// Package dirs says where Bulkhead keeps its config, state and cache.
package dirs

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Dirs holds absolute paths. The folders need not exist yet.
type Dirs struct {
	UserHome string // empty if the user has none
	Config   string
	State    string
	Cache    string
	// Tenant is set if State is a tenant's.
	Tenant string
}

// Find follows BULKHEAD_HOME, else XDG.
func Find() (Dirs, error) {
	home := userHome()
	if root := os.Getenv("BULKHEAD_HOME"); root != "" {
		root, err := filepath.Abs(root)
		if err != nil {
			return Dirs{}, fault.Usage("BULKHEAD_HOME: %w", err).Fix("set it to an absolute path")
		}
		return Under(root, home), nil
	}
	d := Standard(home)
	if !filepath.IsAbs(d.Config) || !filepath.IsAbs(d.State) || !filepath.IsAbs(d.Cache) {
		return Dirs{}, fault.Usage("there is no home folder to keep Bulkhead's files in").Fix("set HOME or BULKHEAD_HOME")
	}
	return d, nil
}

// Under puts all three folders in root.
func Under(root, userHome string) Dirs {
	return Dirs{UserHome: userHome, Config: root, State: filepath.Join(root, "state"), Cache: filepath.Join(root, "cache")}
}

// Standard returns the folders that apply when BULKHEAD_HOME is not set.
func Standard(home string) Dirs {
	config, state, cache := filepath.Join(home, ".config"), filepath.Join(home, ".local", "state"), filepath.Join(home, ".cache")
	if runtime.GOOS == "windows" {
		local := base("LOCALAPPDATA", filepath.Join(home, "AppData", "Local"))
		config, state, cache = base("APPDATA", filepath.Join(home, "AppData", "Roaming")), local, filepath.Join(local, "cache")
	}
	return Dirs{
		UserHome: home,
		Config:   filepath.Join(base("XDG_CONFIG_HOME", config), "bulkhead"),
		State:    filepath.Join(base("XDG_STATE_HOME", state), "bulkhead"),
		Cache:    filepath.Join(base("XDG_CACHE_HOME", cache), "bulkhead"),
	}
}

// base ignores a relative value, as the XDG specification asks.
func base(variable, fallback string) string {
	if v := os.Getenv(variable); filepath.IsAbs(v) {
		return v
	}
	return fallback
}

func userHome() string {
	if home, err := os.UserHomeDir(); err == nil && filepath.IsAbs(home) {
		return filepath.Clean(home)
	}
	return AccountHome()
}

// ConfigFile is the config that applies when none is named.
func (d Dirs) ConfigFile() string { return filepath.Join(d.Config, "bulkhead.yaml") }

// Audit is the folder of the audit log.
func (d Dirs) Audit() string { return filepath.Join(d.Operator().State, "audit") }

// Homes is the folder of the servers' private homes.
func (d Dirs) Homes() string { return filepath.Join(d.State, "homes") }

// Packages is the folder of the installed packages.
func (d Dirs) Packages() string { return filepath.Join(d.Cache, "packages") }
