package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/oidc"
)

const (
	tenantVariable = manifest.TenantVariable
	// NoTenant is what ${tenant} stands for in the operator's own commands. No tenant can have this name.
	NoTenant    = "_operator"
	maxTenants  = 10_000
	mostInQuota = 100_000
	// HashPrefix starts a token's hash in the config.
	HashPrefix = "sha256:"
)

// Tenancy says who may use `serve --http`.
type Tenancy struct {
	Tenants []Tenant
	// SSO is nil without an issuer.
	SSO *SSO
}

// Tenant is one that the config names.
type Tenant struct {
	Name, Profile string
	Tokens        [][sha256.Size]byte
	// Subject, if set, is who this tenant is at the issuer.
	Subject string
	Quota   Quota
}

// SSO admits the users of an OpenID Connect issuer.
type SSO struct {
	oidc.Settings
	// Resource is the endpoint's public URL, if the config says.
	Resource string
	// Groups are in the file's order. A user's first one counts.
	Groups []Group
	Quota  Quota
}

// Group gives its members a profile.
type Group struct{ Name, Profile string }

// Quota bounds one tenant. A zero stands for the default.
type Quota struct {
	Calls                         manifest.Rate
	Requests, Sessions, Sandboxes int
}

// Tenancy returns nil if the file has neither tenants nor an issuer.
func (c *Config) Tenancy() *Tenancy { return c.tenancy }

// ForTenant returns the config in which ${tenant} stands for name.
func (c *Config) ForTenant(name string) *Config {
	theirs := *c
	theirs.caller.tenant = name
	return &theirs
}

// CheckTenantName refuses what no tenant can be called.
func CheckTenantName(name string) error {
	// Those of an issuer end in @ and a hash.
	if checkName(strings.Replace(name, "@", "_", 1)) != nil || name[0] == '_' || name[0] == '@' {
		return errors.New(quote(name) + " is not a tenant's name: use up to 64 of A-Z a-z 0-9 _ . - and start with a letter or digit")
	}
	return nil
}

// SubjectName is the name of the tenant that a user of the issuer is, if the config gives none.
func (s *SSO) SubjectName(subject string) string {
	sum := sha256.Sum256([]byte(s.Issuer + "\x00" + s.SubjectClaim + "\x00" + subject))
	readable := strings.ToLower(strings.TrimLeft(slug(subject), "_.-"))
	if readable == "" {
		readable = "user"
	}
	return readable[:min(len(readable), 40)] + "@" + hex.EncodeToString(sum[:10])
}

func (c *Config) readTenancy(ps *problems, root *node) {
	tenants, sso := root.pair("tenants"), root.pair("oidc")
	if tenants == nil && sso == nil {
		return
	}
	c.tenancy = &Tenancy{}
	if sso != nil {
		c.tenancy.SSO = c.readSSO(ps, *sso)
	}
	entries := ps.pairsOf(root.get("tenants"), "tenants")
	if len(entries) > maxTenants {
		ps.add(entries[maxTenants].key.line, "there are more than %d tenants", maxTenants)
		return
	}
	claimed := claims{}
	for _, p := range entries {
		c.tenancy.Tenants = append(c.tenancy.Tenants, c.readTenant(ps, p, claimed))
	}
}

// claims holds the names, subjects and tokens that belong to a tenant already.
type claims map[[2]string]bool

func (c claims) take(kind, value string) error {
	if c[[2]string{kind, value}] {
		return errors.New("this " + kind + " is given twice; each belongs to one tenant")
	}
	c[[2]string{kind, value}] = true
	return nil
}

func (c *Config) readTenant(ps *problems, p pair, claimed claims) Tenant {
	t := Tenant{Name: p.key.text}
	label := "tenants." + t.Name
	err := CheckTenantName(t.Name)
	if err == nil {
		err = cmp.Or(checkName(t.Name), claimed.take("name", strings.ToLower(t.Name)))
	}
	if err != nil {
		ps.add(p.key.line, "tenants: %v", err)
	}
	ps.record(p, label, []string{"profile"}, fields{
		"profile": ps.scalar(func(s string) error { t.Profile = s; return c.checkProfile(s) }),
		"subject": ps.scalar(func(s string) error {
			if t.Subject = s; c.tenancy.SSO == nil {
				return errors.New("needs an issuer; add oidc at the top of the file")
			}
			return claimed.take("subject", s)
		}),
		"tokens": ps.named(func(_, s string) error {
			// The value is not quoted: it may be the token itself.
			sum, err := hex.DecodeString(strings.TrimPrefix(s, HashPrefix))
			if err != nil || len(sum) != sha256.Size || !strings.HasPrefix(s, HashPrefix) || [sha256.Size]byte(sum) == sha256.Sum256(nil) {
				return errors.New("takes a token's hash, never the token; make both with: bulkhead token")
			}
			t.Tokens = append(t.Tokens, [sha256.Size]byte(sum))
			return claimed.take("token", string(sum))
		}),
		"quota": ps.quota(&t.Quota),
	})
	return t
}

func (c *Config) readSSO(ps *problems, p pair) *SSO {
	s := &SSO{Settings: oidc.Settings{SubjectClaim: "sub", GroupsClaim: "groups"}}
	text := func(to *string) field { return ps.scalar(func(v string) error { *to = v; return nil }) }
	ps.record(p, "oidc", []string{"issuer", "audience"}, fields{
		"issuer":        ps.scalar(func(v string) error { s.Issuer = v; return oidc.CheckURL(v) }),
		"resource":      ps.scalar(func(v string) error { s.Resource = v; return oidc.CheckURL(v) }),
		"audience":      text(&s.Audience),
		"subject_claim": text(&s.SubjectClaim),
		"groups_claim":  text(&s.GroupsClaim),
		"ca":            ps.scalar(func(v string) (err error) { s.CA, err = c.caller.path(v, filepath.Dir(c.File)); return err }),
		"scopes": ps.scalars(func(v string) error {
			if s.Scopes = append(s.Scopes, v); strings.ContainsFunc(v, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\\' }) {
				return errors.New(quote(v) + " is not one scope; write a list, such as [a, b]")
			}
			return nil
		}),
		"groups": ps.named(func(group, profile string) error {
			s.Groups = append(s.Groups, Group{group, profile})
			return c.checkProfile(profile)
		}),
		"quota": ps.quota(&s.Quota),
	})
	if u, err := url.Parse(s.Audience); s.Resource == "" && err == nil && u.Host != "" && oidc.CheckURL(s.Audience) == nil {
		s.Resource = s.Audience
	}
	return s
}

func (c *Config) checkProfile(name string) error {
	if _, ok := c.profiles[name]; !ok {
		return errors.New("there is no profile " + quote(name) + "; " + choose(name, slices.Sorted(maps.Keys(c.profiles)), "add it under profiles"))
	}
	return nil
}

func (ps *problems) quota(q *Quota) field {
	count := func(to *int) field {
		return ps.scalar(func(s string) (err error) { *to, err = parseCount(s, mostInQuota); return err })
	}
	return func(p pair, label string) {
		ps.record(p, label, nil, fields{
			"calls":     ps.scalar(func(s string) (err error) { q.Calls, err = parseRate(s); return err }),
			"requests":  count(&q.Requests),
			"sessions":  count(&q.Sessions),
			"sandboxes": count(&q.Sandboxes),
		})
	}
}
