// Package registry reads where the user's packages come from, as npm, uv and
// pip would, but never from the current folder.
package registry

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Sources says which packages an install would get. It holds no credential.
type Sources struct {
	// Default is empty if the installer's own applies.
	Default string `json:"default,omitempty"`
	// Scopes maps npm's scopes, such as @acme, to their registries.
	Scopes map[string]string `json:"scopes,omitempty"`
	// Indexes are asked before the default.
	Indexes []string `json:"indexes,omitempty"`
	// Settings steer the choice of versions. They have the installer's names.
	Settings map[string]string `json:"settings,omitempty"`
}

// URLs lists the registries in the order in which they are asked.
func (s Sources) URLs() []string {
	return slices.Concat(s.Indexes, slices.Sorted(maps.Values(s.Scopes)), []string{s.Default})
}

// For returns the registry that is asked first for a package.
func (s Sources) For(name string) string {
	if scope, _, _ := strings.Cut(name, "/"); s.Scopes[scope] != "" {
		return s.Scopes[scope]
	}
	if len(s.Indexes) > 0 {
		return s.Indexes[0]
	}
	return s.Default
}

// Config is the sources, with what it takes to reach them.
type Config struct {
	Sources
	Credentials []Credential
	// Proxy is set if the settings name one of their own.
	Proxy   manifest.Proxy
	Pythons Pythons

	caFiles []string
	caText  string
}

// Credential is a bearer token, a user with a password, or a token in a user's place.
type Credential struct {
	// Prefix is the start of the URLs that it is for, as in //host:port/path/.
	Prefix string
	Bearer bool
	User   string
	Secret string
}

// basic takes a user without a password for a token.
func basic(prefix, user, password string) Credential {
	if password == "" {
		return Credential{Prefix: prefix, Secret: user}
	}
	return Credential{Prefix: prefix, User: user, Secret: password}
}

// Header is the value of the Authorization header.
func (c Credential) Header() string {
	if c.Bearer {
		return "Bearer " + c.Secret
	}
	user, password := c.User, c.Secret
	if user == "" {
		user, password = c.Secret, ""
	}
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// CredentialFor returns the index of the credential with the longest prefix of address, or -1.
func (c *Config) CredentialFor(address string) int {
	best := -1
	for i, cred := range c.Credentials {
		if strings.HasPrefix(prefixOf(address), cred.Prefix) && (best < 0 || len(cred.Prefix) > len(c.Credentials[best].Prefix)) {
			best = i
		}
	}
	return best
}

// hostOf is one spelling for each host and port. It is npm's, which looks tokens up by it.
func hostOf(u *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(u.Host), fmt.Sprint(":", rule.DefaultPort(u.Scheme)))
}

func prefixOf(address string) string {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		address = strings.Replace(address, u.Host, hostOf(u), 1)
	}
	_, rest, _ := strings.Cut(address, ":")
	return strings.TrimSuffix(rest, "/") + "/"
}

func bad(format string, args ...any) *fault.Error {
	return fault.New(fault.ExitUsage, "registry_config", format, args...)
}

// add checks a registry's URL and returns it without its credentials, which it keeps.
func (c *Config) add(address string) (string, error) {
	if address == "" {
		return "", nil
	}
	u, err := url.Parse(address)
	if err != nil || rule.DefaultPort(u.Scheme) == 0 || u.RawQuery != "" || u.Fragment != "" {
		// The text is not shown, as it may hold a token.
		return "", bad("a configured registry is not a plain http or https URL").Fix("check the registry or index in your settings and on the command line")
	}
	user := u.User
	u.User, u.Host = nil, hostOf(u)
	if _, err := Target(u); err != nil {
		return "", bad("the registry %s: %w", u, err).Fix("check it in your settings")
	}
	address = strings.TrimRight(u.String(), "/") + "/"
	password, _ := user.Password()
	c.addCredential(basic(prefixOf(address), user.Username(), password))
	return address, nil
}

// addCredential keeps the first that is given for a prefix.
func (c *Config) addCredential(cred Credential) {
	if cred.Secret != "" && !slices.ContainsFunc(c.Credentials, func(old Credential) bool { return old.Prefix == cred.Prefix }) {
		c.Credentials = append(c.Credentials, cred)
	}
}

func (c *Config) set(name string, values ...string) {
	for _, value := range values {
		if _, isSet := c.Settings[name]; value != "" && !isSet {
			c.Settings[name] = value
		}
	}
}

// Target is the host and port that a URL leads to.
func Target(u *url.URL) (rule.Target, error) {
	return rule.ParseTarget(u.Host, rule.DefaultPort(u.Scheme))
}
