package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/broker"
	"github.com/bulkhead/bulkhead/internal/broker/scrub"
	"github.com/bulkhead/bulkhead/internal/egress/journal"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/text"
)

// Codes of refusals that guard a secret.
const (
	CodeEcho     = "would_echo_secret"
	CodeNoSecret = "secret_unavailable"
)

// forward judges one request for t, sends it and streams the response.
func (g *Gate) forward(w http.ResponseWriter, r *http.Request, t rule.Target, secure bool) {
	if r.URL.Opaque != "" {
		answer(w, http.StatusBadRequest, "bad_target", "the request's target is neither a path nor a URL")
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
	v, release, err := g.hold(func(now *rules) rule.Verdict {
		return g.ask(ctx, req.Target, now.judge(req, methods, secrets))
	}, cancel)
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
	if _, given := g.given.Load(req.Target.Host); err == nil && (len(secrets) > 0 || given) {
		set, err = g.stamp(out, req.Target, secrets)
	}
	if err != nil {
		refuse(w, err)
		return
	}
	_ = http.NewResponseController(w).EnableFullDuplex()
	resp, err := g.transport.RoundTrip(out) //nolint:bodyclose // Respond closes it
	if err == nil {
		err = broker.Respond(w, resp, set)
	}
	if err != nil {
		g.fail(ctx, w, req.Target, err, set)
	}
}

// judge holds a request to the rules under each method that it may be taken for.
func (r *rules) judge(req rule.Request, methods, secrets []string) rule.Verdict {
	v := r.Request(req)
	for _, req.Method = range methods {
		if !v.Allowed {
			return v
		}
		if m := strings.ToUpper(req.Method); len(secrets) > 0 && (m == "TRACE" || m == "TRACK") {
			return rule.Block(req.String(), CodeEcho, "%s asks a secret's host to echo the request", m)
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
	used, set, err := g.broker.Stamp(out, secrets)
	if err != nil {
		// Why is for the person alone: a command's complaint may say too much.
		g.journal.Tell(CodeNoSecret, err.Error())
		return nil, g.block(rule.Block(t.String(), CodeNoSecret, "a secret for it could not be renewed"))
	}
	for _, name := range used {
		if err := g.journal.SecretUsed(name, t); err != nil {
			return nil, err
		}
		g.given.Store(t.Host, true)
	}
	return set, nil
}

// fail answers a request whose response didn't come, or can't be passed on.
func (g *Gate) fail(ctx context.Context, w http.ResponseWriter, t rule.Target, err error, set *scrub.Set) {
	broken := errors.Is(err, broker.ErrBroken)
	if unreadable, ok := errors.AsType[*broker.UnreadableError](err); ok {
		err = g.block(rule.Block(t.String(), CodeUnreadable, "%v", unreadable))
	}
	if broken {
		panic(http.ErrAbortHandler)
	}
	if blocked, ok := errors.AsType[*rule.Blocked](err); ok {
		refuse(w, blocked)
		return
	}
	refuse(w, g.unreachable(ctx, t, cause(err, set != nil)))
}

// cause words a failure. Go's errors quote what the upstream sent, perhaps cut
// in the middle of an echo, so for a secret's host only those from before the
// request was sent are repeated.
func cause(err error, secretHost bool) string {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return untrusted.Error() + "\n  if its CA is your company's, set network.ca"
	}
	if failed, ok := errors.AsType[dialError](err); ok {
		return failed.Error()
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return opErr.Err.Error()
	}
	if _, notTLS := errors.AsType[tls.RecordHeaderError](err); notTLS {
		return "it doesn't speak TLS"
	}
	if secretHost {
		return "it sent no valid response"
	}
	return text.Cut(err.Error(), 200)
}

// refuse answers with the reason. The remedy is for the person, and goes to them by other ways.
func refuse(w http.ResponseWriter, err error) {
	f := fault.From(err)
	answer(w, statusOf(f), f.Code, f.Reason)
}

func statusOf(f *fault.Error) int {
	switch f.Code {
	case CodeTooMany, journal.CodeFlood:
		return http.StatusTooManyRequests
	case CodeUnreadable, CodeNoSecret, codeUnreachable:
		return http.StatusBadGateway
	}
	return http.StatusForbidden
}

func answer(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Bulkhead-Code", code)
	http.Error(w, "bulkhead: "+text.Block(message), status)
}
