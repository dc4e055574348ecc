package remote_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const credentials = `headers: {X-Team: blue, X-Plain-Token: plain-0123456789}
    secrets: {BEARER: {}, KEY: {header: X-Api-Key, format: "k={}"}, QUERY: {query: key}}`

func userWithSecrets(t *testing.T) *testbed.User {
	u := testbed.NewUser(t)
	u.Env = append(u.Env, "BEARER=bearer-0123456789", "KEY=key-0123456789", "QUERY=query-0123456789")
	return u
}

func TestCredentialsAreSentAndMasked(t *testing.T) {
	far := serve(t, modern(newServer()))
	u := configure(userWithSecrets(t), far.URL, credentials)
	r := u.Run("call", "headers", "{}", "far").Want(t, 0, "X-Team:[blue]", "Authorization:[Bearer [secret]", "X-Api-Key:[k=[secret]")
	for _, sent := range []string{"Bearer bearer-0123456789", "k=key-0123456789", "?key=query-0123456789", "plain-0123456789"} {
		if !far.saw(sent) {
			t.Errorf("the server did not get %s", sent)
		}
	}
	if shown := fmt.Sprint(r, u.Audit()); strings.Contains(shown, "0123456789") {
		t.Errorf("a credential is shown: %s", shown)
	}
	if len(u.Audit(audit.SecretUsed)) < 3 || len(u.Audit(audit.EgressAllowed)) == 0 {
		t.Errorf("records: %+v", u.Audit())
	}
	echo(configure(u, far.URL, "secrets: {BEARER: {}, KEY: {}}")).Want(t, 2, "both secret BEARER and secret KEY")
	echo(configure(u, far.URL, "secrets: {BEARER: {hosts: [api.example.com]}}")).Want(t, 2, "leave out the server's url")
}

func TestRedirects(t *testing.T) {
	other := serve(t, modern(newServer()))
	mux := http.NewServeMux()
	mux.Handle("/mcp", modern(newServer()))
	mux.Handle("/near", http.RedirectHandler("/mcp", http.StatusPermanentRedirect))
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusTemporaryRedirect))
	mux.Handle("/away", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	far, u := serve(t, mux), userWithSecrets(t)

	configure(u, far.URL+"/near", credentials).Run("call", "headers", "{}", "far").Want(t, 0, "Bearer [secret]")
	echo(configure(u, far.URL+"/loop")).Want(t, 1, "more than 5 times")
	if blocked := u.Audit(audit.EgressBlocked); len(blocked) == 0 || !strings.Contains(blocked[0].Reason, "more than 5 times") {
		t.Errorf("the refused redirect is not on record: %v", blocked)
	}
	echo(configure(u, far.URL+"/away", credentials)).Want(t, 1, "blocked "+other.address(), "bulkhead grant far --allow")
	if blocked := u.Audit(audit.EgressBlocked); other.saw("") || len(blocked) == 0 || blocked[len(blocked)-1].Code == "bad_redirect" {
		t.Fatal("the redirect was followed, or its refusal is not on record")
	}
	echo(configure(u, far.URL+"/away", credentials, "network: {allow: ['"+other.address()+"']}")).Want(t, 0, echoed)
	if other.saw("0123456789") || other.saw("blue") {
		t.Error("a header followed the redirect")
	}
}

func TestAnOldServerCannotNameAnotherOrigin(t *testing.T) {
	other := serve(t, http.NotFoundHandler())
	far := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: endpoint\ndata: %s/messages\n\n", other.URL)
	}))
	echo(configure(testbed.NewUser(t), far.URL, "transport: sse", "network: {allow: ['"+other.address()+"']}")).Want(t, 1, "another origin")
	if other.saw("") {
		t.Error("a message went there")
	}
}

func TestTLSIsVerified(t *testing.T) {
	far := unstarted(t, modern(newServer()))
	far.EnableHTTP2, far.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	far.StartTLS()
	u := testbed.NewUser(t)
	echo(configure(u, far.URL)).Want(t, 1, "network.ca")
	ca := testbed.WriteFile(t, filepath.Join(u.Home, "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: far.Certificate().Raw})))
	echo(configure(u, far.URL, "network: {ca: '"+ca+"'}")).Want(t, 0, echoed)
}

func TestExplainKnowsThatTheURLIsNamed(t *testing.T) {
	u := configure(testbed.NewUser(t), "https://mcp.example.com/mcp")
	u.Run("explain", "far", "--target", "mcp.example.com:443").Want(t, 0)
	u.Run("explain", "far", "--target", "mcp.example.com:22").Want(t, 1)
}
