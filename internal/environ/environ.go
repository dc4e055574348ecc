// Package environ decides which environment variables a server gets.
package environ

import (
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
)

var defaults = []string{"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE",
	// The locale is listed in full, as ssh lets any other LC_ name carry a token.
	"LC_ALL", "LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION", "LC_MEASUREMENT", "LC_MESSAGES",
	"LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME",
}

// windowsDefaults are what programs need there in order to start at all.
var windowsDefaults = []string{"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
}

// Env maps names to values.
type Env map[string]string

// Scope returns what the manifest lets through from the host's NAME=VALUE
// pairs, with the values that it gives, and the sorted names that it withholds.
func Scope(m *manifest.Manifest, host []string) (env Env, withheld []string) {
	env = Env{}
	for _, pair := range host {
		name, value, _ := strings.Cut(pair, "=")
		switch {
		case name == "":
		// A value that starts with () is a function to an old bash.
		case inherits(m, name) && !strings.HasPrefix(value, "()"):
			env[canonical(name)] = value
		default:
			withheld = append(withheld, name)
		}
	}
	for name, value := range m.Env {
		env[canonical(name)] = value
	}
	slices.Sort(withheld)
	return env, withheld
}

// Names reports whether the manifest itself passes or sets name.
func Names(m *manifest.Manifest, name string) bool {
	_, set := m.Env[name]
	return set || slices.ContainsFunc(m.PassEnv, func(passed string) bool { return canonical(passed) == canonical(name) })
}

func inherits(m *manifest.Manifest, name string) bool {
	for secretName, s := range m.Secrets {
		if secretName == name || s.From.Kind == manifest.FromEnv && s.From.Ref == name {
			return false
		}
	}
	if Names(m, name) {
		return true
	}
	return m.InheritDefaults && (slices.Contains(defaults, canonical(name)) ||
		runtime.GOOS == "windows" && slices.Contains(windowsDefaults, canonical(name)))
}

func canonical(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// Add sets NAME=VALUE pairs.
func (e Env) Add(pairs ...string) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		e[canonical(name)] = value
	}
}

// Pairs returns sorted NAME=VALUE pairs, and never nil, which os/exec would take to mean "inherit all".
func (e Env) Pairs() []string {
	pairs := make([]string, 0, len(e))
	for _, name := range slices.Sorted(maps.Keys(e)) {
		pairs = append(pairs, name+"="+e[name])
	}
	return pairs
}
