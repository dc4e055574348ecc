package manifest

import "time"

// Secret says where a credential comes from and where it may go. A person's secret never holds the value.
type Secret struct {
	From  Source   `json:"from"`
	Hosts []string `json:"hosts,omitempty"`
	// Header or Query names where the value goes, beside the usual credential headers.
	Header string `json:"header,omitempty"`
	Query  string `json:"query,omitempty"`
	// Format is the stamped header's value, with {} for the secret.
	Format string `json:"format,omitempty"`
	// Expose hands the real value to the server.
	Expose bool `json:"expose,omitempty"`
}

// SourceKind is a place that secrets are read from.
type SourceKind string

// The kinds of source.
const (
	FromEnv     SourceKind = "env"
	FromFile    SourceKind = "file"
	FromKeyring SourceKind = "keyring"
	FromCommand SourceKind = "command"
	// Given is for a credential that Bulkhead has read itself. No config can name it.
	Given SourceKind = "given"
)

// Source locates a secret's value.
type Source struct {
	Kind SourceKind `json:"kind"`
	// Ref is the variable's name, the file's absolute path or the stored secret's name.
	Ref     string        `json:"ref,omitempty"`
	Command []string      `json:"command,omitempty"`
	TTL     time.Duration `json:"ttl,omitempty"`
	Value   string        `json:"-"` // for Given alone
}
