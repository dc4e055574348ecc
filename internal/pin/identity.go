package pin

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/broker/credential"
	"github.com/bulkhead/bulkhead/internal/image"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/program"
)

// Applies reports whether a server is pinned. A built-in one is Bulkhead's own text.
func Applies(m *manifest.Manifest) bool { return !m.Tools.Unpinned && m.Builtin == "" }

// ID names a server's pins, and is safe as a file's name. They belong to a name
// that a person chose, within its config file, and else to the command without
// its versions and tokens. Grants have no part in it.
//
// What is hashed here is a stored format: changing it would pin every server afresh.
func ID(m *manifest.Manifest) string {
	var owner []string
	switch {
	case m.Origin.File != "" && !m.Origin.DefaultFile:
		owner = []string{"config", m.Origin.File}
	case m.Origin.File != "" || m.Origin.Named:
		owner = []string{"name"}
	default:
		owner = withoutTokens(command(m))
	}
	// The name is hashed too, for file systems that ignore case.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", m.Name, owner))
	return fmt.Sprintf("%s@%x", m.Name, sum[:8])
}

// withoutTokens keeps the paths of URLs. What looks like a token there may instead say which server of a host is meant.
func withoutTokens(words []string) []string {
	kept := credential.Redact(words)
	for i, word := range words {
		if _, rest, ok := strings.Cut(word, "://"); ok {
			if u, err := url.Parse("//" + rest); err == nil && !strings.Contains(kept[i], u.EscapedPath()) {
				kept = append(kept, u.Path)
			}
		}
	}
	return kept
}

func command(m *manifest.Manifest) []string {
	if line, _ := launcher.Parse(m.Command); line != nil {
		words := []string{string(line.Ecosystem)}
		for _, p := range line.Packages {
			words = append(words, p.Name)
		}
		if !line.Guess {
			words = append(words, "command", line.Command)
		}
		return slices.Concat(words, []string{"--"}, line.Args)
	}
	if m.Remote != nil {
		return []string{"url", m.Remote.URL}
	}
	if m.Image != "" && (m.Container.Verbatim || len(m.Command) == 0) {
		return slices.Concat([]string{"image", image.Repository(m.Image)}, m.Command, m.Container.Args)
	}
	caller := program.Caller{Dir: m.Dir, Path: m.Env["PATH"], Read: m.Filesystem.Read, Write: m.Filesystem.Write}
	if p, err := caller.Resolve(m.Command); err == nil && m.Image == "" {
		return append([]string{"program"}, p.Identity...)
	}
	return slices.Concat([]string{"image", image.Repository(m.Image)}, m.Command)
}
