package manifest

import "github.com/bulkhead/bulkhead/internal/fault"

// Tier says how far a server is trusted, and so what it gets by default.
type Tier string

// The tiers.
const (
	Verified  Tier = "verified"
	Trusted   Tier = "trusted"
	Community Tier = "community"
	Unknown   Tier = "unknown"
)

// NeedsApproval reports whether a person must approve the manifest before it starts.
func (t Tier) NeedsApproval() bool { return t != Verified && t != Trusted }

// Trust is the standing of a server that comes from a registry or sets a tier.
type Trust struct {
	Tier Tier `json:"tier"`
	// Registry is the server's name there, as NAME@VERSION.
	Registry string `json:"registry,omitempty"`
	// Reason says why it has this tier.
	Reason  string `json:"reason"`
	Warning string `json:"warning,omitempty"`
	// Refusal is set if the server may not start.
	Refusal *fault.Error `json:"refusal,omitempty"`
}

// Refused returns why the server may not start. t may be nil.
func (t *Trust) Refused() error {
	if t == nil || t.Refusal == nil {
		return nil
	}
	return t.Refusal
}
