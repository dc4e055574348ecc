package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Difference says how much of a manifest an edit changed.
type Difference int

// The differences, from least to most.
const (
	Same Difference = iota
	// ToolsOnly is a change of what the guard alone reads, which no sandbox need hear of.
	ToolsOnly
	// NetworkOnly is a change of mode, allow, deny, private, idle or the tools' rules, and nothing
	// else, for a server whose traffic passes the gateway, or the filter, as before.
	NetworkOnly
	Different
)

// Compare tells how next differs from m, variables' and headers' values included.
func (m *Manifest) Compare(next *Manifest) Difference {
	if m.Digest() == next.Digest() {
		return Same
	}
	rest := *next
	rest.Tools = m.Tools
	rest.Tools.Unpinned = next.Tools.Unpinned // a process is pinned from its handshake on, or not at all
	if m.Digest() == rest.Digest() && reflect.DeepEqual(m.Tools.Grants(), next.Tools.Grants()) {
		return ToolsOnly
	}
	rest.Network, rest.Origin.StatesMode, rest.Origin.Sources = m.Network, m.Origin.StatesMode, m.Origin.Sources
	gated := m.Isolation != Process && (m.Network.Mode == Direct) == (next.Network.Mode == Direct)
	if gated && m.Network.CA == next.Network.CA && m.Digest() == rest.Digest() {
		return NetworkOnly
	}
	return Different
}

// ReachKeptBy reports whether next has the network rules of m, and each of its secrets, unchanged.
func (m *Manifest) ReachKeptBy(next *Manifest) bool {
	for name, s := range m.Secrets {
		if !reflect.DeepEqual(s, next.Secrets[name]) {
			return false
		}
	}
	return reflect.DeepEqual(m.Network, next.Network) && reflect.DeepEqual(m.Tools.Grants(), next.Tools.Grants())
}

// Offline returns m with no network and no brokered secret.
func (m *Manifest) Offline() *Manifest {
	offline := *m
	offline.Network, offline.Secrets = Network{Mode: None, CA: m.Network.CA}, maps.Clone(m.Secrets)
	maps.DeleteFunc(offline.Secrets, func(_ string, s Secret) bool { return !s.Expose })
	offline.Tools.Rules = slices.Clone(m.Tools.Rules)
	for i := range offline.Tools.Rules {
		offline.Tools.Rules[i].Network = nil
	}
	return &offline
}

// Digest is a SHA-256, in hex, of the whole manifest. It covers the values
// that JSON leaves out, so it belongs in private files only. It leaves out
// Origin.SecretFiles, which other servers' entries change.
func (m *Manifest) Digest() string {
	h := sha256.New()
	if err := json.NewEncoder(h).Encode(m); err != nil {
		panic(err) // only a CPU limit that is not a number fails
	}
	fmt.Fprintf(h, "%q%q%q%t", m.Command, m.Env, m.Headers(), m.Origin.StatesMode)
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		fmt.Fprintf(h, "%q", m.Secrets[name].From.Value)
	}
	if c := m.Catalog; c != nil && c.Written != nil {
		fmt.Fprintf(h, "%q%q%v", c.Args, c.Env, c.Refusal)
	}
	return hex.EncodeToString(h.Sum(nil))
}
