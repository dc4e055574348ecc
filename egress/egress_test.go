package egress_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bulkhead/bulkhead/egress"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func start(t *testing.T, c egress.Config) *egress.Proxy {
	t.Helper()
	t.Setenv("BULKHEAD_HOME", t.TempDir())
	p, err := egress.Start(c)
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, p.Close()) })
	return p
}

func allowlist(t *testing.T, rules ...string) egress.AllowFunc {
	allow, err := egress.Allowlist(rules...)
	testbed.Must(t, err)
	return allow
}

func want(t *testing.T, p *egress.Proxy, url, text string) {
	t.Helper()
	resp, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(p.URL())}}).Get(url)
	testbed.Must(t, err)
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	if got := fmt.Sprint(resp.StatusCode, " ", string(body)); !strings.HasPrefix(got, text) || strings.Contains(got, "canary") {
		t.Errorf("%s: %q, want %q", url, got, text)
	}
}

func site(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, "tls=", r.TLS != nil, " stamped=", r.Header.Get("Authorization") == "Bearer canary", " ", strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

func TestTheAllowlistIsAskedAtEachRequest(t *testing.T) {
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	n.HTTP("a.test:80", http.HandlerFunc(site))
	var last atomic.Pointer[egress.Denial]
	p := start(t, egress.Config{OnDeny: last.Store})
	want(t, p, "http://a.test", "403 bulkhead: blocked a.test:80")

	var asked atomic.Int32
	p.SetAllow(func(_ context.Context, target egress.Target) (bool, error) {
		if asked.Add(1) > 1 {
			return true, errors.New("canary: the database is down")
		}
		return target == egress.Target{Host: "a.test", Port: 80}, nil
	})
	want(t, p, "http://A.test.", "200")
	want(t, p, "http://b.test", "403")
	if d := last.Load(); p.Denials() != 2 || d.Code != "allow_failed" || d.Target != "b.test:80" || n.Asked("b.test") {
		t.Errorf("%d denials, the last %+v", p.Denials(), d)
	}
}

func TestInwardPlacesNeedNaming(t *testing.T) {
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	n.Name("db.test", "10.99.0.7")
	n.HTTP("db.test:80", http.HandlerFunc(site))
	n.HTTP("localhost:8080", http.HandlerFunc(site))
	yes := func(context.Context, egress.Target) (bool, error) { return true, nil }
	inward := []string{"db.test", "localhost:8080", "10.0.0.0/8"}
	for _, url := range []string{"http://db.test", "http://localhost:8080", "http://10.99.0.7"} {
		want(t, start(t, egress.Config{Allow: yes}), url, "403")
		want(t, start(t, egress.Config{Inward: inward}), url, "403")
		want(t, start(t, egress.Config{Allow: yes, Inward: inward}), url, "200")
	}
}

func TestCredentials(t *testing.T) {
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	for _, host := range []string{"api.a.test", "b.test"} {
		n.HTTP(host+":80", http.HandlerFunc(site))
		n.HTTPS(host+":443", http.HandlerFunc(site))
	}
	c := egress.Config{
		Allow:       allowlist(t, "api.a.test", "b.test"),
		Credentials: []egress.Credential{{Host: "*.a.test", Header: "Authorization", Value: "Bearer canary"}},
	}
	p := start(t, c)
	want(t, p, "http://api.a.test", "200 tls=true stamped=true")
	want(t, p, "https://api.a.test", "200 tls=true stamped=false")
	want(t, p, "http://b.test", "200 tls=false stamped=false")
	want(t, p, "http://other.a.test", "403")
	want(t, p, "http://"+p.URL().Host, "403")
	if _, reply := connect(t, p, "b.test:443"); !strings.Contains(reply, "407") {
		t.Errorf("without the token: %s", reply)
	}
	c.DisableUpgrade = true
	want(t, start(t, c), "http://api.a.test", "200 tls=false stamped=false")
}

func connect(t *testing.T, p *egress.Proxy, target string) (*bufio.Reader, string) {
	conn, err := net.Dial("tcp", p.URL().Host)
	testbed.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\n\r\n", target)
	r := bufio.NewReader(conn)
	line, _ := r.ReadString('\n')
	return r, line
}

func TestSetAllowAndCloseEndTunnels(t *testing.T) {
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	var open atomic.Int32
	for _, address := range []string{"a.test:7", "b.test:7"} {
		n.TCP(address, func(conn net.Conn) {
			open.Add(1)
			_, _ = io.Copy(io.Discard, conn)
			open.Add(-1)
		})
	}
	wantOpen := func(count int32) {
		testbed.Eventually(t, fmt.Sprint(count, " are open"), func() bool { return open.Load() == count })
	}
	p := start(t, egress.Config{Allow: allowlist(t, "a.test", "b.test")})
	a, _ := connect(t, p, "a.test:7")
	b, _ := connect(t, p, "b.test:7")
	wantOpen(2)
	p.SetAllow(allowlist(t, "b.test"))
	_, _ = io.ReadAll(a)
	wantOpen(1)
	testbed.Must(t, p.Close())
	_, _ = io.ReadAll(b)
	wantOpen(0)
	if conn, err := net.Dial("tcp", p.URL().Host); err == nil {
		conn.Close()
		t.Error("it still listens")
	}
}

func TestBadConfigsAreRefused(t *testing.T) {
	credential := func(host, header, value string) []egress.Credential {
		return []egress.Credential{{Host: host, Header: header, Value: value}}
	}
	for _, c := range []egress.Config{
		{Addr: "0.0.0.0:0"}, {Inward: []string{"localhost"}}, {CAFile: "/nonexistent"},
		{Credentials: credential("a.test", "", "canary")}, {Credentials: credential("", "X-Key", "canary")},
		{Credentials: credential("http://a.test", "X-Key", "canary")}, {Credentials: credential("a.test", "X-Key", "canary\r\nX: y")},
	} {
		if _, err := egress.Start(c); err == nil || strings.Contains(err.Error(), "canary") {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

// These URLs are only judged. Nothing is dialled.
func TestCheckURL(t *testing.T) {
	for code, urls := range map[string]string{
		"":               "https://example.com/a?b http://203.0.113.1:8080 https://[2001:db8::1] https://user@bücher.example",
		"bad_url":        "file:///etc/passwd ftp://example.com example.com http:// http://%zz http://2130706433 http://0x7f.1 http://[fe80::1%25eth0]",
		"inward_address": "http://localhost http://a.LOCALHOST.:1 http://127.1.2.3 http://10.0.0.1 http://[::ffff:192.168.0.1] http://0.0.0.0 http://example.com@[::1]",
		"metadata":       "http://169.254.169.254/latest http://metadata.google.internal. http://[fd00:ec2::254]",
	} {
		for url := range strings.FieldsSeq(urls) {
			err := egress.CheckURL(url)
			if d, denied := errors.AsType[*egress.Denial](err); (err == nil) != (code == "") || denied && d.Code != code {
				t.Errorf("%s: %v, want %q", url, err, code)
			}
		}
	}
}
