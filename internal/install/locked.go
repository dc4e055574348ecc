package install

import (
	"maps"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/lockfile"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// CodeDrift is the code of a config entry that its lock no longer matches.
const CodeDrift = "lock_drift"

// Requested sums up what a manifest asks to have installed. It leaves out the
// registry, the launcher's spelling and the server's arguments. It is a stored format.
func Requested(m *manifest.Manifest) (string, error) {
	if m.Remote != nil && len(m.Command) == 0 {
		return "remote", nil
	}
	command := m.Command
	if len(command) == 0 {
		command = m.Container.Args
	}
	line, err := launcher.Parse(command)
	if err != nil && len(m.Command) > 0 {
		return "", err
	}
	words := []string{"program"}
	if line != nil {
		words[0] = string(line.Ecosystem)
		for _, p := range line.Packages {
			words = append(words, p.Spec(line.Ecosystem))
		}
		if version := pythonVersion(line.Python); version != "" && isVersion(version) {
			words = append(words, "--python="+version)
		}
		for _, name := range slices.Sorted(maps.Keys(line.Settings)) {
			words = append(words, "--"+name+"="+line.Settings[name])
		}
	}
	if m.Image != "" {
		words = append(words, "in", image.WithoutHost(m.Image))
	}
	return strings.Join(words, " "), nil
}

// Locked returns the entry of the lock beside a server's config, or nil if
// there is none. One that was made for something else is an error.
func Locked(m *manifest.Manifest) (*lockfile.Server, error) {
	if m.Install.Unlocked {
		return nil, nil
	}
	entry, err := lockfile.Entry(m.Origin.File, m.Name)
	if entry == nil {
		return nil, err
	}
	asked, err := Requested(m)
	if err == nil && asked != entry.Requested {
		err = drift(m, asked, entry.Requested)
	}
	return entry, err
}

func drift(m *manifest.Manifest, asked, locked string) error {
	return fault.New(fault.ExitFailed, CodeDrift, "the config asks for %q, and %s was made for %q", asked, lockfile.Beside(m.Origin.File), text.Cut(locked, 200)).
		Fix("undo that edit, or if it is meant, a person can run: %s", HowToLock(m))
}

// Unlocked returns m for a start that passes over the lock.
func Unlocked(m *manifest.Manifest) *manifest.Manifest {
	free := *m
	free.Install.Unlocked = true
	return &free
}

// HowToLock words the command that writes a server's lock.
func HowToLock(m *manifest.Manifest) string { return tier.Command(m, "lock") }

// HowToUpdate words the command that moves a server's packages. It leaves out
// a command line, which may hold a token.
func HowToUpdate(m *manifest.Manifest) string {
	if m.Origin.File == "" {
		return "bulkhead update, followed by this server's grants and command"
	}
	return tier.Command(m, "update", m.Name)
}
