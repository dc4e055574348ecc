package reach

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/egress/journal"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
)

func open(t *testing.T, url string, m manifest.Manifest) *Site {
	t.Helper()
	m.Remote, m.Network.Mode = &manifest.Remote{URL: url}, manifest.Allowlist
	s, err := Open(t.Context(), dirs.Dirs{}, nil, &m)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// The addresses here are only judged. Nothing is dialled.
func TestScreening(t *testing.T) {
	const outside = "203.0.113.5"
	byName := open(t, "https://mcp.example.com/mcp", manifest.Manifest{})
	private := open(t, "http://mcp.example.com/mcp", manifest.Manifest{Network: manifest.Network{Private: []string{"mcp.example.com"}}})
	byAddr := open(t, "http://10.1.2.3:8080/mcp", manifest.Manifest{})
	stated := open(t, "https://mcp.example.com/mcp", manifest.Manifest{Origin: manifest.Origin{StatesMode: true}})
	for _, c := range []struct {
		client       *Client
		target, addr string
		plain        bool
		want         string
	}{
		{byName.Messages, "mcp.example.com:443", outside, false, rule.CodeAllowed},
		{byName.Messages, "mcp.example.com:443", "10.1.2.3", false, rule.CodeInward},
		{byName.Messages, "mcp.example.com:443", "127.0.0.1", false, rule.CodeInward},
		{byName.Messages, "auth.example.com:443", outside, false, rule.CodeNotAllowed},
		{byName.Auth, "auth.example.com:443", outside, false, rule.CodeAllowed},
		{byName.Auth, "auth.example.com:80", outside, true, rule.CodeInClear},
		{byName.Auth, "auth.example.com:443", "10.1.2.3", false, rule.CodeInward},
		{byName.Auth, "auth.example.com:443", "169.254.169.254", false, rule.CodeMetadata},
		{stated.Auth, "auth.example.com:443", outside, false, rule.CodeNotAllowed},
		{private.Messages, "mcp.example.com:80", "10.1.2.3", true, rule.CodeAllowed},
		{private.Messages, "mcp.example.com:80", outside, true, rule.CodeInClear},
		{byAddr.Auth, "10.1.2.3:8080", "10.1.2.3", true, rule.CodeAllowed},
		{byAddr.Auth, "10.1.2.3:22", "10.1.2.3", true, rule.CodeInward},
	} {
		target, err := rule.ParseTarget(c.target, 0)
		if err != nil {
			t.Fatal(err)
		}
		order := c.client.strict.Order(target, c.plain)
		v := c.client.policy.Connect(target)
		if v.Allowed {
			v = order.Screen(netip.MustParseAddr(c.addr), nil)
		}
		if v.Code != c.want || order.NoProxy != c.plain {
			t.Errorf("%s at %s: %v, want %s; NoProxy is %v", c.target, c.addr, v, c.want, order.NoProxy)
		}
	}
}

func TestMask(t *testing.T) {
	s := open(t, "https://mcp.example.com", manifest.Manifest{})
	s.Hide("key/b+c&d")
	s.Hide("key/b+c&d-longer")
	s.Hide("Token 0123456789")
	for _, echo := range []string{"key/b+c&d", `key\/b+c\u0026d`, `key/b+c\u0026d`, "key%2Fb%2Bc%26d", "key/b+c&d-longer", "0123456789"} {
		if got := s.Mask("<" + echo + ">"); !strings.Contains(got, "secret") || strings.ContainsAny(got, "kl9") {
			t.Errorf("%s is shown as %s", echo, got)
		}
	}
}

func TestWhatIsStillSentStaysMaskedAsTokensComeAndGo(t *testing.T) {
	const inHeader, inUse = "header-0123456789", "secret-0123456789"
	s, err := Open(t.Context(), dirs.Dirs{}, nil, &manifest.Manifest{
		Remote: &manifest.Remote{URL: "https://mcp.example.com", Headers: map[string]string{"X-Api-Key": inHeader}},
	})
	if err != nil {
		t.Fatal(err)
	}
	for i := range 2 * maxMasked {
		s.Hide(inUse)
		s.Hide(fmt.Sprintf("token-number-%03d", i))
		if got := s.Mask(inHeader + " " + inUse); strings.Contains(got, "0123456789") {
			t.Fatalf("after %d tokens, the echo is %q", i+1, got)
		}
	}
}

func TestASecretWithALineBreakIsRefused(t *testing.T) {
	for value, fits := range map[string]bool{"one-line": true, "two\r\nX-Lines: 1": false} {
		t.Setenv("KEY", value)
		s, err := Open(t.Context(), dirs.Dirs{}, new(fullLog), &manifest.Manifest{
			Remote:  &manifest.Remote{URL: "https://mcp.example.com"},
			Secrets: map[string]manifest.Secret{"KEY": {From: manifest.Source{Kind: manifest.FromEnv, Ref: "KEY"}, Hosts: []string{"mcp.example.com"}}},
		})
		if (s != nil) != fits || !fits && !strings.Contains(fmt.Sprint(err), "line break") {
			t.Errorf("%q: %v", value, err)
		}
	}
}

type fullLog struct {
	records []audit.Record
	full    bool
}

func (l *fullLog) Record(r audit.Record) error {
	if l.full {
		return errors.New("no room")
	}
	l.records = append(l.records, r)
	return nil
}

// The resolver here fails each query before it is sent.
func TestALookUpIsOnRecordOrDoesNotLeave(t *testing.T) {
	var queries atomic.Int32
	defer func(was *net.Resolver) { net.DefaultResolver = was }(net.DefaultResolver)
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		queries.Add(1)
		return nil, errors.New("no DNS here")
	}}
	t.Setenv("NO_PROXY", "*")
	log := new(fullLog)
	s, err := Open(t.Context(), dirs.Dirs{}, log, &manifest.Manifest{Remote: &manifest.Remote{URL: "https://mcp.example.test/mcp"}})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	ask := func() (code string, looked bool) {
		queries.Store(0)
		_, err := s.Messages.Do(t.Context(), http.MethodGet, s.URL, http.Header{}, nil) //nolint:bodyclose // there is no response
		return fault.From(err).Code, queries.Load() > 0
	}
	if code, looked := ask(); code != "unreachable" || !looked || len(log.records) != 1 || log.records[0].Event != audit.EgressAllowed {
		t.Errorf("a failed look-up: %s, sent: %v, records: %v", code, looked, log.records)
	}
	log.full = true
	ask() // finds the log unwritable
	if code, looked := ask(); code != journal.CodeNoAudit || looked {
		t.Errorf("with no log: %s, sent: %v", code, looked)
	}
}
