package manifest

import (
	"cmp"
	"slices"
	"strings"
)

// Transport is the protocol that a remote server speaks.
type Transport string

// The transports. The zero value tries Streamable HTTP, then HTTP+SSE.
const (
	Streamable Transport = "http"
	SSE        Transport = "sse"
)

// Remote is a server that is reached by URL. The manifest's secrets become its headers.
type Remote struct {
	URL       string            `json:"url"`
	Transport Transport         `json:"transport,omitempty"`
	Headers   map[string]string `json:"-"` // values may be tokens
	OAuth     OAuth             `json:"oauth,omitzero"`
	// Note is said at the start of a server that was written as something else.
	Note string `json:"-"`
}

// OAuth holds what `bulkhead login` can't discover.
type OAuth struct {
	ClientID     string   `json:"client_id,omitempty"`
	ClientSecret *Source  `json:"client_secret,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
	// CallbackPort fixes the loopback port of a registered client's redirect.
	CallbackPort int `json:"callback_port,omitempty"`
}

// Headers are those that go to the server's url, remote or not.
func (m *Manifest) Headers() map[string]string {
	if at := cmp.Or(m.Remote, m.Listens); at != nil {
		return at.Headers
	}
	return nil
}

// IsCredentialHeader goes by a header's name.
func IsCredentialHeader(header string) bool {
	header = strings.ToLower(header)
	return slices.ContainsFunc([]string{"auth", "key", "token", "secret", "password", "cookie"}, func(word string) bool { return strings.Contains(header, word) })
}
