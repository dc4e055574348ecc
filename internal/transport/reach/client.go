package reach

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/bulkhead/bulkhead/internal/egress/dial"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/version"
)

const maxRedirects = 5

// Client sends requests under one policy.
type Client struct {
	site   *Site
	policy *rule.Policy
	auth   bool
	strict keeper
	// Requests with credentials have connections of their own, screened more strictly.
	open, confidential *dial.Transport
	// inside takes the place of them, and of the policy, for a server in a sandbox.
	inside *http.Transport
}

func newClient(s *Site, dialer *dial.Dialer, policy *rule.Policy, auth bool) *Client {
	strict := keeper{s, dialer, policy, true}
	return &Client{
		site: s, policy: policy, auth: auth, strict: strict,
		open:         dialer.Transport(keeper{s, dialer, policy, false}),
		confidential: dialer.Transport(strict),
	}
}

// Do sends a request and follows its redirects. Its errors hold no secret.
func (c *Client) Do(ctx context.Context, method string, u *url.URL, h http.Header, body []byte) (*http.Response, error) {
	from, err := OriginOf(u)
	if err != nil {
		return nil, err
	}
	for at, hops := from, 0; ; hops++ {
		header := h.Clone()
		if at != from {
			header.Del("Authorization")
		}
		resp, err := c.send(ctx, method, at, u, header, body)
		if err != nil || !follows(method, resp) {
			return resp, err
		}
		resp.Body.Close()
		was := at
		if u, err = u.Parse(resp.Header.Get("Location")); err == nil {
			at, err = OriginOf(u)
		}
		switch {
		case err != nil:
			return nil, c.site.badRedirect(was, "to what is not a plain http or https URL")
		case hops == maxRedirects:
			return nil, c.site.badRedirect(was, fmt.Sprintf("more than %d times", maxRedirects))
		case was.TLS && !at.TLS:
			return nil, c.site.badRedirect(was, "from https to http")
		case at != from && c.auth && body != nil:
			return nil, c.site.badRedirect(was, "a request with credentials to another origin")
		}
	}
}

// follows leaves out the redirects that would turn a POST into a GET.
func follows(method string, resp *http.Response) bool {
	switch resp.StatusCode {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther:
		return method == http.MethodGet
	}
	return false
}

func (s *Site) badRedirect(from Origin, how string) error {
	f := fault.New(fault.ExitFailed, "bad_redirect", "%s redirects %s", from, how).Fix("check the server's url")
	if s.journal != nil {
		s.journal.Blocked(rule.Verdict{Target: from.String(), Code: f.Code, Reason: f.Reason, Remedy: f.Remedy})
	}
	return f
}

func (c *Client) send(ctx context.Context, method string, at Origin, u *url.URL, h http.Header, body []byte) (*http.Response, error) {
	target := *u
	req := (&http.Request{Method: method, URL: &target, Header: h, ContentLength: int64(len(body))}).WithContext(ctx)
	if len(body) > 0 {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		req.Body, _ = req.GetBody()
	}
	if c.inside != nil {
		return c.sendInside(at, req)
	}
	if v := c.policy.Request(rule.Request{Target: at.Target, TLS: at.TLS, Method: method, Path: rule.WirePath(u)}); !v.Allowed {
		c.site.journal.Blocked(v)
		return nil, c.site.failure(at, v.Err())
	}
	transport := c.open
	if c.auth || h.Get("Authorization") != "" {
		transport = c.confidential
	}
	if at == c.site.Origin && c.site.credentials.any() {
		transport = c.confidential
		if err := c.site.stamp(req); err != nil {
			return nil, err
		}
	}
	if h.Get("User-Agent") == "" {
		h.Set("User-Agent", "bulkhead/"+version.String())
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return nil, c.site.failure(at, err)
	}
	return resp, nil
}
