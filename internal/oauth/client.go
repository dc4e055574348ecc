package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/transport/header"
)

// The ways in which a client proves itself to a token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

// client is Bulkhead as an authorization server knows it.
type client struct {
	ID         string `json:"client_id"`
	Secret     string `json:"client_secret,omitempty"`
	AuthMethod string `json:"token_endpoint_auth_method,omitempty"`
}

// identify returns the configured client, or registers a new one.
func (a *Account) identify(ctx context.Context, as authority, redirect string, scopes []string) (client, error) {
	configured := a.manifest.Remote.OAuth
	if configured.ClientID == "" {
		return a.register(ctx, as, redirect, scopes)
	}
	if old := a.grant; old.Client.ID == configured.ClientID && old.Issuer != as.Issuer {
		return client{}, failed("oauth.client_id belongs to %s, and the server now names %s", shown(old.Issuer), shown(as.Issuer)).
			Fix("if you expect that, run the same command with --logout first")
	}
	if configured.ClientSecret == nil {
		return client{ID: configured.ClientID, AuthMethod: authNone}, nil
	}
	return client{ID: configured.ClientID, AuthMethod: as.authMethod(authBasic, authPost)}, nil
}

func (as authority) authMethod(preferred ...string) string {
	i := slices.IndexFunc(preferred, func(method string) bool { return slices.Contains(as.AuthMethods, method) })
	return preferred[max(i, 0)]
}

func (a *Account) register(ctx context.Context, as authority, redirect string, scopes []string) (client, error) {
	const byHand = "register an app there with the redirect URI http://127.0.0.1:PORT" + callbackPath + ", then set oauth.client_id and oauth.callback_port"
	if as.RegistrationEndpoint == "" {
		return client{}, failed("%s does not register clients by itself", shown(as.Issuer)).Fix(byHand)
	}
	method := as.authMethod(authNone, authBasic, authPost)
	request := map[string]any{
		"client_name":                "Bulkhead",
		"application_type":           "native",
		"redirect_uris":              []string{redirect},
		"grant_types":                []string{"authorization_code", "refresh_token"},
		"response_types":             []string{"code"},
		"token_endpoint_auth_method": method,
	}
	if len(scopes) > 0 {
		request["scope"] = strings.Join(scopes, " ")
	}
	body, err := json.Marshal(request)
	if err != nil {
		return client{}, err
	}
	var c client
	err = a.fetch(ctx, as.RegistrationEndpoint, http.Header{"Content-Type": {header.JSON}}, body, &c)
	if refusal, ok := errors.AsType[*serverError](err); ok {
		return c, failed("can't register as a client: %w", refusal).Fix(byHand)
	}
	if err == nil && c.ID == "" {
		return c, failed("the registration at %s gave no client id", shown(as.Issuer)).Fix(byHand)
	}
	c.AuthMethod = cmp.Or(c.AuthMethod, method)
	return c, err
}
