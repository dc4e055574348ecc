package manifest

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
}

// OAuth holds what `bulkhead login` can't discover.
type OAuth struct {
	ClientID     string   `json:"client_id,omitempty"`
	ClientSecret *Source  `json:"client_secret,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
	// CallbackPort fixes the loopback port of a registered client's redirect.
	CallbackPort int `json:"callback_port,omitempty"`
}
