package egress

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/egress/journal"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func (r *rig) serveProxy(token string) string {
	ln, err := ListenProxy(r.config.Dirs, "localhost:0")
	testbed.Must(r.t, err)
	go func() { _ = r.ServeProxy(ln, token) }()
	return ln.Addr().String()
}

// ask sends a request's head to a proxy, and returns the status line and the body.
func ask(t *testing.T, proxy, head string) string {
	t.Helper()
	conn, err := net.Dial("tcp", proxy)
	testbed.Must(t, err)
	defer conn.Close()
	fmt.Fprint(conn, strings.ReplaceAll(head+"||", "|", "\r\n"))
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	testbed.Must(t, err)
	defer resp.Body.Close()
	if resp.ContentLength < 0 {
		defer conn.Close()
		return resp.Status
	}
	body, _ := io.ReadAll(resp.Body)
	return resp.Status + " " + string(body)
}

func TestTheExplicitProxysAnswers(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		site := &witness{}
		n.HTTP("a.test:80", site)
		n.HTTPS("a.test:443", site)
		r := start(t, "allow a.test", "allow gone.test", "allow localhost:1-65535")
		proxy := r.serveProxy("")
		for head, want := range map[string]string{
			"GET http://a.test/ HTTP/1.1|Host: b.test": "200 OK ok", "GET https://a.test/ HTTP/1.1|Host: a.test": "200 OK ok",
			"GET /x HTTP/1.1|Host: A.test.": "200 OK ok", "CONNECT a.test:443 HTTP/1.1|Host: a.test:443": "200 ",
			"CONNECT a.test HTTP/1.1": "400 ", "CONNECT a.test:99999 HTTP/1.1": "400 ", "CONNECT :443 HTTP/1.1": "400 ", "GET / HTTP/1.0": "400 ",
			"GET ftp://a.test/ HTTP/1.1|Host: a.test": "400 ", "GET http://0x7f.1/ HTTP/1.1|Host: a": "400 ", "GET http:x HTTP/1.1|Host: a.test": "400 ", "nonsense": "400 ",
			"CONNECT b.test:443 HTTP/1.1":              "403 Forbidden bulkhead: blocked b.test:443: not on this server's allowlist",
			"GET http://b.test/ HTTP/1.1|Host: a.test": "403 Forbidden bulkhead: blocked b.test:80: not on this server's allowlist",
			"CONNECT " + proxy + " HTTP/1.1":           "403 Forbidden bulkhead: blocked " + proxy + ": Bulkhead itself",
			"GET / HTTP/1.1|Host: " + proxy:            "403 ", "CONNECT " + ProxyName + ":3128 HTTP/1.1": "403 ",
			"CONNECT a.test:9 HTTP/1.1": "502 ", "GET http://a.test:9/ HTTP/1.1|Host: a.test": "502 ", "CONNECT gone.test:443 HTTP/1.1": "502 ",
		} {
			if got := ask(t, proxy, head); !strings.HasPrefix(got, want) {
				t.Errorf("%s: %q, want %q", head, got, want)
			}
		}
		ask(t, proxy, "GET http://a.test/ HTTP/1.1|Host: b.test|Connection: X-Hop|X-Hop: 1|Keep-Alive: 1|Proxy-Authorization: x|Proxy-Connection: x|X-End: 1")
		if got := site.last(); fmt.Sprint(got.Header) != "map[X-End:[1]]" || got.Host != "a.test" {
			t.Errorf("the upstream saw %s with %v", got.Host, got.Header)
		}

		n.TCP("a.test:7", echo)
		conn, err := net.Dial("tcp", proxy)
		testbed.Must(t, err)
		if got := exchange(conn, "CONNECT a.test:7 HTTP/1.1\r\n\r\nearly"); !strings.HasSuffix(got, "\r\n\r\nearly") {
			t.Errorf("bytes sent before the answer, then a half-close: %q", got)
		}
	})
}

func TestAProxyWithSecretsNeedsItsToken(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		site := &witness{}
		n.HTTPS("a.test:443", site)
		r := start(t, "secret a.test")
		if err := r.ServeProxy(n.Listen("127.0.0.1:0"), ""); err == nil {
			t.Error("it serves without a token")
		}
		proxy := r.serveProxy("sesame")
		for _, shown := range []string{"X: y", "Proxy-Authorization: Bearer sesam", "Proxy-Authorization: Basic !", "Authorization: Bearer sesame"} {
			for _, head := range []string{"CONNECT a.test:443 HTTP/1.1|", "GET http://a.test/ HTTP/1.1|Host: a.test|"} {
				if got := ask(t, proxy, head+shown); !strings.HasPrefix(got, "407") {
					t.Errorf("with %s: %s", shown, got)
				}
			}
		}
		client := &http.Client{Transport: &http.Transport{
			Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: proxy, User: url.UserPassword("any", "sesame")}), TLSClientConfig: &tls.Config{RootCAs: r.roots},
		}}
		for _, request := range []string{"GET https://a.test/", "GET http://a.test/"} {
			send(client, request, "Authorization", r.placeholder).want(t, http.StatusOK, "ok")
			if h := site.last().Header; h.Get("Authorization") != token || h.Get("Proxy-Authorization") != "" {
				t.Errorf("the upstream saw %v", h)
			}
		}
	})
}

func TestWhatTheProxyTurnsAwayIsOnRecordAtABoundedRate(t *testing.T) {
	const token, times = "Proxy-Authorization: Bearer sesame", 3 * journal.Repeats
	for head, code := range map[string]string{
		"CONNECT a#.test:443 HTTP/1.1":              codeNoToken,
		"CONNECT a.test HTTP/1.1|" + token:          codeBadTarget,
		"GET http:x HTTP/1.1|Host: a.test|" + token: codeBadTarget,
		"nonsense": codeBadTarget,
	} {
		r := start(t, "allow a.test")
		proxy, answer := r.serveProxy("sesame"), ""
		for i := range times {
			answer = ask(t, proxy, strings.ReplaceAll(head, "#", fmt.Sprint(i)))
		}
		// What net/http answers itself is recorded once its connection has ended.
		testbed.Eventually(t, "the connections end", func() bool {
			r.mu.Lock()
			defer r.mu.Unlock()
			return r.load[connections] == 0
		})
		r.Close()
		total := 0
		for _, record := range r.records {
			if total += max(record.Count, 1); record.Event != audit.EgressBlocked || record.Code != code || record.Remedy == "" ||
				head != "nonsense" && !strings.Contains(answer, record.Reason) {
				t.Errorf("%s: answered %q, and recorded %+v", head, answer, record)
			}
		}
		if total != times || len(r.records) != journal.Repeats+1 || len(r.told) != 1 {
			t.Errorf("%s: %d of %d are counted:\n%s", head, total, times, r.reported())
		}
	}
}

// companyProxy resolves names that nothing else can, and wants a password.
type companyProxy struct {
	witness
	hosts map[string]string
}

func (p *companyProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Proxy-Authorization") != basic("p@ss") {
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if r.Method != http.MethodConnect {
		p.witness.ServeHTTP(w, r)
		return
	}
	p.witness.ServeHTTP(discard{w}, r)
	upstream, err := net.Dial("tcp", p.hosts[r.Host])
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer upstream.Close()
	conn, _, _ := http.NewResponseController(w).Hijack()
	defer conn.Close()
	fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
	go func() { _, _ = io.Copy(upstream, conn) }()
	_, _ = io.Copy(conn, upstream)
}

type discard struct{ http.ResponseWriter }

func (discard) Write(p []byte) (int, error) { return len(p), nil }

func TestChainingThroughACompanysProxy(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		site := &witness{}
		company := &companyProxy{hosts: map[string]string{}}
		for _, name := range []string{"a.test", "secret.test"} {
			n.HTTPS(name+":443", site)
			company.hosts[name+":443"] = n.Addr(name).String() + ":443"
			n.Name(name)
		}
		n.HTTPS("direct.test:443", site)
		n.Name("inward.test", "10.99.0.7")
		n.HTTP("10.99.0.1:3128", company)
		n.HTTPS("10.99.0.1:3129", company, "http/1.1")
		t.Setenv("NO_PROXY", "direct.test")
		behind := func(proxy string) (*rig, *http.Client) {
			t.Setenv("HTTPS_PROXY", proxy)
			t.Setenv("HTTP_PROXY", proxy)
			r := start(t, "allow a.test", "allow direct.test", "allow inward.test", "secret secret.test")
			return r, r.client(true)
		}
		for _, proxy := range []string{"me:p%40ss@10.99.0.1:3128", "https://me:p%40ss@10.99.0.1:3129"} {
			r, client := behind(proxy)
			for request, want := range map[string]string{
				"GET https://a.test/": "CONNECT a.test:443", "GET http://a.test/x": "GET http://a.test/x", "GET http://secret.test/": "CONNECT secret.test:443",
			} {
				send(client, request, "Authorization", r.placeholder).want(t, http.StatusOK, "ok")
				if got := company.last(); got.Method+" "+got.RequestURI != want || got.Header.Get("Authorization") == token {
					t.Errorf("for %s the proxy saw %s %s", request, got.Method, got.RequestURI)
				}
			}
			seen := company.count()
			send(client, "GET https://direct.test/").want(t, http.StatusOK, "ok")
			send(client, "GET https://denied.test/").want(t, 0, "")
			send(client, "GET https://203.0.113.9/").want(t, 0, "")
			send(client, "GET https://inward.test/").want(t, 0, "")
			send(client, "GET http://inward.test/").want(t, http.StatusForbidden, "inward")
			send(client, "GET http://a.test/", "Host", "denied.test").want(t, http.StatusForbidden, "another host")
			if company.count() != seen {
				t.Errorf("the proxy saw %s", company.last().RequestURI)
			}
		}
		for proxy, want := range map[string]string{"http://me:canary@10.99.0.1:3128": "407", "socks5://me:canary@10.99.0.1": "not an http"} {
			r, client := behind(proxy)
			send(client, "GET https://secret.test/").want(t, http.StatusBadGateway, want)
			send(client, "GET http://a.test/").want(t, map[string]int{"407": http.StatusBadGateway}[want], "")
			if strings.Contains(r.reported(), "canary") {
				t.Errorf("the password is shown: %s", r.reported())
			}
		}
	})
}

func TestTheLoginOfACompanysProxyStaysOutside(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		n.HTTP("10.99.0.1:3128", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodTrace {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			got := r.Header.Get("Proxy-Authorization")
			fmt.Fprint(w, got == basic("p@ss"), " ", got, " mailto:?body=", url.QueryEscape(got))
		}))
		t.Setenv("HTTP_PROXY", "http://me:p%40ss@10.99.0.1:3128")
		client := start(t, "allow a.test").client(false)
		for method, status := range map[string]int{"GET": http.StatusServiceUnavailable, "TRACE": http.StatusOK} {
			if got := send(client, method+" http://a.test/").want(t, status, "true Basic "); strings.Contains(got.body, strings.Trim(basic("p@ss")[6:], "=")) {
				t.Errorf("%s: %s", method, got.body)
			}
		}
	})
}
