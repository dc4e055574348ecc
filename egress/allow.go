package egress

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Target is where a request or a tunnel would go, after any upgrade to HTTPS.
type Target struct {
	// Host is a name in lower-case ASCII with no trailing dot, or an address with no brackets.
	Host string
	Port uint16
}

func (t Target) String() string { return net.JoinHostPort(t.Host, strconv.Itoa(int(t.Port))) }

// AllowFunc decides on a target. An error denies. Calls may overlap.
type AllowFunc func(context.Context, Target) (bool, error)

// Allowlist allows the targets that match any of the rules: "example.com",
// "example.com:443", "*.example.com", "10.0.0.0/8" or "localhost:3000-3999".
// An inward target must also be in Config.Inward.
func Allowlist(rules ...string) (AllowFunc, error) {
	for _, r := range rules {
		if strings.Contains(r, "://") {
			return nil, fmt.Errorf("egress: %q is a URL, and an allowlist holds hosts", r)
		}
	}
	policy, err := rule.Compile(&manifest.Manifest{Network: manifest.Network{Allow: rules}})
	if err != nil {
		return nil, fmt.Errorf("egress: %w", err)
	}
	return func(_ context.Context, t Target) (bool, error) {
		parsed, err := rule.ParseTarget(t.String(), 0)
		return err == nil && policy.Connect(parsed).Allowed, err
	}, nil
}

// The codes that only this package gives. The others are those of Bulkhead's audit log.
const (
	codeAllowFailed = "allow_failed"
	codeBadURL      = "bad_url"
)

// Denial says what was refused, and why.
type Denial struct {
	// Target is host:port, or a method and a URL without its query.
	Target string
	// Code is stable: "not_allowed", "inward_address", "metadata", "host_mismatch" and so on,
	// "allow_failed" if the AllowFunc gave an error, and "bad_url" from CheckURL.
	Code   string
	Reason string
}

func (d *Denial) Error() string { return "blocked " + d.Target + ": " + d.Reason }

func denial(v rule.Verdict) *Denial { return &Denial{v.Target, v.Code, v.Reason} }

// CheckURL returns a *Denial for a URL that is not http or https, or whose host
// is an inward address, localhost or a cloud's metadata service.
//
// It looks nothing up, since a name can resolve differently a moment later. To
// screen the addresses behind a name, send the request through a Proxy.
func CheckURL(rawURL string) error {
	u, err := url.Parse(rawURL)
	if err != nil {
		return &Denial{"the URL", codeBadURL, "it is malformed"}
	}
	req, err := rule.RequestFor("GET", u)
	if err != nil {
		return &Denial{"the URL", codeBadURL, err.Error()}
	}
	policy, err := rule.Compile(&manifest.Manifest{Network: manifest.Network{Mode: manifest.All}})
	if err != nil {
		return err
	}
	v, err := policy.Explain(req.Target.String())
	if err == nil && !v.Allowed {
		return denial(v)
	}
	return err
}
