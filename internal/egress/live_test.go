package egress

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/rule"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func (r *rig) update(m *manifest.Manifest, wantRestart string) {
	r.t.Helper()
	if restart, err := r.Update(m); err != nil || !strings.Contains(restart, wantRestart) || (restart == "") != (wantRestart == "") {
		r.t.Fatalf("restart %q, want %q: %v", restart, wantRestart, err)
	}
}

func TestAnEditCutsTheTunnelsThatItNoLongerAllows(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		n.TCP("a.test:7", echo)
		n.TCP("kept.test:7", echo)
		r := start(t, "mode none")
		for _, c := range []struct{ entry, restart, code string }{
			{"allow a.test:8", "", rule.CodeNotAllowed},
			{"deny " + n.Addr("a.test").String(), "", rule.CodeDenied},
			{"allow GET https://a.test:7/", "a.test", rule.CodeURLRulesOnly},
		} {
			r.update(withRules("allow a.test", "allow kept.test"), "")
			cut, kept := r.dial("a.test:7"), r.dial("kept.test:7")
			if _, err := r.Update(withRules("allow *")); err == nil || !echoes(cut, "x") || !echoes(kept, "x") {
				t.Fatalf("after a broken edit: %v", err)
			}
			next, mark := withRules("allow kept.test", c.entry), r.Mark()
			if c.code == rule.CodeDenied {
				next.Network.Mode = manifest.All
			}
			if r.update(next, c.restart); echoes(cut, "x") || !echoes(kept, "x") {
				t.Errorf("after %s, the wrong connection is up", c.entry)
			}
			r.wantBlocked(mark, c.code)
		}
	})
}

func TestAnEditAppliesToKeptAliveAndRunningRequests(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		n.HTTPS("a.test:443", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _ = http.NewResponseController(w).Flush(); r.URL.Path == "/stream" {
				<-r.Context().Done()
			}
		}))
		for _, h2 := range []bool{false, true} {
			r := start(t, "allow https://a.test/**")
			client := r.client(h2)
			stream, err := client.Get("https://a.test/stream")
			testbed.Must(t, err)
			defer stream.Body.Close()
			send(client, "PUT https://a.test/x").want(t, http.StatusOK, "")
			r.update(withRules("allow GET https://a.test/x"), "")
			if _, err := io.ReadAll(stream.Body); err == nil || strings.Contains(err.Error(), "timeout") {
				t.Errorf("the stream was not cut: %v", err)
			}
			send(client, "PUT https://a.test/x").want(t, http.StatusForbidden, "no URL rule")
			send(client, "GET https://a.test/x").want(t, http.StatusOK, "")
		}
	})
}

func TestAnEditNeverSendsASecretToAHostMeantForAnother(t *testing.T) {
	isolated(t, func(n *testbed.Net) {
		site := &witness{}
		n.HTTPS("a.test:443", site)
		n.HTTPS("b.test:443", site)
		r := start(t, "secret a.test")
		r.update(editSecret(withRules("secret b.test"), func(s *manifest.Secret) { s.From.Ref = "OTHER" }), "secret T")
		send(r.client(false), "GET http://b.test/", "Authorization", r.placeholder).want(t, http.StatusOK, "ok")
		if site.last().Header.Get("Authorization") != r.placeholder {
			t.Error("the old value went to the new host")
		}
		send(r.client(false), "GET https://b.test/").want(t, 0, "")
		r.update(withRules("secret a.test"), "")
		send(r.client(false), "GET https://a.test/", "Authorization", r.placeholder).want(t, http.StatusOK, "ok")
		if site.last().Header.Get("Authorization") != token {
			t.Error("the secret doesn't come back with its old definition")
		}
	})
}

func TestARuleThatCanBeGotRoundIsSaidToBe(t *testing.T) {
	for rules, want := range map[string]bool{
		"mode all;deny a.test": true, "mode all;allow GET https://a.test/**": true, "mode all;secret a.test;deny https://b.test/x": true,
		"mode all": false, "allow *.a.test;deny b.a.test": false, "mode all;deny 203.0.113.0/24": false, "mode all;secret a.test;allow GET https://a.test/**": false,
	} {
		m := withRules(strings.Split(rules, ";")...)
		edited := start(t)
		_, err := edited.Update(m)
		testbed.Must(t, err)
		for _, r := range []*rig{startWith(t, m), edited} {
			if strings.Contains(r.reported(), "can get round") != want {
				t.Errorf("with %s: %s", rules, r.reported())
			}
		}
	}
}
