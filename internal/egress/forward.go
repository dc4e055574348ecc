package egress

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bulkhead/bulkhead/internal/broker"
	"github.com/bulkhead/bulkhead/internal/broker/scrub"
	"github.com/bulkhead/bulkhead/internal/rule"
)

// Codes of refusals that guard a secret.
const (
	CodeEcho     = "would_echo_secret"
	CodeNoSecret = "secret_unavailable"
)

// forward judges one request for t, sends it and streams the response.
func (g *Gate) forward(w http.ResponseWriter, r *http.Request, t rule.Target, secure bool) {
	if r.URL.Opaque != "" {
		refuse(w, g.turnAway(badTarget(t.String(), "it is neither a path nor a URL")))
		return
	}
	ctx, leave, err := g.enter(requests, t.String())
	if err != nil {
		refuse(w, err)
		return
	}
	defer leave()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()

	start := g.rules.Load()
	req := rule.Request{Target: t, TLS: secure, Method: r.Method, Path: rule.WirePath(r.URL)}
	if e := g.config.Embed; e == nil || !e.NoUpgrade {
		req.Target, req.TLS = start.Upstream(t, secure)
	}
	secrets, methods := start.secrets(req), broker.Methods(r)
	v, release, err := g.hold(&watch{cut: cancel, check: func(now *rules) rule.Verdict {
		return g.ask(ctx, req.Target, now.judge(req, methods, secrets))
	}})
	if err != nil {
		refuse(w, err)
		return
	}
	defer release()

	out := broker.Outgoing(ctx, r, req)
	if start.HasURLRules(req.Target) {
		broker.DropRerouting(out.Header)
		err = g.journal.Request(v, req.Target)
	}
	var set *scrub.Set
	if err == nil && len(secrets) > 0 {
		set, err = g.stamp(out, req.Target, secrets)
	}
	if err != nil {
		refuse(w, err)
		return
	}
	resp, err := g.send(w, r, out) //nolint:bodyclose // Respond closes it
	if err == nil {
		if set == nil && !req.TLS {
			set = g.proxyScrubber(req, resp)
		}
		err = broker.Respond(w, resp, set)
	}
	if err != nil {
		g.fail(ctx, w, req.Target, err, set)
	}
}

// proxyScrubber keeps the login of the company's proxy from the sandbox. A proxy
// quotes a plain request in its error pages, and in its own answer to TRACE.
func (g *Gate) proxyScrubber(req rule.Request, resp *http.Response) *scrub.Set {
	if resp.StatusCode < http.StatusBadRequest && !echoing(req.Method) {
		return nil
	}
	login := g.dialer.ProxyLogin(keeper{g}.Order(req.Target, true))
	if login == "" {
		return nil
	}
	return scrub.New(scrub.Pair{Secret: login})
}

func echoing(method string) bool {
	return strings.EqualFold(method, "TRACE") || strings.EqualFold(method, "TRACK")
}

// send lets the upstream answer while the body is still arriving.
func (g *Gate) send(w http.ResponseWriter, in, out *http.Request) (*http.Response, error) {
	if out.Body == nil || in.ProtoMajor > 1 {
		return g.transport.RoundTrip(out)
	}
	_ = http.NewResponseController(w).EnableFullDuplex()
	// A transport closes a body to interrupt its reading, which an HTTP/1 body doesn't allow.
	body := &upload{Reader: in.Body}
	reader, writer := io.Pipe()
	out.Body = reader
	go func() {
		_, err := io.Copy(writer, body)
		writer.CloseWithError(err)
	}()
	resp, err := g.transport.RoundTrip(out)
	if err != nil {
		reader.Close()
	}
	if !body.ended.Load() {
		// After an answer that comes before the request's end, net/http can't keep the connection.
		w.Header().Set("Connection", "close")
	}
	return resp, err
}

// upload notes the end of a request's body.
type upload struct {
	io.Reader
	ended atomic.Bool
}

func (u *upload) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	u.ended.Store(err == io.EOF)
	return n, err
}

// judge holds a request to the rules under each method that it may be taken for.
func (r *rules) judge(req rule.Request, methods, secrets []string) rule.Verdict {
	v := r.Request(req)
	for _, req.Method = range methods {
		if !v.Allowed {
			return v
		}
		if len(secrets) > 0 && echoing(req.Method) {
			return rule.Block(req.String(), CodeEcho, "%s asks a secret's host to echo the request", strings.ToUpper(req.Method))
		}
		if req.Method != methods[0] {
			if other := r.Request(req); !other.Allowed {
				return other
			}
		}
	}
	for _, name := range secrets {
		if v.Allowed && !slices.Contains(r.secrets(req), name) {
			return rule.Block(req.Target.String(), rule.CodeNotAllowed, "secret %s no longer goes to this host", name)
		}
	}
	return v
}

// stamp puts secrets into a request, each on record before it leaves.
func (g *Gate) stamp(out *http.Request, t rule.Target, secrets []string) (*scrub.Set, error) {
	broker.AskForReadable(out.Header)
	broker.DropRerouting(out.Header)
	// If a renewal ended with its request, a server that hangs up could run the command in a loop.
	used, set, err := g.broker.Stamp(g.ctx, out, secrets)
	if err != nil {
		// Why is for the person alone: a command's complaint may say too much.
		g.journal.Tell(CodeNoSecret, err.Error())
		return nil, g.block(rule.Block(t.String(), CodeNoSecret, "a secret for it could not be renewed"))
	}
	for _, name := range used {
		if err := g.journal.SecretUsed(name, t); err != nil {
			return nil, err
		}
	}
	return set, nil
}
