package oauth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
)

// Login has a person approve access in a browser, and stores the tokens. It
// asks for scopes beside the usual ones, and calls visit with the page to open.
func (a *Account) Login(ctx context.Context, scopes []string, visit func(page string)) error {
	if a.site.SetsAuthorization() {
		return fault.Usage("%s has its Authorization header from the config, so a login would not be used", a.manifest.Name).
			Fix("remove that header or secret to log in")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.load(ctx); err != nil {
		return err
	}
	r, as, err := a.discover(ctx)
	if err != nil {
		return err
	}
	page, err := url.Parse(as.AuthorizationEndpoint)
	if err != nil || page.Host == "" {
		return failed("the authorization endpoint %s is not an http or https URL", shown(as.AuthorizationEndpoint))
	}
	if err := a.site.Auth.Screen(ctx, page); err != nil {
		return err
	}
	back, err := listen(a.dirs, a.manifest.Remote.OAuth.CallbackPort)
	if err != nil {
		return err
	}
	defer back.close()
	g := grant{
		Version: grantVersion, URL: a.manifest.Remote.URL, Resource: r.Resource,
		Issuer: as.Issuer, TokenEndpoint: as.TokenEndpoint, Scopes: a.chooseScopes(r, as, scopes),
	}
	if g.Client, err = a.identify(ctx, as, back.uri, g.Scopes); err != nil {
		return err
	}
	verifier := rand.Text() + rand.Text()
	visit(authorizationPage(page, g, back, verifier))
	code, err := back.wait(ctx, as)
	if err != nil {
		return err
	}
	g, err = a.exchange(ctx, g, map[string]string{"grant_type": "authorization_code", "code": code, "code_verifier": verifier, "redirect_uri": back.uri})
	if err != nil {
		return err
	}
	return a.locked(ctx, func() error { return a.save(ctx, g) })
}

// chooseScopes keeps those of the last login when more are asked for, so that no call loses its own.
func (a *Account) chooseScopes(r resource, as authority, more []string) []string {
	scopes := a.manifest.Remote.OAuth.Scopes
	if len(scopes) == 0 {
		scopes = r.Scopes
	}
	scopes = slices.Concat(scopes, more)
	if len(more) > 0 && a.grant.Issuer == as.Issuer {
		scopes = append(scopes, a.grant.Scopes...)
	}
	// Alone, it would replace the default scopes.
	if len(scopes) > 0 && slices.Contains(as.Scopes, "offline_access") {
		scopes = append(scopes, "offline_access")
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}

func authorizationPage(endpoint *url.URL, g grant, back *callback, verifier string) string {
	challenge := sha256.Sum256([]byte(verifier))
	query := endpoint.Query()
	query.Set("response_type", "code")
	query.Set("client_id", g.Client.ID)
	query.Set("redirect_uri", back.uri)
	query.Set("state", back.state)
	query.Set("code_challenge", base64.RawURLEncoding.EncodeToString(challenge[:]))
	query.Set("code_challenge_method", "S256")
	query.Set("resource", g.Resource)
	if query.Del("scope"); len(g.Scopes) > 0 {
		query.Set("scope", strings.Join(g.Scopes, " "))
	}
	// Openers are often shell scripts, so the path is held to characters that no shell acts on.
	path := strings.NewReplacer("$", "%24", "&", "%26", ";", "%3B", "'", "%27", "(", "%28", ")", "%29", "!", "%21", "*", "%2A").Replace(endpoint.EscapedPath())
	return endpoint.Scheme + "://" + endpoint.Host + path + "?" + query.Encode()
}
