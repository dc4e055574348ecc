package oauth

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/secret"
)

const (
	// A token is renewed this long before it expires, or halfway through a shorter life.
	renewEarly  = time.Minute
	maxLifetime = 10 * 365 * 24 * time.Hour
)

// exchange asks the token endpoint, and returns g with the new tokens.
func (a *Account) exchange(ctx context.Context, g grant, fields map[string]string) (grant, error) {
	form := url.Values{"resource": {g.Resource}}
	for name, value := range fields {
		form.Set(name, value)
	}
	h := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	if err := a.authenticate(ctx, g.Client, h, form); err != nil {
		return g, err
	}
	var answer struct {
		AccessToken  string      `json:"access_token"`
		TokenType    string      `json:"token_type"`
		RefreshToken string      `json:"refresh_token"`
		ExpiresIn    json.Number `json:"expires_in"`
	}
	// The wall clock, since the monotonic one stops while a laptop sleeps.
	asked := time.Now().Round(0)
	err := a.fetch(ctx, g.TokenEndpoint, h, []byte(form.Encode()), &answer)
	if unclear, ok := errors.AsType[*serverError](err); ok && !unclear.final() {
		return g, unavailable(unclear).Fix("try again later, and log in again if it lasts")
	} else if err != nil {
		return g, err
	}
	if answer.AccessToken == "" || strings.ContainsFunc(answer.AccessToken, func(r rune) bool { return r < ' ' || r > '~' }) ||
		!strings.EqualFold(cmp.Or(answer.TokenType, "bearer"), "bearer") {
		return g, failed("%s gave no bearer token", shown(g.Issuer))
	}
	g.AccessToken, g.RefreshToken = answer.AccessToken, cmp.Or(answer.RefreshToken, g.RefreshToken)
	g.RefreshAt, g.Expires = time.Time{}, time.Time{}
	if seconds, err := answer.ExpiresIn.Float64(); err == nil && seconds > 0 {
		life := time.Duration(min(seconds, maxLifetime.Seconds()) * float64(time.Second))
		g.Expires = asked.Add(life)
		g.RefreshAt = g.Expires.Add(-min(renewEarly, life/2))
	}
	return g, nil
}

func (a *Account) authenticate(ctx context.Context, c client, h http.Header, form url.Values) error {
	// A registered client's secret stays in its own source.
	if configured := a.manifest.Remote.OAuth; configured.ClientSecret != nil && configured.ClientID == c.ID {
		const name = "oauth.client_secret"
		set, err := secret.Resolve(ctx, a.dirs, map[string]manifest.Secret{name: {From: *configured.ClientSecret}})
		if err != nil {
			return err
		}
		if c.Secret, err = set[name].Get(ctx); err != nil {
			return err
		}
	}
	a.site.Hide(c.Secret)
	switch {
	case c.Secret == "" || c.AuthMethod == authNone:
		form.Set("client_id", c.ID)
	case c.AuthMethod == authPost:
		form.Set("client_id", c.ID)
		form.Set("client_secret", c.Secret)
	default:
		pair := url.QueryEscape(c.ID) + ":" + url.QueryEscape(c.Secret)
		h.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(pair)))
	}
	return nil
}
