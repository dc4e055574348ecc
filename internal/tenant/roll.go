package tenant

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/oidc"
	"github.com/bulkhead/bulkhead/internal/transport/endpoint"
)

// roll is who may come in under one version of the config. It never changes.
type roll struct {
	config    *config.Config
	byName    map[string]config.Tenant
	byToken   map[[sha256.Size]byte]config.Tenant
	bySubject map[string]config.Tenant
	sso       *config.SSO
	verifier  *oidc.Verifier
}

// identity is whom a token stands for.
type identity struct {
	key
	// group is what let a user in whom the config doesn't name.
	group   config.Group
	quota   config.Quota
	expires time.Time
}

// key names a tenant's gateway. A user whose groups change can hold tokens for two profiles.
type key struct{ name, profile string }

// newRoll keeps the issuer's keys if the last roll had the same issuer.
func newRoll(cfg *config.Config, last *roll, notify func(string)) (_ *roll, err error) {
	r := &roll{config: cfg, byName: map[string]config.Tenant{}, byToken: map[[sha256.Size]byte]config.Tenant{}, bySubject: map[string]config.Tenant{}}
	tenancy := cfg.Tenancy()
	if tenancy == nil {
		return r, nil
	}
	for _, t := range tenancy.Tenants {
		r.byName[t.Name], r.bySubject[t.Subject] = t, t
		for _, sum := range t.Tokens {
			r.byToken[sum] = t
		}
	}
	delete(r.bySubject, "")
	switch r.sso = tenancy.SSO; {
	case r.sso == nil:
	case last != nil && last.sso != nil && reflect.DeepEqual(last.sso.Settings, r.sso.Settings):
		r.verifier = last.verifier
	default:
		r.verifier, err = oidc.New(r.sso.Settings, notify)
	}
	return r, err
}

func (r *roll) identify(ctx context.Context, token string) (identity, error) {
	// The time of this look-up tells of the hash alone, and so nothing of a token.
	t, named := r.byToken[sha256.Sum256([]byte(token))]
	switch {
	case token == "", !named && r.sso == nil:
		return identity{}, errors.New("the bearer token is missing or wrong\n  send Authorization: Bearer TOKEN, with a token that this gateway's operator or issuer gave you")
	case named:
		return identity{key: key{t.Name, t.Profile}, quota: t.Quota}, nil
	}
	user, err := r.verifier.Verify(ctx, token)
	switch {
	case errors.Is(err, oidc.ErrUnavailable):
		return identity{}, &endpoint.Denial{Status: http.StatusServiceUnavailable, Err: err}
	case errors.Is(err, oidc.ErrScope):
		return identity{}, &endpoint.Denial{Status: http.StatusForbidden, LacksScope: true, Err: err}
	case err != nil:
		return identity{}, err
	}
	if t, named = r.bySubject[user.Subject]; named {
		return identity{key: key{t.Name, t.Profile}, quota: t.Quota, expires: user.Expires}, nil
	}
	for _, g := range r.sso.Groups {
		if slices.Contains(user.Groups, g.Name) {
			return identity{key{r.sso.SubjectName(user.Subject), g.Profile}, g, r.sso.Quota, user.Expires}, nil
		}
	}
	return identity{}, &endpoint.Denial{Status: http.StatusForbidden, Err: errors.New("the token is good, but neither its user nor any of its groups has a profile here\n  ask the operator to add one under tenants or oidc.groups")}
}

// keeps reports whether all who got into a suite under last would get in under r.
func (r *roll) keeps(last *roll, s *suite) bool {
	was, named := last.byName[s.name]
	if !named {
		renamed := func(subject string) bool { return r.sso.SubjectName(subject) == s.name }
		return r.verifier == last.verifier && r.sso != nil && !slices.ContainsFunc(r.subjectsSince(last), renamed) &&
			!slices.ContainsFunc(s.groups, func(g config.Group) bool { return !slices.Contains(r.sso.Groups, g) })
	}
	now, ok := r.byName[s.name]
	return ok && now.Profile == s.profile && (was.Subject == "" || was.Subject == now.Subject && r.verifier == last.verifier) &&
		!slices.ContainsFunc(was.Tokens, func(sum [sha256.Size]byte) bool { return !slices.Contains(now.Tokens, sum) })
}

// subjectsSince lists the users whom r names, and last didn't.
func (r *roll) subjectsSince(last *roll) (subjects []string) {
	for subject := range r.bySubject {
		if _, known := last.bySubject[subject]; !known {
			subjects = append(subjects, subject)
		}
	}
	return subjects
}

func (r *roll) quotaOf(name string) config.Quota {
	if t, named := r.byName[name]; named || r.sso == nil {
		return t.Quota
	}
	return r.sso.Quota
}
