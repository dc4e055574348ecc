package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/oauth"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/transport/header"
	"github.com/bulkhead/bulkhead/internal/wire"
)

const (
	maxErrorBody = 256 << 10
	maxScopes    = 32
)

// statusError is an HTTP status that carries no result.
type statusError struct {
	cause  *fault.Error
	status int
	text   string
	// body is the JSON-RPC error that came with it, if one did.
	body *wire.Message
}

// do sends one HTTP request with the login's token. Any status but 2xx is an error.
func (c *conn) do(ctx context.Context, method string, u *url.URL, h http.Header, body []byte) (*http.Response, error) {
	var token string
	for retried := false; ; retried = true {
		refused := token
		if c.account != nil {
			var err error
			if token, err = c.account.Token(ctx, refused); err != nil {
				return nil, err
			}
			if retried && token == refused {
				return nil, c.unauthorized()
			}
			if h.Del("Authorization"); token != "" {
				h.Set("Authorization", "Bearer "+token)
			}
		}
		resp, err := c.site.Messages.Do(ctx, method, u, h, body)
		if err != nil || resp.StatusCode/100 == 2 {
			return resp, err
		}
		err = c.refusal(resp)
		resp.Body.Close()
		if resp.StatusCode != http.StatusUnauthorized || c.account == nil || retried {
			return nil, err
		}
		c.account.Reload()
	}
}

// hand posts a message that the server only has to accept.
func (c *conn) hand(ctx context.Context, u *url.URL, h http.Header, m *wire.Message) error {
	resp, err := c.do(ctx, http.MethodPost, u, h, m.Bytes())
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	drain(resp.Body)
	return nil
}

func (c *conn) unauthorized() error {
	if c.manifest.Listens != nil {
		return fault.New(fault.ExitFailed, "credentials_refused", "%s asks for credentials", c.site.Origin).
			Fix("give them under headers, or turn the server's own check off: only the gateway can reach it")
	}
	if c.account == nil {
		return fault.New(fault.ExitFailed, "credentials_refused", "%s refuses the Authorization header", c.site.Origin).Fix("check the server's secret, or its headers")
	}
	return c.account.Required(fmt.Sprintf("%s asks for a login", c.site.Origin))
}

func (c *conn) refusal(resp *http.Response) error {
	challenge := oauth.Challenge(resp.Header)
	switch {
	case resp.StatusCode == http.StatusUnauthorized:
		return c.unauthorized()
	case resp.StatusCode == http.StatusForbidden && challenge["error"] == "insufficient_scope" && c.account != nil:
		scopes := strings.Fields(text.Line(text.Cut(c.site.Mask(challenge["scope"]), 2048)))
		return c.account.Required("the login lacks a scope that this request needs", scopes[:min(len(scopes), maxScopes)]...)
	}
	data, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody)) // the status is enough
	e := &statusError{status: resp.StatusCode, text: c.site.Mask(string(data))}
	if m, err := wire.Parse([]byte(e.text)); err == nil && m.Failed() {
		e.body = m
	}
	said := ""
	if header.MediaType(resp.Header.Get("Content-Type")) != "text/html" && len(data) > 0 {
		said = ": " + text.Line(text.Cut(strings.TrimSpace(e.text), 300))
	}
	e.cause = fault.New(fault.ExitFailed, "remote_status", "%s answered %d %s%s", c.site.Origin, e.status, http.StatusText(e.status), said)
	if e.status < http.StatusBadRequest || e.status == http.StatusNotFound || e.status == http.StatusMethodNotAllowed {
		e.cause = e.cause.Fix("check the server's url")
	}
	return e
}

func (e *statusError) Error() string { return e.cause.Error() }

func (e *statusError) Unwrap() error { return e.cause }

func statusOf(err error) int {
	if e, ok := errors.AsType[*statusError](err); ok {
		return e.status
	}
	return 0
}

// refusedForGood reports a status that asking again would not change.
func refusedForGood(err error) bool {
	switch status := statusOf(err); status {
	case 0, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return false
	default:
		return status < http.StatusInternalServerError || status == http.StatusNotImplemented
	}
}

func (c *conn) broken(format string, args ...any) *fault.Error {
	return fault.New(fault.ExitFailed, "remote_failed", "%s %s", c.site.Origin, c.site.Mask(fmt.Sprintf(format, args...)))
}

func postHeader() http.Header {
	return http.Header{"Content-Type": {header.JSON}, "Accept": {header.JSON + ", " + header.EventStream}}
}
