package oidc

import (
	"context"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/egress/trust"
)

const (
	// Keys are fetched again once they are stale, and are of no use once they are too old.
	stale, tooOld = 5 * time.Minute, time.Hour
	// fetchGap keeps strangers' tokens from flooding the issuer.
	fetchGap     = time.Second
	fetchTimeout = 10 * time.Second
	maxDocument  = 1 << 20
	// maxKeys bounds the signature checks for one token.
	maxKeys      = 100
	leastRSABits = 2048
)

// keys follows the issuer's key set. A token that no known key signed causes a
// fetch, so a new key works at once.
type keys struct {
	issuer string
	client *http.Client
	notify func(string)

	mu       sync.Mutex
	set      []jose.JSONWebKey
	fetched  time.Time
	tried    time.Time
	failing  bool
	fetching chan struct{} // closed when the fetch under way ends
}

func newKeys(s Settings, notify func(string)) (*keys, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if s.CA != "" {
		extra, err := trust.Load(s.CA)
		if err != nil {
			return nil, fmt.Errorf("oidc.ca: %w", err)
		}
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM(extra)
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	client := &http.Client{Transport: transport, Timeout: fetchTimeout, CheckRedirect: func(r *http.Request, via []*http.Request) error {
		if len(via) > 3 {
			return errors.New("too many redirects")
		}
		return CheckURL(r.URL.String())
	}}
	return &keys{issuer: s.Issuer, client: client, notify: notify}, nil
}

var (
	errUnsigned  = errors.New("no key of the issuer has signed the token")
	errAmbiguous = fmt.Errorf("more than %d keys of the issuer could have signed the token: its kid must name one", maxKeys)
)

// try succeeds if some key of the issuer's signed the token that has this header.
func (k *keys) try(ctx context.Context, header jose.Header, signed func(jose.JSONWebKey) bool) error {
	set, age, _ := k.current()
	if age > stale {
		k.refresh()
	}
	if tryEach(set, header, signed) == nil {
		return nil
	}
	select {
	case <-k.refresh():
	case <-ctx.Done():
		return ErrUnavailable
	}
	set, _, failing := k.current()
	err := tryEach(set, header, signed)
	if err != nil && failing {
		return ErrUnavailable
	}
	return err
}

func tryEach(set []jose.JSONWebKey, header jose.Header, signed func(jose.JSONWebKey) bool) error {
	var fitting []jose.JSONWebKey
	for _, key := range set {
		if (header.KeyID == "" || header.KeyID == key.KeyID) && (key.Algorithm == "" || key.Algorithm == header.Algorithm) {
			fitting = append(fitting, key)
		}
	}
	switch {
	case len(fitting) > maxKeys:
		return errAmbiguous
	case !slices.ContainsFunc(fitting, signed):
		return errUnsigned
	}
	return nil
}

func (k *keys) current() (set []jose.JSONWebKey, age time.Duration, failing bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if age = time.Since(k.fetched); age < tooOld {
		set = k.set
	}
	return set, age, k.failing
}

// refresh starts a fetch unless one is under way.
func (k *keys) refresh() (done <-chan struct{}) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.fetching == nil {
		k.fetching = make(chan struct{})
		time.AfterFunc(time.Until(k.tried.Add(fetchGap)), k.update)
	}
	return k.fetching
}

func (k *keys) update() {
	set, err := k.fetch()
	k.mu.Lock()
	news := err != nil && !k.failing
	if k.tried, k.failing = time.Now(), err != nil; err == nil {
		k.set, k.fetched = set, k.tried
	}
	done := k.fetching
	k.fetching = nil
	k.mu.Unlock()
	if news {
		k.notify(fmt.Sprintf("can't fetch the keys of %s: %v\n  check oidc.issuer, and that this machine can reach it", k.issuer, err))
	}
	close(done)
}

func (k *keys) fetch() ([]jose.JSONWebKey, error) {
	address, err := k.discover()
	if err != nil {
		return nil, err
	}
	var document struct{ Keys []json.RawMessage }
	if err := k.get(address, &document); err != nil {
		return nil, err
	}
	var set []jose.JSONWebKey
	for _, raw := range document.Keys {
		// A kind of key that is unknown here doesn't spoil the others.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) != nil || !key.IsPublic() || key.Use != "" && key.Use != "sig" {
			continue
		}
		if public, ok := key.Key.(*rsa.PublicKey); !ok || public.N.BitLen() >= leastRSABits {
			set = append(set, key)
		}
	}
	return set, nil
}

// discover finds the key set by OpenID Connect Discovery, or else by RFC 8414.
func (k *keys) discover() (address string, err error) {
	var metadata struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	base := strings.TrimSuffix(k.issuer, "/")
	if err := k.get(base+"/.well-known/openid-configuration", &metadata); err != nil {
		u, _ := url.Parse(base) // CheckURL has passed it
		if u.Path = "/.well-known/oauth-authorization-server" + u.Path; k.get(u.String(), &metadata) != nil {
			return "", err
		}
	}
	if metadata.Issuer != k.issuer {
		return "", fmt.Errorf("it calls itself %.200q", metadata.Issuer)
	}
	if err := CheckURL(metadata.Keys); err != nil {
		return "", fmt.Errorf("its jwks_uri %w", err)
	}
	return metadata.Keys, nil
}

func (k *keys) get(address string, into any) error {
	response, err := k.client.Get(address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %d", address, response.StatusCode)
	}
	data, err := bounded.Read(response.Body, maxDocument)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return fmt.Errorf("%s is not JSON of at most 1 MiB: %w", address, err)
	}
	return nil
}
