package egress

import (
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/bulkhead/bulkhead/internal/egress/sniff"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/splice"
)

// maxClaims bounds the different names that one tunnel to an address may carry.
const maxClaims = 16

var halfOpenCheck = 30 * time.Second

// tunnel is a connection whose bytes pass unchanged, unless its first verdict says to inspect it.
type tunnel struct {
	g      *Gate
	target rule.Target
	// sent is called once the client's side has been passed on.
	sent func()

	mu sync.Mutex
	// raw is set once it has been allowed as a tunnel.
	raw    bool
	claims []rule.Host
}

func (t *tunnel) check(r *rules) rule.Verdict {
	t.mu.Lock()
	defer t.mu.Unlock()
	v := r.Connect(t.target)
	if t.g.config.Embed != nil {
		v.Inspect = false
	}
	if v.Allowed && v.Inspect && t.raw {
		return rule.Block(v.Target, rule.CodeURLRulesOnly, "requests to this host are now inspected")
	}
	t.raw = t.raw || v.Allowed && !v.Inspect
	for _, host := range t.claims {
		if claim := r.Claim(t.target, host); v.Allowed && !claim.Allowed {
			return claim
		}
	}
	return v
}

// claim checks a TLS server name or an HTTP Host.
func (t *tunnel) claim(authority string) error {
	if authority == "" {
		return nil
	}
	claimed, err := rule.ParseTarget(authority, t.target.Port)
	if err != nil {
		return rule.Mismatch(t.target, authority).Err()
	}
	if t.target.Host.Same(claimed.Host) {
		return nil
	}
	t.mu.Lock()
	if !slices.Contains(t.claims, claimed.Host) {
		t.claims = append(t.claims, claimed.Host)
	}
	full := len(t.claims) > maxClaims
	t.mu.Unlock()
	if full {
		v := rule.Block(t.target.String(), rule.CodeHostMismatch, "one connection may name at most %d hosts", maxClaims)
		v.Remedy = "it must open another connection"
		return v.Err()
	}
	claimed.Port = t.target.Port
	v := t.g.ask(t.g.ctx, claimed, t.g.rules.Load().Claim(t.target, claimed.Host))
	if v.Allowed {
		t.g.witness(v)
	}
	return v.Err()
}

// run copies both ways at once, so a server that speaks first is heard, and passes on a half-close.
func (t *tunnel) run(client, upstream net.Conn) {
	back := make(chan struct{})
	go func() {
		defer close(back)
		if _, err := io.Copy(client, upstream); err != nil {
			splice.Reset(client)
		} else {
			splice.CloseWrite(client)
		}
	}()
	err := sniff.Copy(upstream, client, t.claim)
	if err == nil {
		_, err = io.Copy(upstream, client)
	}
	if errors.Is(err, sniff.ErrUnreadable) {
		err = rule.Block(t.target.String(), CodeUnreadable, "%v", err).Err()
	}
	switch blocked, refused := errors.AsType[*rule.Blocked](err); {
	case refused:
		_ = t.g.block(blocked.Verdict)
		splice.Reset(client)
		upstream.Close()
	case err == nil || errors.Is(err, io.EOF):
		splice.CloseWrite(upstream)
	default:
		// The upstream may have answered before it stopped reading, and that answer is still due.
		_ = upstream.SetReadDeadline(time.Now().Add(time.Second))
	}
	t.sent()
	// A client that is gone looks like one that has half-closed, until keep-alive
	// finds it out. Then a write of nothing fails, and a silent upstream is let go.
	for {
		select {
		case <-back:
			return
		case <-time.After(halfOpenCheck):
			if _, err := client.Write(nil); err != nil {
				upstream.Close()
			}
		}
	}
}
