package tier

import (
	"slices"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Stated says what the person wrote, which no default replaces.
type Stated struct {
	Subprocess bool
	// Network is set by a mode, an allow rule or a brokered secret's hosts.
	Network bool
	// Hosts is set by allow rules in the entry itself, a tool's included. Those that are granted later add to the catalog's.
	Hosts bool
}

// Known is what Bulkhead's catalog says of a package.
type Known struct {
	Listed bool
	Hosts  []string
}

// ApplyDefaults gives m the defaults of its tier. Isolation, if set, is where the lower tiers run.
func ApplyDefaults(m *manifest.Manifest, stated Stated, known Known, isolation manifest.Isolation) {
	tier := m.Trust.Tier
	from := func(source, key, value string) {
		m.Origin.Sources = append(m.Origin.Sources, manifest.Provenance{Key: key, Value: value, From: source})
	}
	own := "the tier " + string(tier)
	if m.Remote != nil {
		applyToRemote(m, stated)
		return
	}
	if !stated.Subprocess {
		m.Subprocess = !tier.NeedsApproval()
		from(own, "subprocess", "")
	}
	if tier.NeedsApproval() && isolation != "" && m.Isolation == manifest.Auto {
		m.Isolation = isolation
		from("trust.isolation", "isolation", "")
	}
	switch {
	case !tier.NeedsApproval() && known.Listed && !m.Origin.StatesMode && !stated.Hosts:
		m.Network.Mode = manifest.Allowlist
		for _, host := range known.Hosts {
			if !slices.Contains(m.Network.Allow, host) {
				m.Network.Allow = append(slices.Clip(m.Network.Allow), host)
				from("the catalog", "network.allow", host)
			}
		}
	case stated.Network:
		return
	case tier == manifest.Unknown:
		m.Network.Mode = manifest.None
	case tier == manifest.Community:
		m.Network.Mode = manifest.Allowlist
	default:
		m.Network.Mode = manifest.All
	}
	from(own, "network.mode", "")
}

// applyToRemote holds the lower tiers to the server's own URL, a login included.
func applyToRemote(m *manifest.Manifest, stated Stated) {
	if m.Trust.Tier == manifest.Unknown && !stated.Network && m.Trust.Refusal == nil {
		m.Trust.Refusal = fault.NoSandbox("no_network", "%s has the tier unknown, which has no network, and it is a remote server", m.Name).
			Fix("to let it be reached: %s", m.HowToGrant("--network", string(manifest.Allowlist)))
	}
	m.Origin.StatesMode = m.Origin.StatesMode || m.Trust.Tier.NeedsApproval()
}

// Command words a command that must read the same config as m.
func Command(m *manifest.Manifest, words ...string) string {
	words = append([]string{"bulkhead"}, words...)
	if !m.Origin.DefaultFile {
		words = append(words, "--config", m.Origin.File)
	}
	return text.Shell(words...)
}
