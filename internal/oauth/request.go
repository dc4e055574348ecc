package oauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/bulkhead/bulkhead/internal/bounded"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/text"
	"github.com/bulkhead/bulkhead/internal/transport/header"
)

const maxDocument = 1 << 20

// serverError is an answer that is not the document asked for.
type serverError struct {
	host        string
	status      int
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *serverError) Error() string {
	words := strings.TrimSuffix(cmp.Or(e.Code, fmt.Sprint("status ", e.status))+": "+e.Description, ": ")
	return e.host + " answered " + text.Line(text.Cut(words, 300))
}

// final reports a refusal in the words of RFC 6749, which asking again would not
// change. Any other answer may be a proxy's, or a passing fault.
func (e *serverError) final() bool {
	return e.Code != "" && e.Code != "server_error" && e.status < http.StatusInternalServerError
}

// busy reports an answer that says nothing of what was asked.
func (e *serverError) busy() bool {
	switch e.status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return e.Code == "temporarily_unavailable"
}

// unavailable hides e's type, so that nobody takes it for a refusal or a missing document.
func unavailable(e *serverError) *fault.Error {
	return fault.New(fault.ExitFailed, "login_unavailable", "%s", e.Error()).Fix("try again later")
}

// fetch decodes a JSON answer into result. With a body, it is a POST.
func (a *Account) fetch(ctx context.Context, address string, h http.Header, body []byte, result any) error {
	u, err := url.Parse(address)
	if err != nil {
		return failed("%s is not a URL", shown(address))
	}
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	h.Set("Accept", header.JSON)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := a.site.Auth.Do(ctx, method, u, h, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	data, err := bounded.Read(resp.Body, maxDocument)
	tooLarge := errors.Is(err, bounded.ErrTooLarge)
	if err != nil && !tooLarge {
		return failed("the answer of %s broke off: %v", u.Host, err)
	}
	refusal := &serverError{host: u.Host, status: resp.StatusCode}
	_ = json.Unmarshal(data, refusal) // the status is enough
	refusal.Code, refusal.Description = a.site.Mask(refusal.Code), a.site.Mask(refusal.Description)
	if refusal.busy() {
		return unavailable(refusal)
	}
	// Some servers send their errors with status 200.
	if resp.StatusCode/100 != 2 || refusal.Code != "" {
		return refusal
	}
	if tooLarge {
		refusal.Description = fmt.Sprintf("more than %d MiB", maxDocument>>20)
		return refusal
	}
	if json.Unmarshal(data, result) != nil {
		refusal.Description = "not the JSON that was asked for"
		return refusal
	}
	return nil
}

func failed(format string, args ...any) *fault.Error {
	return fault.New(fault.ExitFailed, "login_failed", format, args...)
}

// shown quotes text that a server chose.
func shown(s string) string { return fmt.Sprintf("%q", text.Cut(s, 200)) }
