package manifest

// Mode says how much of the network a server has.
type Mode string

// The network modes.
const (
	None      Mode = "none"
	Allowlist Mode = "allowlist"
	All       Mode = "all"
	Direct    Mode = "direct"
)

// Idle says what network a server has between calls. The zero value is all that its rules allow.
type Idle string

// IdleNone leaves it none.
const IdleNone Idle = "none"

// Network holds rules as they were written. Package rule gives them meaning.
type Network struct {
	Mode    Mode     `json:"mode"`
	Allow   []string `json:"allow,omitempty"`
	Deny    []string `json:"deny,omitempty"`
	Private []string `json:"private,omitempty"`
	Idle    Idle     `json:"idle,omitempty"`
	// Learning marks a mode all that stands in for an allowlist. It then opens no private name, and no host of a tool's rule.
	Learning bool `json:"learning,omitempty"`
	// CA is a PEM file of roots that both the gateway and the sandbox trust.
	CA string `json:"ca,omitempty"`
	// Quiet names hosts, such as for telemetry, whose refusal goes to the audit log alone.
	Quiet []string `json:"-"`
	// Proxy is the one in a package manager's settings, for an install.
	Proxy Proxy `json:"-"`
}

// Proxy takes the place of HTTPS_PROXY and HTTP_PROXY, if URL is set.
type Proxy struct {
	URL    string // it may hold a password
	Except string // as in NO_PROXY
}
