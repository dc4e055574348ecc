package egress

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func basic(password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+password))
}

func editSecret(m *manifest.Manifest, edit func(*manifest.Secret)) *manifest.Manifest {
	s := m.Secrets["T"]
	edit(&s)
	m.Secrets["T"] = s
	return m
}

func TestTheSecretGoesOnlyWhereCredentialsGo(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		site := &witness{}
		n.HTTPS("a.test:443", site)
		r := startWith(t, editSecret(withRules("secret a.test"), func(s *manifest.Secret) { s.Query = "key" }))
		p, client := r.placeholder, r.client(true)
		send(client, "GET https://a.test/").want(t, http.StatusOK, "ok")
		if r.has(audit.SecretUsed, "") || site.last().Header.Get("Authorization") != "" {
			t.Error("a request without the placeholder got the secret")
		}
		send(client, "GET https://a.test/"+p+"?z="+p+"&key="+p+"&a=%7e", "Authorization", "token "+p, "Authorization", basic(p),
			"X-Api-Key", p, "User-Agent", p, "Cookie", p, "X-Note", p).want(t, http.StatusOK, "ok")
		got := site.last()
		for _, pair := range [][2]string{
			{fmt.Sprint(got.Header["Authorization"]), "[token " + token + " " + basic(token) + "]"}, {got.Header.Get("X-Api-Key"), token},
			{got.RequestURI, "/" + p + "?z=" + p + "&key=" + url.QueryEscape(token) + "&a=%7e"},
			{got.UserAgent(), p}, {got.Header.Get("Cookie"), p}, {got.Header.Get("X-Note"), p},
		} {
			if pair[0] != pair[1] {
				t.Errorf("the upstream saw %q, want %q", pair[0], pair[1])
			}
		}
		if !r.has(audit.SecretUsed, "") || strings.Contains(r.reported(), "key=") {
			t.Errorf("on record: %s", r.reported())
		}
	})
}

func TestTheSecretGoesOnlyToItsHost(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		elsewhere := &witness{}
		n.HTTPS("a.test:443", http.RedirectHandler("https://b.test/", http.StatusTemporaryRedirect))
		n.HTTPS("b.test:443", elsewhere)
		n.HTTPS("a.test:8443", elsewhere)
		r := start(t, "secret a.test", "allow a.test:8443", "allow https://b.test/**")
		for _, h2 := range []bool{false, true} {
			client := r.client(h2)
			client.CheckRedirect = func(req *http.Request, _ []*http.Request) error {
				req.Header.Set("Authorization", r.placeholder)
				return nil
			}
			for _, url := range []string{"https://a.test/", "https://b.test/", "https://a.test:8443/"} {
				send(client, "GET "+url, "Authorization", r.placeholder).want(t, http.StatusOK, "ok")
				if got := elsewhere.last().Header.Get("Authorization"); got != r.placeholder {
					t.Errorf("after %s, another host saw %q", url, got)
				}
			}
			send(client, "GET https://a.test/", "Host", "b.test", "Authorization", r.placeholder).want(t, http.StatusForbidden, "another host")
			send(client, "GET https://b.test/", "Host", "a.test", "Authorization", r.placeholder).want(t, http.StatusForbidden, "another host")
		}
		mark := r.Mark()
		if r.dialTLS("a.test:443", "b.test").Handshake() == nil {
			t.Error("a handshake for another host succeeded")
		}
		r.wantBlocked(mark, rule.CodeHostMismatch)
	})
}

func TestUpstreamTLSIsVerified(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		site, company := &witness{}, testbed.NewCA(t)
		for host, cert := range map[string]tls.Certificate{"a.test": company.Certificate("a.test"), "b.test": n.CA.Certificate("other.test")} {
			ln := tls.NewListener(n.Listen(host+":443"), &tls.Config{Certificates: []tls.Certificate{cert}})
			go func() { _ = http.Serve(ln, site) }()
		}
		n.HTTP("c.test:443", site)
		m := withRules("secret a.test,b.test,c.test", "allow a.test:8443")
		r := startWith(t, m)
		for host, why := range map[string]string{"a.test": "network.ca", "b.test": "not b.test", "c.test": "TLS"} {
			send(r.client(true), "GET https://"+host, "Authorization", r.placeholder).want(t, http.StatusBadGateway, why)
		}
		if site.count() != 0 {
			t.Fatal("a request was sent")
		}
		m.Network.CA = company.File
		r = startWith(t, m)
		send(r.client(true), "GET https://a.test").want(t, http.StatusOK, "ok")
		n.CA = company
		n.HTTPS("a.test:8443", site)
		send(r.client(true), "GET https://a.test:8443").want(t, http.StatusOK, "ok")
	})
}

func TestPlainHTTPIsUpgradedAndStamped(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		secure, plain := &witness{}, &witness{}
		n.HTTPS("a.test:443", secure)
		n.HTTP("a.test:80", plain)
		r := startWith(t, editSecret(withRules("secret a.test", "allow a.test"), func(s *manifest.Secret) { s.Header, s.Format = "x-key", "v1 {}" }))
		for _, sent := range [][]string{nil, {"X-Key", "mine"}, {"Connection", "X-Key"}} {
			send(r.client(false), "GET http://a.test/", sent...).want(t, http.StatusOK, "ok")
			if got := secure.last(); fmt.Sprint(got.Header["X-Key"]) != "[v1 "+token+"]" || got.Host != "a.test" || plain.count() != 0 {
				t.Errorf("with %q the upstream saw %v", sent, got.Header)
			}
		}

		pinned := tls.Client(r.dial("a.test:443"), &tls.Config{ServerName: "a.test"})
		if pinned.Handshake() == nil {
			t.Fatal("a client that doesn't trust the CA got through")
		}
		testbed.Eventually(t, "the way round is taught", func() bool { return r.has(audit.EgressBlocked, CodeCertificate) })

		n.Name("db.test", "10.99.0.7")
		n.HTTP("db.test:80", plain)
		n.HTTP("203.0.113.7:80", secure)
		for address, want := range map[string]int{"10.99.0.7": http.StatusOK, "203.0.113.7": http.StatusForbidden} {
			n.Name("db.test", address)
			r := start(t, "secret http://db.test", "private db.test")
			send(r.client(false), "GET http://db.test/", "Authorization", r.placeholder).want(t, want, "")
		}
		if plain.count() != 1 || plain.last().Header.Get("Authorization") != token {
			t.Error("the inward host didn't get the secret")
		}
	})
}

func TestURLRulesJudgeEveryRequest(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		site := &witness{}
		n.HTTPS("a.test:443", site)
		n.TCP("a.test:22", echo)
		r := start(t, "allow a.test", "allow GET https://a.test/repos/**", "deny https://a.test/repos/private/**")
		for _, h2 := range []bool{false, true} {
			client := r.client(h2)
			send(client, "GET https://a.test/repos/g%2Fp?q=1", "X-Original-URL", "/admin").want(t, http.StatusOK, "ok")
			if got := site.last(); got.RequestURI != "/repos/g%2Fp?q=1" || got.Header.Get("X-Original-URL") != "" {
				t.Errorf("the upstream saw %s with %v", got.RequestURI, got.Header)
			}
			for _, request := range []string{"POST https://a.test/repos/x", "GET https://a.test/admin", "GET https://a.test/repos/../admin",
				"GET https://a.test/repos/%2e%2e/admin", "GET https://a.test/repos//private", "GET https://a.test/repos/Private",
				"GET https://a.test/repos/x?_method=delete", "GET https://a.test/repos/x?%5fmethod=delete"} {
				send(client, request).want(t, http.StatusForbidden, "blocked")
			}
			send(client, "GET https://a.test/repos/x", "X-HTTP-Method-Override", "DELETE").want(t, http.StatusForbidden, "DELETE")
		}
		send(r.client(false), "GET https://a.test/repos/x", "Connection", "Upgrade", "Upgrade", "h2c").want(t, http.StatusOK, "ok")
		if site.count() != 3 || site.last().Header.Get("Upgrade") != "" {
			t.Errorf("%d requests, the last with %v", site.count(), site.last().Header)
		}
		for _, raw := range []string{"SSH-2.0-x\r\n\r\n", "CONNECT a.test:22 HTTP/1.1\r\nHost: a.test\r\n\r\n"} {
			mark, conn := r.Mark(), r.dialTLS("a.test:443", "a.test")
			_, _ = io.WriteString(conn, raw)
			testbed.Eventually(t, "it is refused", func() bool { return r.Mark() > mark })
			r.wantBlocked(mark, rule.CodeURLRulesOnly)
		}
		if echoes(r.dial("a.test:22"), "x") {
			t.Error("there is a raw tunnel")
		}
	})
}

func TestARenewedSecretIsSentAndTheOldOneStillScrubbed(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		site := &witness{}
		n.HTTPS("a.test:443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			site.ServeHTTP(w, r)
			fmt.Fprint(w, token, r.Header.Get("X-Api-Key"))
		}))
		file := testbed.WriteFile(t, filepath.Join(t.TempDir(), "token"), token)
		r := startWith(t, editSecret(withRules("secret a.test"), func(s *manifest.Secret) {
			s.From = manifest.Source{Kind: manifest.FromCommand, Command: []string{"cat", file}, TTL: time.Nanosecond}
		}))
		testbed.WriteFile(t, file, "canary-renewed")
		send(r.client(true), "GET https://a.test", "X-Api-Key", r.placeholder).want(t, http.StatusOK, r.placeholder)
		if got := site.last().Header.Get("X-Api-Key"); got != "canary-renewed" {
			t.Errorf("the upstream saw %q", got)
		}
		testbed.WriteFile(t, file, "")
		send(r.client(true), "GET https://a.test", "X-Api-Key", r.placeholder).want(t, http.StatusBadGateway, "could not be renewed")
	})
}

func TestARenewalOutlastsTheRequestThatStartedIt(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		n.HTTPS("a.test:443", &witness{})
		dir := t.TempDir()
		exists := func(name string) func() bool {
			return func() bool { _, err := os.Stat(filepath.Join(dir, name)); return err == nil }
		}
		const script = `cd "$0"; if [ -e slow ]; then : >asked; until [ -e unlocked ]; do sleep 0.01; done; : >answered; fi; echo a-value`
		r := startWith(t, editSecret(withRules("secret a.test"), func(s *manifest.Secret) {
			s.Header, s.From = "X-Key", manifest.Source{Kind: manifest.FromCommand, Command: []string{"sh", "-c", script, dir}, TTL: time.Nanosecond}
		}))
		testbed.WriteFile(t, filepath.Join(dir, "slow"), "")
		ctx, hangUp := context.WithCancel(t.Context())
		defer hangUp()
		target, err := rule.ParseTarget("a.test", 443)
		testbed.Must(t, err)
		go r.forward(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "https://a.test/", nil), target, true)
		testbed.Eventually(t, "the command runs", exists("asked"))
		hangUp()
		time.Sleep(100 * time.Millisecond) // for a kill, if there is one, to come first
		testbed.WriteFile(t, filepath.Join(dir, "unlocked"), "")
		testbed.Eventually(t, "the command ends by itself", exists("answered"))
	})
}
