package endpoint

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const metadataPath = "/.well-known/oauth-protected-resource"

// Door says whose a request is.
type Door interface {
	// Admit takes the bearer token, which is empty if none came. An error that is
	// not a *Denial means that the token is no good.
	Admit(ctx context.Context, token string) (Pass, error)
	// Resource is nil unless clients get their tokens from an issuer.
	Resource() *Resource
}

// Pass lets one request in.
type Pass struct {
	Room *Room
	// Expires, if set, is when the streams that only listen end.
	Expires time.Time
}

// Resource is what a client needs to get a token: see RFC 9728.
type Resource struct {
	// URL is empty if the endpoint is whatever the request calls it.
	URL, Issuer string
	Scopes      []string
}

// Denial is the refusal of a request whose token may be good.
type Denial struct {
	Status int
	// LacksScope tells the client to ask its issuer for more.
	LacksScope bool
	Err        error
}

func (d *Denial) Error() string { return d.Err.Error() }

// tokenDoor leads whoever has the one token to the one room.
type tokenDoor struct {
	room *Room
	open bool
	sum  [sha256.Size]byte
}

func (d tokenDoor) Admit(_ context.Context, token string) (Pass, error) {
	if sum := sha256.Sum256([]byte(token)); d.open || subtle.ConstantTimeCompare(sum[:], d.sum[:]) == 1 {
		return Pass{Room: d.room}, nil
	}
	return Pass{}, errors.New("the bearer token is missing or wrong\n  send Authorization: Bearer TOKEN, with the value of BULKHEAD_TOKEN or of the file that Bulkhead named at its start")
}

func (tokenDoor) Resource() *Resource { return nil }

// sessionLimit is the Meter of an endpoint with no tenants.
type sessionLimit int

func (sessionLimit) Request(int) error { return nil }

func (sessionLimit) Call(string) (time.Duration, error) { return 0, nil }

func (most sessionLimit) Session(open int, evict func() bool) error {
	if open <= int(most) || evict() {
		return nil
	}
	return fmt.Errorf("%d sessions are open already\n  end one, or start Bulkhead with a higher --max-sessions", most)
}

// admit asks the door, and words its refusal as RFC 6750 does.
func admit(door Door, w http.ResponseWriter, r *http.Request) (Pass, *refusal) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	pass, err := door.Admit(r.Context(), token)
	if err == nil {
		return pass, nil
	}
	status, challenge := http.StatusUnauthorized, `Bearer realm="bulkhead"`
	switch denial, denied := errors.AsType[*Denial](err); {
	case denied && !denial.LacksScope:
		return Pass{}, refuse(denial.Status, "%v", err)
	case denied:
		status, challenge = denial.Status, challenge+`, error="insufficient_scope"`
	case token != "":
		challenge += `, error="invalid_token"`
	}
	if resource := door.Resource(); resource != nil {
		u := resource.url(r)
		u.Path, u.RawPath, u.RawQuery = metadataPath+strings.TrimSuffix(u.Path, "/"), "", ""
		challenge += fmt.Sprintf(`, resource_metadata=%q`, u)
		if len(resource.Scopes) > 0 {
			challenge += fmt.Sprintf(`, scope=%q`, strings.Join(resource.Scopes, " "))
		}
	}
	w.Header().Set("WWW-Authenticate", challenge)
	return Pass{}, refuse(status, "%v", err)
}

func (res *Resource) url(r *http.Request) *url.URL {
	if u, err := url.Parse(res.URL); err == nil && res.URL != "" {
		return u
	}
	return &url.URL{Scheme: schemeOf(r), Host: r.Host, Path: mcpPath}
}

func (res *Resource) describe(w http.ResponseWriter, r *http.Request) {
	document, _ := json.Marshal(struct { // strings always encode
		Resource string   `json:"resource"`
		Issuers  []string `json:"authorization_servers"`
		Scopes   []string `json:"scopes_supported,omitempty"`
		Methods  []string `json:"bearer_methods_supported"`
	}{res.url(r).String(), []string{res.Issuer}, res.Scopes, []string{"header"}})
	writeJSON(w, http.StatusOK, append(document, '\n'))
}
