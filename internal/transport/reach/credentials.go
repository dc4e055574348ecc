package reach

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/bulkhead/bulkhead/internal/broker/scrub"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/secret"
)

const (
	// A shorter value of a plain header is more likely a word than a credential.
	minMasked = 8
	maxMasked = 32
)

// credentials is what the manifest adds to each request, and what is masked in answers.
type credentials struct {
	plain   http.Header
	secrets map[string]manifest.Secret
	values  secret.Set
	// taken holds the headers that are set, each with what sets it.
	taken map[string]string

	mu sync.Mutex
	// fixed holds the credentials in plain headers, and hidden the others, the last used last.
	fixed, hidden []string
	masker        *scrub.Set
}

func newCredentials(ctx context.Context, d dirs.Dirs, m *manifest.Manifest, allowed []string) (*credentials, error) {
	c := &credentials{plain: http.Header{}, secrets: m.Secrets, taken: map[string]string{}}
	for name, value := range m.Remote.Headers {
		c.plain.Set(name, value)
		c.taken[http.CanonicalHeaderKey(name)] = "headers"
		if words := strings.Fields(value); manifest.IsCredentialHeader(name) && len(words) > 0 && len(words[len(words)-1]) >= minMasked {
			c.fixed = append(c.fixed, words[len(words)-1])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Secrets)) {
		if !slices.Contains(allowed, name) {
			return nil, fault.Usage("secret %s has hosts that leave out the server's url, and goes nowhere else", name).Fix("remove its hosts")
		}
		if header := headerOf(m.Secrets[name]); header != "" {
			if other, taken := c.taken[header]; taken {
				return nil, fault.Usage("both %s and secret %s set the header %s", other, name, header).Fix("give the secret a header of its own")
			}
			c.taken[header] = "secret " + name
		}
	}
	c.remask()
	var err error
	c.values, err = secret.Resolve(ctx, d, m.Secrets)
	return c, err
}

// headerOf is empty for a secret that goes in the query alone.
func headerOf(s manifest.Secret) string {
	if s.Header == "" && s.Query != "" {
		return ""
	}
	return http.CanonicalHeaderKey(cmp.Or(s.Header, "Authorization"))
}

func (c *credentials) any() bool { return len(c.plain)+len(c.secrets) > 0 }

// SetsAuthorization reports whether the manifest fills that header, which leaves no room for OAuth.
func (s *Site) SetsAuthorization() bool { return s.credentials.taken["Authorization"] != "" }

func (s *Site) stamp(req *http.Request) error {
	c := s.credentials
	for name, values := range c.plain {
		// A copied config may list Accept or Content-Type, which are the protocol's.
		if req.Header[name] == nil {
			req.Header[name] = values
		}
	}
	for name, spec := range c.secrets {
		value, err := c.values[name].Get(req.Context())
		if err != nil {
			return err
		}
		c.hide(value)
		if spec.Query != "" {
			query := req.URL.Query()
			query.Set(spec.Query, value)
			req.URL.RawQuery = query.Encode()
		}
		if header := headerOf(spec); header != "" {
			req.Header.Set(header, strings.ReplaceAll(formatOf(spec, value), "{}", value))
		}
		if err := s.journal.SecretUsed(name, s.Origin.Target); err != nil {
			return err
		}
	}
	return nil
}

func formatOf(s manifest.Secret, value string) string {
	if headerOf(s) == "Authorization" && !strings.Contains(value, " ") {
		return cmp.Or(s.Format, "Bearer {}")
	}
	return cmp.Or(s.Format, "{}")
}

// Hide has a token masked from now on.
func (s *Site) Hide(token string) { s.credentials.hide(token) }

// Mask replaces the credentials in text that a server sent.
func (s *Site) Mask(text string) string {
	if s.box != nil {
		text = s.box.Mask(text)
	}
	c := s.credentials
	c.mu.Lock()
	masker := c.masker
	c.mu.Unlock()
	if masker == nil {
		return text
	}
	return masker.String(text)
}

func (c *credentials) hide(value string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.hidden, value); i >= 0 {
		c.hidden = append(slices.Delete(c.hidden, i, i+1), value)
	} else if value != "" {
		c.hidden = append(c.hidden[max(0, len(c.hidden)+1-maxMasked):], value)
		c.remask()
	}
}

func (c *credentials) remask() {
	var pairs []scrub.Pair
	for _, v := range slices.Concat(c.fixed, c.hidden) {
		// The bare token goes first, or it would be shown as the tail of the whole value's mask.
		if _, token, ok := strings.Cut(v, " "); ok && len(token) >= minMasked {
			pairs = append(pairs, maskOf(token))
		}
		pairs = append(pairs, maskOf(v))
	}
	if pairs != nil {
		c.masker = scrub.New(pairs...)
	}
}

func maskOf(value string) scrub.Pair {
	return scrub.Pair{Secret: value, Placeholder: "[secret]" + strings.Repeat("*", len(value))}
}
