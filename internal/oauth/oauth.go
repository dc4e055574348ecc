// Package oauth logs a person in to a remote server, and keeps the tokens fresh.
//
// It does not use go-sdk's auth packages, which screen addresses by rules of
// their own and would refuse a private one that the manifest grants.
package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/atomicfile"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/secret"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/transport/reach"
)

const (
	grantVersion   = 1
	requestTimeout = 30 * time.Second
)

// Account is a person's login to one server. It is safe for concurrent use,
// and beside other processes.
type Account struct {
	dirs     dirs.Dirs
	manifest *manifest.Manifest
	site     *reach.Site

	mu     sync.Mutex
	loaded bool
	grant  grant
}

// NewAccount touches nothing until it is used.
func NewAccount(d dirs.Dirs, m *manifest.Manifest, site *reach.Site) *Account {
	return &Account{dirs: d, manifest: m, site: site}
}

// grant is a login as the secret store holds it. Its zero value is no login.
type grant struct {
	Version int `json:"version"`
	// URL is the server that the tokens are for. They are sent to no other.
	URL      string `json:"url"`
	Resource string `json:"resource"`
	Issuer   string `json:"issuer"`
	// TokenEndpoint is fixed at login, so that no later discovery can redirect the refresh token.
	TokenEndpoint string    `json:"token_endpoint"`
	Client        client    `json:"client"`
	Scopes        []string  `json:"scopes,omitempty"`
	AccessToken   string    `json:"access_token"`
	RefreshToken  string    `json:"refresh_token,omitempty"`
	RefreshAt     time.Time `json:"refresh_at,omitzero"`
	Expires       time.Time `json:"expires,omitzero"`
}

func passed(t time.Time) bool { return !t.IsZero() && time.Now().After(t) }

// Token returns the access token, or nothing if there is no login. Refused is
// a token that the server has just turned down, or else empty.
func (a *Account) Token(ctx context.Context, refused string) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	usable := func() bool {
		return a.grant.AccessToken == "" || a.grant.AccessToken != refused && !passed(a.grant.RefreshAt)
	}
	if !a.loaded {
		if err := a.load(ctx); err != nil {
			return "", err
		}
	}
	if usable() {
		return a.grant.AccessToken, nil
	}
	// A refresh token may work only once, so its successor must not be lost to a cancelled call.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*requestTimeout)
	defer cancel()
	err := a.locked(ctx, func() error {
		if err := a.load(ctx); err != nil || usable() {
			return err
		}
		return a.refresh(ctx)
	})
	if err != nil && (a.grant.AccessToken == refused || passed(a.grant.Expires)) {
		return "", err
	}
	return a.grant.AccessToken, nil
}

// Reload makes the next Token read the store, where a login may have appeared.
func (a *Account) Reload() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.loaded = false
}

func (a *Account) refresh(ctx context.Context) error {
	if a.grant.RefreshToken == "" {
		return a.Required("the login has expired")
	}
	next, err := a.exchange(ctx, a.grant, map[string]string{"grant_type": "refresh_token", "refresh_token": a.grant.RefreshToken})
	if denied, ok := errors.AsType[*serverError](err); ok && denied.final() {
		return a.Required("the login can't be renewed: " + denied.Error())
	} else if err != nil {
		return err
	}
	return a.save(ctx, next)
}

// Required is the error that asks a person to log in, with these scopes at least.
func (a *Account) Required(reason string, scopes ...string) error {
	words := a.dirs.Command("login", a.manifest.Name)
	onLine, then := a.manifest.Origin.File == "" && a.manifest.Remote.Note != "", ""
	if onLine { // which is not repeated here, since it may hold a token
		words, then = a.dirs.Command("login", "--name", a.manifest.Name), " -- followed by the same mcp-remote line"
	}
	for _, scope := range scopes {
		words = append(words, "--scope", scope)
	}
	if !onLine && !a.manifest.Origin.DefaultFile {
		words = append(words, "--config", a.manifest.Origin.File)
	}
	return fault.New(fault.ExitFailed, "login_required", "%s", reason).Fix("to log in: %s%s", text.Shell(words...), then)
}

// Logout removes the stored login, and reports whether there was one.
func Logout(ctx context.Context, d dirs.Dirs, m *manifest.Manifest) (bool, error) {
	a := &Account{dirs: d, manifest: m}
	err := a.locked(ctx, func() error { return secret.OpenStore(d).Remove(ctx, a.key()) })
	if errors.Is(err, secret.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// key names the login in the secret store. Two configs may use one name for two servers.
func (a *Account) key() string {
	return fmt.Sprintf("oauth:%s:%.4x", a.manifest.Name, sha256.Sum256([]byte(a.manifest.Remote.URL)))
}

func (a *Account) load(ctx context.Context) error {
	stored, err := secret.OpenStore(a.dirs).Get(ctx, a.key())
	if err != nil && !errors.Is(err, secret.ErrNotFound) {
		return err
	}
	var g grant
	switch err := json.Unmarshal([]byte(stored), &g); {
	case g.Version > grantVersion:
		return fault.New(fault.ExitFailed, "login_newer", "a newer Bulkhead stored this server's login").Fix("upgrade Bulkhead")
	case err != nil || g.URL != a.manifest.Remote.URL:
		g = grant{}
	}
	a.use(g)
	return nil
}

func (a *Account) save(ctx context.Context, g grant) error {
	a.use(g)
	data, err := json.Marshal(g)
	if err != nil {
		return err
	}
	return secret.OpenStore(a.dirs).Set(ctx, a.key(), string(data))
}

func (a *Account) use(g grant) {
	a.grant, a.loaded = g, true
	a.site.Hide(g.AccessToken)
	a.site.Hide(g.RefreshToken)
}

// locked runs change while no other process changes this login.
func (a *Account) locked(ctx context.Context, change func() error) error {
	unlock, err := atomicfile.Lock(ctx, filepath.Join(a.dirs.State, "oauth", fmt.Sprintf("%.8x.lock", sha256.Sum256([]byte(a.key())))), 4*requestTimeout)
	if err != nil {
		return fmt.Errorf("locking the login: %w", err)
	}
	defer unlock()
	return change()
}
