package reach

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
)

// Sandbox is where a server listens.
type Sandbox interface {
	Dial(ctx context.Context, port uint16) (net.Conn, error)
	Mask(text string) string
}

// Inside is the way to a server in a sandbox. Its requests go to the url's port
// there, and nowhere else. They carry its headers, and none of its secrets.
func Inside(ctx context.Context, at *manifest.Remote, box Sandbox) (*Site, error) {
	m := &manifest.Manifest{Remote: at}
	u, origin, err := parseURL(m)
	if err != nil {
		return nil, err
	}
	s := &Site{URL: u, Origin: origin, box: box}
	s.Messages = &Client{site: s, inside: &http.Transport{
		DialContext:        func(ctx context.Context, _, _ string) (net.Conn, error) { return box.Dial(ctx, origin.Target.Port) },
		DisableCompression: true,
		// Shorter than servers' own, since a POST that meets their close can't be sent again.
		IdleConnTimeout:     time.Second,
		MaxIdleConnsPerHost: 16,
	}}
	s.credentials, err = newCredentials(ctx, dirs.Dirs{}, m, nil)
	return s, err
}

func (c *Client) sendInside(at Origin, req *http.Request) (*http.Response, error) {
	if at != c.site.Origin {
		return nil, c.site.badRedirect(c.site.Origin, "away from its own port")
	}
	if err := c.site.stamp(req); err != nil {
		return nil, err
	}
	resp, err := c.inside.RoundTrip(req)
	if err != nil {
		return nil, fault.New(fault.ExitFailed, "unreachable", "no answer from %s in its sandbox: %s", at, c.site.Mask(err.Error())).
			Fix("check that the server speaks plain HTTP there")
	}
	return resp, nil
}
