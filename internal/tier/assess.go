package tier

import (
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Lists are the user's own lists of one registry's namespaces.
type Lists struct {
	// Registry is the URL of the registry whose namespaces they are.
	Registry          string
	Verified, Trusted []string
}

// Of returns the tier of a server that is the registry's own, and the reason for it.
func (l Lists) Of(registry, name, status string) (manifest.Tier, string) {
	namespace, _, _ := strings.Cut(name, "/")
	listed := func(list []string) bool {
		return registry == l.Registry && slices.ContainsFunc(list, func(s string) bool { return strings.EqualFold(s, namespace) })
	}
	switch {
	case status != Active && status != Deprecated:
		return manifest.Unknown, "it is not active in the registry"
	case listed(l.Verified):
		return manifest.Verified, namespace + " is under trust.verified"
	case listed(l.Trusted):
		return manifest.Trusted, namespace + " is under trust.trusted"
	case status == Deprecated:
		return manifest.Unknown, "it is deprecated in the registry"
	case registry != l.Registry:
		return manifest.Community, "it is active in a registry other than the config's, to which no list applies"
	}
	return manifest.Community, "it is active in the registry, and its namespace is on no list"
}

// Assess gives the standing of a manifest that claims to be ref in a registry.
// A tier that a person has set beats the registry's, and not its takedown.
func (s Store) Assess(m *manifest.Manifest, lists Lists, set manifest.Tier, registry, ref string) *manifest.Trust {
	t := &manifest.Trust{Tier: manifest.Unknown, Registry: ref}
	if ref != "" {
		s.consult(t, m, lists, registry, set == "")
	}
	if set != "" {
		t.Tier, t.Reason = set, "its entry says so"
	}
	return t
}

func (s Store) consult(t *manifest.Trust, m *manifest.Manifest, lists Lists, registry string, decides bool) {
	ref := t.Registry
	r, err := s.Receipt(registry, ref)
	switch {
	case err != nil:
		t.Reason = "what the registry said of it can't be read"
		t.Refusal = fault.NoSandbox("receipt_damaged", "the registry's record of %s can't be used: %w", m.Name, err).
			Fix("ask the registry again: %s", Command(m, "add", "--refresh", m.Name))
	case r != nil && r.Status == Deleted:
		t.Reason = "it was deleted from the registry"
		t.Refusal = fault.NoSandbox("registry_deleted", "%s was deleted from the registry, which is how malware and spam are taken down", ref).
			Fix("remove the entry %s from %s", m.Name, m.Origin.File)
	case !decides && (r == nil || !r.Describes(m)):
	case r == nil:
		t.Reason = "the registry has not been asked about it on this machine"
		t.Warning = t.Reason + ", so its tier is unknown; to ask: " + Command(m, "add", "--refresh", m.Name)
	case !r.Describes(m):
		t.Reason = "it doesn't run the package or URL that the registry gave for that name"
		t.Warning = t.Reason + ", so the name gives it no tier"
	default:
		if t.Tier, t.Reason = lists.Of(registry, ref, r.Status); r.Status == Deprecated {
			t.Warning = ref + " is deprecated in the registry"
		}
	}
}
