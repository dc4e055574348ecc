// Package oidc checks the access tokens of an OpenID Connect issuer.
package oidc

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/bulkhead/bulkhead/internal/rule"
)

// leeway is how far ahead of ours the issuer's clock may be. An expiry gets none.
const leeway = time.Minute

// Settings say whose tokens are good.
type Settings struct {
	Issuer, Audience string
	// A claim's name may be a path, such as realm_access.roles.
	SubjectClaim, GroupsClaim string
	// Scopes are those that a token must all have.
	Scopes []string
	// CA is a file of roots to trust for the issuer, beside the system's.
	CA string
}

// User is whom a token stands for.
type User struct {
	Subject string
	Groups  []string
	Expires time.Time
}

// The failures that are not the fault of a bad token.
var (
	ErrScope       = errors.New("the token lacks a scope")
	ErrUnavailable = errors.New("the issuer's keys can't be fetched")
)

// Verifier is safe for concurrent use.
type Verifier struct {
	settings Settings
	keys     *keys
}

// New contacts nobody. Notify is told why the issuer can't be reached.
func New(s Settings, notify func(string)) (*Verifier, error) {
	k, err := newKeys(s, notify)
	return &Verifier{s, k}, err
}

// CheckURL refuses a URL that keys or tokens could not travel to safely.
func CheckURL(s string) error {
	u, err := url.Parse(s)
	if err == nil && u.User == nil && u.Fragment == "" {
		if host, err := rule.ParseHost(u.Hostname()); err == nil && (u.Scheme == "https" || u.Scheme == "http" && host.Loopback()) {
			return nil
		}
	}
	return errors.New("must be an https:// URL, or http:// on loopback")
}

// Verify checks a token's signature and claims. Its errors quote nothing of the token.
func (v *Verifier) Verify(ctx context.Context, token string) (User, error) {
	// Neither "none" nor a shared secret, for which a public key could be passed off.
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	})
	if err != nil {
		return User{}, errors.New("the token is not a JWT with a public-key signature")
	}
	var standard jwt.Claims
	var all claims
	err = v.keys.try(ctx, parsed.Headers[0], func(key jose.JSONWebKey) bool { return parsed.Claims(key.Key, &standard, &all) == nil })
	user := User{Groups: all.list(v.settings.GroupsClaim), Expires: standard.Expiry.Time()}
	user.Subject, _ = all.get(v.settings.SubjectClaim).(string)
	switch now := time.Now(); {
	case err != nil:
	case standard.Issuer != v.settings.Issuer:
		err = errors.New("the token is from another issuer")
	case !standard.Audience.Contains(v.settings.Audience):
		err = errors.New("the token is for another audience")
	case !now.Before(user.Expires):
		err = errors.New("the token has expired, or has no expiry")
	case standard.NotBefore.Time().After(now.Add(leeway)):
		err = errors.New("the token is not valid yet")
	case all["cnf"] != nil: // RFC 8705 and RFC 9449: whoever has stolen it could use it here
		err = errors.New("the token is bound to a client's key, and this endpoint takes only bearer tokens")
	case all["events"] != nil: // RFC 8417, and OpenID Connect's logout tokens
		err = errors.New("the token tells of an event, and is not an access token")
	case user.Subject == "":
		err = fmt.Errorf("the token has no text in its claim %s", v.settings.SubjectClaim)
	case v.settings.SubjectClaim == "email" && all["email_verified"] != true:
		err = errors.New("the issuer has not verified the token's email address")
	default:
		err = v.checkScopes(all)
	}
	if err != nil {
		return User{}, err
	}
	return user, nil
}

func (v *Verifier) checkScopes(all claims) error {
	held := strings.Fields(strings.Join(slices.Concat(all.list("scope"), all.list("scp")), " "))
	for _, scope := range v.settings.Scopes {
		if !slices.Contains(held, scope) {
			return fmt.Errorf("%w: %s", ErrScope, scope)
		}
	}
	return nil
}

type claims map[string]any

// get tries the whole name first, since some claims are named by a URL.
func (c claims) get(name string) any {
	if value, ok := c[name]; ok {
		return value
	}
	outer, inner, nested := strings.Cut(name, ".")
	if object, ok := c[outer].(map[string]any); ok && nested {
		return claims(object).get(inner)
	}
	return nil
}

// list reads a claim that is a text or a list of texts.
func (c claims) list(name string) (texts []string) {
	items, ok := c.get(name).([]any)
	if !ok {
		items = []any{c.get(name)}
	}
	for _, item := range items {
		if s, ok := item.(string); ok {
			texts = append(texts, s)
		}
	}
	return texts
}
