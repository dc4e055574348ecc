package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"

	"github.com/bulkhead/bulkhead/internal/broker"
	"github.com/bulkhead/bulkhead/internal/broker/scrub"
	"github.com/bulkhead/bulkhead/internal/egress/journal"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/text"
)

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
	w.Header().Set("Bulkhead-Code", f.Code)
	http.Error(w, "bulkhead: "+text.Block(f.Reason), statusOf(f))
}

func statusOf(f *fault.Error) int {
	switch f.Code {
	case codeBadTarget:
		return http.StatusBadRequest
	case codeNoToken:
		return http.StatusProxyAuthRequired
	case CodeTooMany, journal.CodeFlood:
		return http.StatusTooManyRequests
	case CodeUnreadable, CodeNoSecret, codeUnreachable:
		return http.StatusBadGateway
	}
	return http.StatusForbidden
}
