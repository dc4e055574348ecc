package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/transport/reach"
	"github.com/bulkhead/bulkhead/internal/wire"
)

// resource is a server's metadata (RFC 9728).
type resource struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// authority is an authorization server's metadata (RFC 8414).
type authority struct {
	Issuer                string   `json:"issuer"`
	AuthorizationEndpoint string   `json:"authorization_endpoint"`
	TokenEndpoint         string   `json:"token_endpoint"`
	RegistrationEndpoint  string   `json:"registration_endpoint"`
	Scopes                []string `json:"scopes_supported"`
	AuthMethods           []string `json:"token_endpoint_auth_methods_supported"`
	ChallengeMethods      []string `json:"code_challenge_methods_supported"`
	SendsIssuer           bool     `json:"authorization_response_iss_parameter_supported"`
}

// discover finds who issues this server's tokens, and the scopes that it asks for.
func (a *Account) discover(ctx context.Context) (resource, authority, error) {
	challenge, err := a.probe(ctx)
	if err != nil {
		return resource{}, authority{}, err
	}
	r, err := a.findResource(ctx, challenge["resource_metadata"])
	if err != nil {
		return r, authority{}, err
	}
	if scope := challenge["scope"]; scope != "" {
		r.Scopes = strings.Fields(scope)
	}
	// Stay with the issuer of the last login, whose client may be registered by hand.
	as, err := a.findAuthority(ctx, r.Issuers[max(0, slices.Index(r.Issuers, a.grant.Issuer))])
	return r, as, err
}

// probe asks without a token, to be told where one comes from.
func (a *Account) probe(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list := wire.NewRequest(wire.IntID(1), "tools/list", wire.Object(wire.Field("_meta", wire.Object(
		wire.Field(wire.MetaVersion, wire.String(wire.LatestModern)), wire.Field(wire.MetaCapabilities, wire.Object())))))
	h := http.Header{"Content-Type": {header.JSON}, "Accept": {header.JSON + ", " + header.EventStream}, header.Version: {wire.LatestModern}}
	header.Set(h, list, nil)
	// A server of the old HTTP+SSE transport takes only GET here.
	for _, try := range []struct {
		method string
		body   []byte
	}{{http.MethodPost, list.Bytes()}, {http.MethodGet, nil}} {
		resp, err := a.site.Messages.Do(ctx, try.method, a.site.URL, h, try.body)
		if err != nil {
			return nil, err
		}
		resp.Body.Close()
		if resp.StatusCode != http.StatusNotFound && resp.StatusCode != http.StatusMethodNotAllowed {
			return Challenge(resp.Header), nil
		}
	}
	return nil, nil
}

func (a *Account) findResource(ctx context.Context, named string) (resource, error) {
	root, path := split(a.site.URL)
	const wellKnown = "/.well-known/oauth-protected-resource"
	places := []string{root + wellKnown + path, root + wellKnown}
	if named != "" {
		places = []string{named}
	}
	r, err := first[resource](ctx, a, places)
	if _, absent := errors.AsType[*serverError](err); absent && named == "" {
		// Revision 2025-03-26 had no such document: the server was its own issuer.
		return resource{Resource: root + path, Issuers: []string{root}}, nil
	} else if err != nil {
		return r, err
	}
	// Else a server could obtain a token that is meant for another.
	u, err := url.Parse(r.Resource)
	if err != nil || strings.Contains(r.Resource, "#") || !a.site.Origin.Holds(u) || !strings.HasPrefix(path+"/", strings.TrimSuffix(u.EscapedPath(), "/")+"/") {
		return r, failed("the server's metadata is about another resource, %s", shown(r.Resource)).Fix("check the server's url")
	}
	if len(r.Issuers) == 0 {
		return r, failed("the server's metadata names no authorization server")
	}
	return r, nil
}

func (a *Account) findAuthority(ctx context.Context, issuer string) (authority, error) {
	u, err := url.Parse(issuer)
	if err == nil {
		_, err = reach.OriginOf(u)
	}
	if err != nil {
		return authority{}, failed("the authorization server %s is not an http or https URL", shown(issuer))
	}
	root, path := split(u)
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	as, err := first[authority](ctx, a, []string{root + oauth + path, root + openID + path, root + path + openID})
	_, absent := errors.AsType[*serverError](err)
	switch {
	case absent:
		return as, failed("found no OAuth metadata at %s: %w", shown(issuer), err).Fix("if the server takes a fixed token, give it one under secrets")
	case err != nil:
		return as, err
	// Both spellings lead to the same document, and servers mix them.
	case strings.TrimSuffix(as.Issuer, "/") != strings.TrimSuffix(issuer, "/"):
		return as, failed("the metadata of %s claims another issuer, %s", shown(issuer), shown(as.Issuer))
	case !slices.Contains(as.ChallengeMethods, "S256"):
		return as, failed("%s does not offer PKCE with S256, without which a login can be stolen", shown(issuer))
	}
	return as, nil
}

func split(u *url.URL) (root, path string) {
	return u.Scheme + "://" + strings.ToLower(u.Host), strings.TrimSuffix(u.EscapedPath(), "/")
}

// first returns the document at the first place that has one.
func first[T any](ctx context.Context, a *Account, places []string) (document T, err error) {
	for _, place := range slices.Compact(places) {
		var found T
		err = a.fetch(ctx, place, http.Header{}, nil, &found)
		if _, absent := errors.AsType[*serverError](err); !absent {
			return found, err
		}
	}
	return document, err
}
