package config

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/tier"
)

// OfficialRegistry applies where the config names no other.
const OfficialRegistry = "https://registry.modelcontextprotocol.io"

// Registry says where servers are looked up.
type Registry struct {
	URL   string
	Token *manifest.Source
	CA    string
}

// claim is what an entry says of its own standing.
type claim struct {
	tier          manifest.Tier
	ref, registry string
}

func (c claim) tiered() bool { return c.tier != "" || c.ref != "" }

// trustSettings is the top-level key trust.
type trustSettings struct {
	lists     tier.Lists
	isolation manifest.Isolation
}

func trustKeys() []key {
	return []key{
		{"trust", one, both, into(func(d *draft) *manifest.Tier { return &d.claim.tier }, func(s string) (manifest.Tier, error) {
			return parseChoice(s, manifest.Verified, manifest.Trusted, manifest.Community, manifest.Unknown)
		})},
		{"registry", one, both, func(d *draft, _, value string) error {
			d.claim.ref = value
			if name, version, _ := strings.Cut(value, "@"); !IsRegistryName(name) || version == "" || version == "latest" {
				return errors.New("takes a registry's name for the server and its version, as in io.github.acme/weather@1.2.0")
			}
			return nil
		}},
		{"registry_url", one, both, into(func(d *draft) *string { return &d.claim.registry }, ParseRegistryURL)},
	}
}

func (d *draft) finishTrust() {
	if d.has("registry_url") && !d.has("registry") {
		d.refuse("registry_url", "has no effect without registry; remove it")
	}
}

// IsRegistryName reports whether s is NAMESPACE/NAME, as a registry allows them.
func IsRegistryName(s string) bool {
	namespace, name, _ := strings.Cut(s, "/")
	return len(s) <= 200 && isNamespace(namespace) && strings.Trim(name, ".") != "" && !strings.ContainsFunc(name, notInName)
}

func isNamespace(s string) bool {
	return s != "" && s[0] != '.' && s[0] != '-' && !strings.ContainsFunc(s, func(r rune) bool { return notInName(r) || r == '_' })
}

// ParseRegistryURL returns a registry's base URL in one spelling, without the API's own path.
func ParseRegistryURL(s string) (string, error) {
	u, err := url.Parse(s)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", errors.New("must be an http or https URL with no user, password or query, such as https://registry.example.com")
	}
	path := strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), "/servers")
	return u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimSuffix(strings.TrimSuffix(path, "/v0.1"), "/v0"), nil
}

// Registry is the one that the config names, or the official one.
func (c *Config) Registry() Registry {
	if c.registry.URL == "" {
		return Registry{URL: OfficialRegistry, CA: c.registry.CA}
	}
	return c.registry
}

// RegistryAt is the registry at a URL, or the config's if that is empty. Only the config's gets its token.
func (c *Config) RegistryAt(url string) Registry {
	if own := c.Registry(); url == "" || url == own.URL {
		return own
	}
	return Registry{URL: url, CA: c.registry.CA}
}

// Lists are the namespaces that the config trusts.
func (c *Config) Lists() tier.Lists {
	lists := c.trust.lists
	lists.Registry = c.Registry().URL
	return lists
}

// readRegistry reads the top-level key registry, which may be its URL alone.
func (c *Config) readRegistry(ps *problems, n *node) {
	if n.kind == scalar {
		n = &node{kind: mapping, pairs: []pair{{key: &node{kind: scalar, text: "url", line: n.line}, value: n}}}
	}
	d := newDraft(c.caller, "")
	d.base = c.dir()
	for _, p := range ps.pairsOf(n, "registry") {
		var err error
		switch key, valid := p.key.text, []string{"url", "token", "ca"}; {
		case !slices.Contains(valid, key):
			ps.add(p.key.line, "registry: %s", unknownKey(key, valid))
		case p.value.kind != scalar:
			err = errors.New("must be a single value")
		case key == "url":
			c.registry.URL, err = ParseRegistryURL(p.value.text)
		case key == "ca":
			c.registry.CA, err = d.path(p.value.text)
		case n.get("url") == nil:
			err = errors.New("needs the url of the registry that it is for")
		default:
			kind, ref, _ := strings.Cut(p.value.text, ":")
			c.registry.Token = &manifest.Source{}
			if err = errors.New("takes keyring:NAME, env:NAME or file:PATH, never the token itself"); slices.Contains([]string{"keyring", "env", "file"}, kind) {
				err = d.setSource(c.registry.Token, manifest.SourceKind(kind), strings.TrimSpace(ref))
			}
		}
		if err != nil {
			ps.add(p.key.line, "registry.%s: %s", p.key.text, oneLine(err))
		}
	}
	c.secretFiles = append(c.secretFiles, d.Origin.SecretFiles...)
}

// readTrust reads the top-level key trust.
func (c *Config) readTrust(ps *problems, n *node) {
	for _, p := range ps.pairsOf(n, "trust") {
		switch key := p.key.text; key {
		case "verified":
			c.trust.lists.Verified = readNamespaces(ps, key, p.value)
		case "trusted":
			c.trust.lists.Trusted = readNamespaces(ps, key, p.value)
		case "isolation":
			var err error
			if c.trust.isolation, err = parseChoice(p.value.text, manifest.Container, manifest.GVisor); err != nil {
				ps.add(p.key.line, "trust.isolation: %v", err)
			}
		default:
			ps.add(p.key.line, "trust: %s", unknownKey(key, []string{"verified", "trusted", "isolation"}))
		}
	}
}

func readNamespaces(ps *problems, key string, n *node) (namespaces []string) {
	items := n.items
	if n.kind != list && n.kind != null {
		items = []*node{n}
	}
	for _, item := range items {
		namespace := strings.TrimSuffix(strings.TrimSuffix(item.text, "/*"), "/")
		if item.kind != scalar || !isNamespace(namespace) {
			ps.add(item.line, "trust.%s: takes whole namespaces, such as io.github.acme, with no server's name and no wildcard", key)
		}
		namespaces = append(namespaces, namespace)
	}
	return namespaces
}
