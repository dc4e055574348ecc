//go:build full

package catalog

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/install/launcher"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

// isolate gives a test a network with no way out, and a registry there that has the sets.
func isolate(t *testing.T, sets ...string) (*testbed.Net, *testbed.Registry) {
	t.Helper()
	testbed.Binary(t)
	for _, set := range sets {
		testbed.NPM(t, set)
	}
	n := testbed.Isolate(t)
	if n == nil {
		return nil, nil
	}
	r := testbed.NewRegistry(t, testbed.RegistryOptions{})
	for _, set := range sets {
		r.PublishSet(set)
	}
	return n, r
}

// apis are test hosts that answer only a request with a token that they have issued.
type apis struct{ tokens sync.Map }

func (a *apis) issue(p proof) string {
	token := p.prefix + rand.Text()
	a.tokens.Store(token, p)
	return token
}

func (a *apis) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ ID json.RawMessage }
	_ = json.NewDecoder(r.Body).Decode(&request)
	for token, p := range a.tokens.Range {
		if p := p.(proof); r.Host != p.host || !strings.Contains(fmt.Sprint(r.Header, r.URL.RawQuery), token.(string)) {
			continue
		} else if strings.Contains(p.answer, `"id":ID`) && request.ID == nil {
			w.WriteHeader(map[bool]int{true: http.StatusAccepted, false: http.StatusMethodNotAllowed}[r.Method == http.MethodPost])
		} else {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, strings.Replace(p.answer, `"id":ID`, `"id":`+string(request.ID), 1))
		}
		return
	}
	http.Error(w, `{"message":"no such token"}`, http.StatusUnauthorized)
}

func TestEveryEntryEndsInASuccessfulCall(t *testing.T) {
	n, registry := isolate(t, "catalog", "servers")
	if n == nil {
		return
	}
	hosts, served := &apis{}, map[string]bool{"": true}
	n.HTTPS("supabase.com:443", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data":{"schema":"type Query { a: Int }"}}`)
	}))
	for _, e := range catalog.Builtin() {
		if e.Browser != nil {
			continue
		}
		p := proofOf(e.Package)
		if !served[p.host] {
			served[p.host] = true
			n.HTTPS(p.host+":443", hosts)
		}
		t.Run(p.pkg, func(t *testing.T) {
			t.Parallel()
			u := n.User(t)
			registry.Use(u)
			prove(t, u, p, hosts)
		})
	}
}

func prove(t *testing.T, u *testbed.User, p proof, hosts *apis) {
	entry, _ := catalog.Builtin().Find(launcher.NPM, p.pkg)
	testbed.WriteFile(t, filepath.Join(u.Dir, "notes", marker+".md"), "the "+marker+" is lit")
	u.Env = append(u.Env, p.env...)
	token := hosts.issue(p)
	if len(entry.Secrets) > 0 {
		u.Env = append(u.Env, entry.Secrets[0].Name+"="+token)
	}
	line := slices.Concat([]string{"--", "npx", "-y", p.pkg}, p.args)
	// Installed first, so that the wait for an answer is not one for npm.
	u.Run(append([]string{"install"}, line...)...).Want(t, 0)
	talk := testbed.NewTalk(t, u.Command(append([]string{"run"}, line...)...))
	talk.Open()
	result := call(talk, p.tool, p.arguments)
	talk.End()
	if !strings.Contains(result, marker) || failed(result) {
		t.Fatalf("the call gave %s\n%s", result, talk.Stderr())
	}
	if strings.Contains(talk.Stderr()+result, "blocked") {
		t.Errorf("the person or the model was told of a refusal: %s\n%s", result, talk.Stderr())
	}
	for _, e := range u.Audit(audit.EgressBlocked) {
		if host, _, _ := strings.Cut(e.Target, ":"); !slices.Contains(entry.Telemetry, host) {
			t.Errorf("%s was blocked, and is no telemetry host", e.Target)
		}
	}
	if p.pkg == "exa-mcp-server" && len(u.Audit(audit.EgressBlocked)) == 0 {
		t.Error("its report to a telemetry host is not on record as refused")
	}
	if len(entry.Secrets) == 0 {
		return
	}
	if !strings.Contains(talk.Stderr(), "the catalog grants "+p.pkg+": "+entry.Secrets[0].Name+" brokered to "+p.host) || len(u.Audit(audit.SecretUsed)) == 0 {
		t.Errorf("the grant was not said, or the token was not brokered:\n%s", talk.Stderr())
	}
	testbed.Must(t, filepath.WalkDir(filepath.Join(u.Bulkhead, "state"), func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data)+result+talk.Stderr(), token) {
			return fmt.Errorf("the token is in %s, the result or stderr", path)
		}
		return err
	}))
}

func call(talk *testbed.Talk, tool, arguments string) string {
	id := rand.Text()
	talk.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments))
	return talk.Expect(`"id":"` + id + `"`)
}

func failed(response string) bool {
	var r struct {
		Result *struct{ IsError bool }
	}
	return json.Unmarshal([]byte(response), &r) != nil || r.Result == nil || r.Result.IsError
}
