// Package broker lets a server use a credential that it never holds. It swaps
// placeholders for secrets on the way out, and secrets for placeholders on the
// way back. Which request may carry which secret is package rule's to say.
package broker

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"

	"github.com/bulkhead/bulkhead/internal/broker/scrub"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// credentialHeaders are those that services read a credential from, and don't publish.
var credentialHeaders = [...]string{
	"Authorization", "Api-Key", "Apikey", "Api-Token", "X-Api-Key", "X-Apikey", "X-Api-Token", "X-Auth-Token", "X-Auth-Key",
	"X-Access-Token", "Private-Token", "Job-Token", "X-Subscription-Token", "X-Goog-Api-Key", "X-Figma-Token", "Circle-Token",
	"Context7-Api-Key", "Dd-Api-Key", "Dd-Application-Key", "Ocp-Apim-Subscription-Key", "X-Shopify-Access-Token",
	"X-Vault-Token", "X-Consul-Token", "X-Nomad-Token", "X-Algolia-Api-Key", "X-Honeycomb-Team", "X-Postmark-Server-Token",
	"X-Rapidapi-Key", "Xi-Api-Key", "Fastly-Key",
}

// Value is a secret that may be renewed.
type Value interface {
	Get(context.Context) (string, error)
	// Known returns the latest values, any of which a response may still echo.
	Known() []string
}

// Fixed is a Value that never changes.
type Fixed string

// Get implements Value.
func (f Fixed) Get(context.Context) (string, error) { return string(f), nil }

// Known implements Value.
func (f Fixed) Known() []string { return []string{string(f)} }

type credential struct {
	manifest.Secret
	value       Value
	placeholder string
}

// Broker holds the brokered secrets of one server.
type Broker struct {
	credentials map[string]credential
	names       []string

	mu    sync.Mutex
	pairs []scrub.Pair
	set   *scrub.Set
	// wrapped is set once a secret has left in a Basic login, which an echo may encode once more.
	wrapped bool
}

// Add brokers a secret. All are added before the first request.
func (b *Broker) Add(name string, s manifest.Secret, value Value) error {
	current := value.Known()[0]
	switch {
	case current == "" || !httpguts.ValidHeaderFieldValue(current):
		return fault.Usage("secret %s is empty or has a line break or a control character, so no request can carry it", name).
			Fix("mend its value, or set expose: true if the server must hold it")
	case s.Header+s.Format != "" && (!httpguts.ValidHeaderFieldName(s.Header) || structural(s.Header)):
		return fault.Usage("secret %s: %q is not a header that can carry a secret", name, s.Header).Fix("name one such as X-Api-Key")
	case s.Format != "" && (!httpguts.ValidHeaderFieldValue(s.Format) || !strings.Contains(s.Format, "{}")):
		return fault.Usage("secret %s: the format must be one line with {} in it", name).Fix(`write it as in "Bearer {}"`)
	}
	if b.credentials == nil {
		b.credentials = map[string]credential{}
	}
	s.Header = http.CanonicalHeaderKey(s.Header)
	b.credentials[name], b.names = credential{s, value, placeholder(name, current)}, append(b.names, name)
	return nil
}

// Placeholders maps each secret's name to what the server gets in its stead.
func (b *Broker) Placeholders() map[string]string {
	all := map[string]string{}
	for name, c := range b.credentials {
		all[name] = c.placeholder
	}
	return all
}

// Stamp puts the named secrets into a request that is about to leave. It
// returns those that it used, and the scrubber for the response. A renewal
// ends with ctx alone.
func (b *Broker) Stamp(ctx context.Context, req *http.Request, names []string) (used []string, set *scrub.Set, err error) {
	sent := slices.Clone(req.Header["Authorization"])
	wraps := false
	for _, values := range req.Header {
		wraps = wraps || slices.ContainsFunc(values, isBasic)
	}
	for _, name := range names {
		c := b.credentials[name]
		// A dry run first, so that only a request that needs the secret renews it.
		if !c.swap(req, c.placeholder) && c.Header == "" {
			continue
		}
		value, err := c.value.Get(ctx)
		if err != nil {
			return nil, nil, err
		}
		inHeader := slices.ContainsFunc(req.Header[c.Header], func(v string) bool { _, ok := c.swapIn(v, value); return ok })
		c.swap(req, value)
		switch {
		case c.Header != "" && c.Format != "":
			req.Header.Set(c.Header, strings.ReplaceAll(c.Format, "{}", value))
		case inHeader:
		case c.Header == "Authorization" && !strings.Contains(value, " "):
			req.Header.Set(c.Header, "Bearer "+value)
		case c.Header != "":
			req.Header.Set(c.Header, value)
		}
		used = append(used, name)
	}
	set = b.scrubber(wraps && len(used) > 0)
	for i, stamped := range req.Header["Authorization"] {
		if i < len(sent) && len(stamped) == len(sent[i]) && stamped != sent[i] && isBasic(stamped) {
			set = set.With(scrub.Pair{Secret: stamped[len(basic):], Placeholder: sent[i][len(basic):]})
		}
	}
	return used, set, nil
}

// scrubber covers all secrets, whatever this request carries: a service may
// echo what an earlier one did.
func (b *Broker) scrubber(wraps bool) *scrub.Set {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.wrapped = b.wrapped || wraps
	var pairs []scrub.Pair
	for _, name := range b.names {
		c := b.credentials[name]
		for _, value := range c.value.Known() {
			pair := scrub.Pair{Secret: value, Placeholder: c.placeholder}
			if pairs = append(pairs, pair); b.wrapped {
				pairs = append(pairs, pair.InBase64()...)
			}
			if login, ok := basicLogin(strings.ReplaceAll(cmp.Or(c.Format, "{}"), "{}", value)); ok {
				pairs = append(pairs, scrub.Pair{Secret: login, Placeholder: c.placeholder})
			}
		}
	}
	if b.set == nil {
		b.set = scrub.New(pairs...)
	} else if !slices.Equal(pairs, b.pairs) {
		b.set = b.set.Renew(pairs...)
	}
	b.pairs = pairs
	return b.set
}

// swap replaces the placeholder wherever this credential may go, and reports whether it found it.
func (c credential) swap(req *http.Request, value string) (found bool) {
	for name, values := range req.Header {
		if name != c.Header && !slices.Contains(credentialHeaders[:], name) {
			continue
		}
		for i, v := range values {
			if swapped, ok := c.swapIn(v, value); ok {
				values[i], found = swapped, true
			}
		}
	}
	if c.Query == "" {
		return found
	}
	// The rest of the query keeps its order and spelling.
	params := strings.Split(req.URL.RawQuery, "&")
	for i, param := range params {
		rawKey, rawValue, _ := strings.Cut(param, "=")
		key, _ := url.QueryUnescape(rawKey)
		if v, _ := url.QueryUnescape(rawValue); key == c.Query && v == c.placeholder {
			params[i], found = rawKey+"="+url.QueryEscape(value), true
		}
	}
	req.URL.RawQuery = strings.Join(params, "&")
	return found
}

const basic = "Basic "

func isBasic(v string) bool { return len(v) > len(basic) && strings.EqualFold(v[:len(basic)], basic) }

func (c credential) swapIn(header, value string) (string, bool) {
	if strings.Contains(header, c.placeholder) {
		return strings.Replace(header, c.placeholder, value, 1), true
	}
	login, ok := basicLogin(header)
	if !ok || !strings.Contains(login, c.placeholder) {
		return "", false
	}
	swapped := strings.Replace(login, c.placeholder, value, 1)
	return header[:len(basic)] + base64.StdEncoding.EncodeToString([]byte(swapped)), true
}

// basicLogin decodes a header of the scheme Basic.
func basicLogin(header string) (string, bool) {
	if !isBasic(header) {
		return "", false
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.Trim(header[len(basic):], " ="))
	return string(decoded), err == nil
}
