package oauth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/listeners"
	"github.com/bulkhead/bulkhead/internal/fault"
)

const (
	callbackPath = "/callback"
	loginTimeout = 10 * time.Minute
)

// callback is where the browser brings the authorization server's answer.
type callback struct {
	uri, state string
	server     *http.Server
	answers    chan url.Values
}

func listen(d dirs.Dirs, port int) (*callback, error) {
	l, err := listeners.Listen(d, fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return nil, failed("can't wait for the browser: %w", err).Fix("free that port, or change oauth.callback_port")
	}
	c := &callback{uri: "http://" + l.Addr().String() + callbackPath, state: rand.Text(), answers: make(chan url.Values, 1)}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: requestTimeout}
	go func() { _ = c.server.Serve(l) }() // it ends with close
	return c, nil
}

func (c *callback) close() { _ = c.server.Close() }

// ServeHTTP ignores a request without the state, which any web page can send.
func (c *callback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := r.URL.Query()
	if r.URL.Path != callbackPath || subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(c.state)) != 1 {
		http.Error(w, "This is not the login that Bulkhead is waiting for.", http.StatusBadRequest)
		return
	}
	const page = "Bulkhead has the answer. Close this tab, and see the terminal for the outcome.\n"
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", fmt.Sprint(len(page)))
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprint(w, page)
	_ = http.NewResponseController(w).Flush()
	select {
	case c.answers <- answer:
	default:
	}
}

// wait returns the authorization code.
func (c *callback) wait(ctx context.Context, as authority) (string, error) {
	var answer url.Values
	select {
	case answer = <-c.answers:
	case <-ctx.Done():
		return "", ctx.Err()
	case <-time.After(loginTimeout):
		return "", fault.New(fault.ExitTimeout, "login_timeout", "the browser did not come back within %v", loginTimeout).Fix("log in again")
	}
	switch {
	// RFC 9207: the code of one issuer must not be shown to another.
	case (as.SendsIssuer || answer.Has("iss")) && answer.Get("iss") != as.Issuer:
		return "", failed("the answer comes from the issuer %s, not from %s", shown(answer.Get("iss")), shown(as.Issuer))
	case answer.Has("error"):
		return "", failed("the login was refused: %w", &serverError{host: as.Issuer, Code: answer.Get("error"), Description: answer.Get("error_description")})
	case answer.Get("code") == "":
		return "", failed("the answer has no authorization code")
	}
	return answer.Get("code"), nil
}
