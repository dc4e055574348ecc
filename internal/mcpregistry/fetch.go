package mcpregistry

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/egress/dial"
	"github.com/bulkhead/bulkhead/internal/egress/trust"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/secret"
	"github.com/bulkhead/bulkhead/internal/version"
)

const (
	maxAnswer      = 32 << 20
	attempts       = 4
	firstPause     = 250 * time.Millisecond
	longestPause   = 30 * time.Second
	requestTimeout = 30 * time.Second
	maxRedirects   = 5
)

// codeUnavailable marks the failures that pass, for which the cache may stand in.
const codeUnavailable = "registry_unavailable"

// fetcher makes the requests of one search or look-up.
type fetcher struct {
	Client
	http    *http.Client
	token   string
	offline error // set once the cache has stood in
}

func (c Client) open() (*fetcher, error) {
	var roots []byte
	if c.Registry.CA != "" {
		var err error
		if roots, err = trust.Load(c.Registry.CA); err != nil {
			return nil, err
		}
	}
	dialer := dial.New(c.Dirs, roots)
	return &fetcher{Client: c, http: &http.Client{
		Transport: dialer.Transport(keeper{dialer, c.Registry.Token != nil}), Timeout: requestTimeout,
		CheckRedirect: func(req *http.Request, via []*http.Request) error {
			if first := via[0].URL; len(via) > maxRedirects || req.URL.Scheme != first.Scheme || req.URL.Host != first.Host {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}}, nil
}

func (f *fetcher) close() { f.http.CloseIdleConnections() }

func (f *fetcher) readToken(ctx context.Context) error {
	if f.Registry.Token == nil || f.token != "" {
		return nil
	}
	const name = "registry.token"
	set, err := secret.Resolve(ctx, f.Dirs, map[string]manifest.Secret{name: {From: *f.Registry.Token}})
	if err == nil {
		f.token, err = set[name].Get(ctx)
	}
	if err == nil && !httpguts.ValidHeaderFieldValue(f.token) {
		err = fault.Usage("%s has a line break or another control character", name).Fix("check its source")
	}
	return err
}

// download tries again while the failure is one that passes.
func (f *fetcher) download(ctx context.Context, path string) ([]byte, error) {
	if err := f.readToken(ctx); err != nil {
		return nil, err
	}
	for try, pause := 1, firstPause; ; try, pause = try+1, pause*2 {
		data, asked, err := f.attempt(ctx, path)
		if err == nil || fault.From(err).Code != codeUnavailable || try == attempts {
			return data, err
		}
		if asked > longestPause {
			return nil, fault.From(err).Fix("it asks to be tried again in %s", asked.Round(time.Second))
		}
		select {
		case <-time.After(max(pause, asked)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// attempt never quotes an error's body, which might echo the token.
func (f *fetcher) attempt(ctx context.Context, path string) (data []byte, retryAfter time.Duration, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, f.Registry.URL+path, nil)
	if err != nil {
		return nil, 0, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", "bulkhead/"+version.String())
	if f.token != "" && strings.Contains(f.token, " ") {
		req.Header.Set("Authorization", f.token)
	} else if f.token != "" {
		req.Header.Set("Authorization", "Bearer "+f.token)
	}
	resp, err := f.http.Do(req)
	if err != nil {
		return nil, 0, f.unreachable(ctx, errors.Unwrap(err))
	}
	defer resp.Body.Close()
	refusal := func(code string) *fault.Error {
		return fault.New(fault.ExitFailed, code, "the registry %s answered %d %s", f.Registry.URL, resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	switch status := resp.StatusCode; {
	case status == http.StatusOK:
	case status == http.StatusNotFound, status == http.StatusGone:
		return nil, 0, refusal(CodeNotFound).Fix("check the registry's URL")
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return nil, 0, refusal("registry_refused").Fix("check registry.url and registry.token in the config")
	case status == http.StatusTooManyRequests, status == http.StatusRequestTimeout, status >= 500:
		return nil, pauseIn(resp.Header.Get("Retry-After")), refusal(codeUnavailable).Fix("try again later")
	case status/100 == 3:
		return nil, 0, refusal("registry_bad_answer").Fix("at most %d redirects are followed, and only within its origin; name the registry by its final URL", maxRedirects)
	default:
		return nil, 0, refusal("registry_bad_answer").Fix("check the registry's URL")
	}
	if data, err = bounded.Read(resp.Body, maxAnswer); errors.Is(err, bounded.ErrTooLarge) {
		return nil, 0, f.badAnswer(err)
	} else if err != nil {
		return nil, 0, f.unreachable(ctx, err)
	}
	if len(f.token) >= 8 {
		data = []byte(strings.ReplaceAll(string(data), f.token, "…"))
	}
	return data, 0, nil
}

func (f *fetcher) unreachable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if _, blocked := errors.AsType[*rule.Blocked](err); blocked {
		return fault.From(err)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.New(fault.ExitFailed, "registry_untrusted", "can't trust the registry %s: %s", f.Registry.URL, prose(err.Error())).
			Fix("if a private CA signed its certificate, name that CA's file in registry.ca")
	}
	return fault.New(fault.ExitFailed, codeUnavailable, "can't reach the registry %s: %s", f.Registry.URL, prose(err.Error())).
		Fix("check the network, HTTPS_PROXY and the registry's URL")
}

func (f *fetcher) badAnswer(err error) error {
	return fault.New(fault.ExitFailed, "registry_bad_answer", "the answer of the registry %s is refused: %w", f.Registry.URL, err).
		Fix("check that the URL is that of an MCP registry")
}

// pauseIn reads a Retry-After, which is a number of seconds or a date.
func pauseIn(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}
