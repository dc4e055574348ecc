package manifest

import (
	"strings"
	"time"
)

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
	// AsFile hands it over as a file in memory, whose path is in the variable. Expose is then set too.
	AsFile bool `json:"as_file,omitempty"`
}

// SourceKind is a place that secrets are read from.
type SourceKind string

// The kinds of source.
const (
	FromEnv     SourceKind = "env"
	FromFile    SourceKind = "file"
	FromKeyring SourceKind = "keyring"
	FromCommand SourceKind = "command"
	// FromAWS is one profile of the user's AWS files, and FromKube one context of their kubeconfig.
	FromAWS  SourceKind = "aws"
	FromKube SourceKind = "kube"
	// Given is for a credential that Bulkhead has read itself. No config can name it.
	Given SourceKind = "given"
)

// Source locates a secret's value.
type Source struct {
	Kind SourceKind `json:"kind"`
	// Ref is the variable's name, the file's absolute path, or the name of the stored secret, profile or context.
	Ref     string        `json:"ref,omitempty"`
	Command []string      `json:"command,omitempty"`
	TTL     time.Duration `json:"ttl,omitempty"`
	Value   string        `json:"-"` // for Given alone
}

// SecretPrefix starts the mention of a secret in an argument or a variable's value: ${secret:NAME}.
const SecretPrefix = "${secret:"

// ExpandSecrets replaces each mention of a secret. What replaces one is not read again.
func ExpandSecrets(s string, value func(name string) (string, bool)) string {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(s, SecretPrefix)
		name, after, closed := strings.Cut(rest, "}")
		if !opened || !closed {
			return out.String() + s
		}
		text, known := value(name)
		if !known {
			text = SecretPrefix + name + "}"
		}
		out.WriteString(before + text)
		s = after
	}
}

// SecretsIn lists the names of the secrets that words mention.
func SecretsIn(words ...string) (names []string) {
	for _, word := range words {
		ExpandSecrets(word, func(name string) (string, bool) {
			names = append(names, name)
			return "", true
		})
	}
	return names
}
