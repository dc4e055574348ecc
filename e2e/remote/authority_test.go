package remote_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

type object = map[string]any

// authority is a strict authorization server, and the MCP server that it protects.
// Codes and refresh tokens work once.
type authority struct {
	auth, far *site

	sync.Mutex
	// These replace members of the two metadata documents, of token responses and of the redirect.
	resourceMeta, meta, tokenMeta object
	answer                        url.Values
	needScope                     string
	outage                        http.HandlerFunc // answers in place of each JSON document
	clients                       map[string]registration
	codes, access, refresh        map[string]url.Values
	refreshes                     int
}

type registration struct{ secret, redirect string }

func newAuthority(t *testing.T) *authority {
	a := &authority{clients: map[string]registration{}, codes: map[string]url.Values{}, access: map[string]url.Values{}, refresh: map[string]url.Values{}}
	auth, far := http.NewServeMux(), http.NewServeMux()
	auth.Handle("GET /tenant/.well-known/openid-configuration", a.json(a.metadata))
	auth.Handle("POST /register", a.json(a.register))
	auth.Handle("POST /token", a.json(a.token))
	auth.HandleFunc("GET /authorize", a.authorize)
	far.Handle("GET /metadata", a.json(func(*http.Request) object {
		return merged(object{"resource": a.url(), "authorization_servers": []string{a.issuer()}, "scopes_supported": []string{"all"}}, a.resourceMeta)
	}))
	far.Handle("/", a.protect(modern(newServer())))
	a.auth, a.far = serve(t, auth), serve(t, far)
	return a
}

func (a *authority) url() string    { return a.far.URL + "/mcp" }
func (a *authority) issuer() string { return a.auth.URL + "/tenant" }

func (a *authority) change(f func()) {
	a.Lock()
	defer a.Unlock()
	f()
}

func merged(base, changes object) object {
	maps.Copy(base, changes)
	return base
}

func (a *authority) json(answer func(*http.Request) object) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a.Lock()
		defer a.Unlock()
		if a.outage != nil {
			a.outage(w, r)
			return
		}
		body := answer(r)
		if w.Header().Set("Content-Type", "application/json"); body["error"] != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
		_ = json.NewEncoder(w).Encode(body)
	}
}

func (a *authority) metadata(*http.Request) object {
	return merged(object{
		"issuer": a.issuer(), "authorization_endpoint": a.auth.URL + "/authorize", "token_endpoint": a.auth.URL + "/token",
		"registration_endpoint": a.auth.URL + "/register", "code_challenge_methods_supported": []string{"S256"},
		"authorization_response_iss_parameter_supported": true,
	}, a.meta)
}

func (a *authority) register(r *http.Request) object {
	var client struct {
		Redirects []string `json:"redirect_uris"`
		Type      string   `json:"application_type"`
	}
	if json.NewDecoder(r.Body).Decode(&client) != nil || len(client.Redirects) != 1 || client.Type != "native" {
		return object{"error": "invalid_client_metadata"}
	}
	id := rand.Text()
	a.clients[id] = registration{redirect: client.Redirects[0]}
	return object{"client_id": id}
}

func (a *authority) authorize(w http.ResponseWriter, r *http.Request) {
	a.Lock()
	defer a.Unlock()
	q := r.URL.Query()
	client, known := a.clients[q.Get("client_id")]
	if !known || client.redirect != q.Get("redirect_uri") || q.Get("response_type") != "code" || q.Get("code_challenge_method") != "S256" || q.Get("resource") != a.url() {
		http.Error(w, "bad request: "+r.URL.RawQuery, http.StatusBadRequest)
		return
	}
	answer := url.Values{"code": {rand.Text()}, "state": q["state"], "iss": {a.issuer()}}
	a.codes[answer.Get("code")] = q
	maps.Copy(answer, a.answer)
	http.Redirect(w, r, client.redirect+"?"+answer.Encode(), http.StatusFound)
}

func (a *authority) token(r *http.Request) object {
	id, secret, basic := r.BasicAuth()
	if !basic {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	var asked url.Values
	if r.PostFormValue("grant_type") == "refresh_token" {
		a.refreshes++
		asked = a.refresh[r.PostFormValue("refresh_token")]
		delete(a.refresh, r.PostFormValue("refresh_token"))
	} else {
		asked = a.codes[r.PostFormValue("code")]
		delete(a.codes, r.PostFormValue("code"))
		sum := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
		if base64.RawURLEncoding.EncodeToString(sum[:]) != asked.Get("code_challenge") || r.PostFormValue("redirect_uri") != asked.Get("redirect_uri") {
			asked = nil
		}
	}
	if asked == nil || id != asked.Get("client_id") || secret != a.clients[id].secret || r.PostFormValue("resource") != a.url() {
		return object{"error": "invalid_grant"}
	}
	access, refresh := "access-"+rand.Text(), "refresh-"+rand.Text()
	a.access[access], a.refresh[refresh] = asked, asked
	return merged(object{"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600}, a.tokenMeta)
}

func (a *authority) protect(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a.Lock()
		asked, need := a.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")], a.needScope
		a.Unlock()
		switch {
		case asked == nil:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer resource_metadata="%s/metadata", scope="read"`, a.far.URL))
			w.WriteHeader(http.StatusUnauthorized)
		case need != "" && !slices.Contains(strings.Fields(asked.Get("scope")), need):
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope=%q`, need))
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	}
}
