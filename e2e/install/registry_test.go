//go:build linux

package install_test

import (
	"encoding/base64"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestOnlyTheUsersSettingsChooseTheRegistry(t *testing.T) {
	u, _ := setUp(t, testbed.RegistryOptions{})
	other := testbed.NewRegistry(t, testbed.RegistryOptions{})
	publish(other, "hello", "1.0.0", "", `console.log("the other one")`)
	testbed.WriteFile(t, filepath.Join(u.Dir, ".npmrc"), "registry="+other.URL)
	testbed.WriteFile(t, filepath.Join(u.Dir, "package.json"), "{}")
	run(u, "exec --read . -- npx hello").Want(t, 0, "hello 1.0.0\n")
	run(u, "exec --env npm_config_registry="+other.URL+" -- npx hello").Want(t, 0, "the other one")
	if again := run(u, "exec -- npx --registry "+other.URL+" hello").Want(t, 0, "the other one"); again.Stderr != "" {
		t.Fatal(again.Stderr)
	}
	wantStored(t, u, 2)
}

func TestPrivateScopeWithCAAndPassword(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{})
	const password = "correct-horse-battery"
	login := base64.StdEncoding.EncodeToString([]byte("me:" + password))
	private := testbed.NewRegistry(t, testbed.RegistryOptions{TLS: true, Authorization: "Basic " + login})
	publish(private, "@acme/tool", "1.0.0", `,"dependencies":{"hello":"1"}`, `require("hello/cli.js")`)
	scope := "@acme:registry=" + private.URL
	r.Use(u, scope)
	run(u, "exec -- npx @acme/tool").Want(t, 1, "can't reach the registry "+private.URL, "certificate")
	u.Env = append(u.Env, "NODE_EXTRA_CA_CERTS="+private.CAFile)
	run(u, "exec -- npx @acme/tool").Want(t, 1, "E401")
	r.Use(u, scope, strings.TrimPrefix(private.URL, "https:")+":_auth="+login)
	result := run(u, "exec -- npx @acme/tool").Want(t, 0, "hello 1.0.0\n")
	wantNowhere(t, u, result, login)
	wantNowhere(t, u, result, password)
	if used := u.Audit(audit.SecretUsed); len(used) == 0 || used[0].Server != "tool.install" {
		t.Fatalf("the credential was not brokered: %v", used)
	}
}

func TestFilesOnAnotherHost(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{Authorization: "Bearer npm_redirect_token"})
	r.Use(u, strings.TrimPrefix(r.URL, "http:")+":_authToken=npm_redirect_token")
	store := testbed.NewRegistry(t, testbed.RegistryOptions{})
	publish(store, "hello", "1.0.0", "", `console.log("hello 1.0.0", ...process.argv.slice(2))`)
	store.Intercept(func(_ http.ResponseWriter, req *http.Request) bool {
		if strings.Contains(req.Header.Get("Authorization"), "redirect_token") {
			t.Error("the token followed the redirect")
		}
		return false
	})
	r.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
		isFile := strings.HasSuffix(req.URL.Path, ".tgz")
		if isFile {
			http.Redirect(w, req, store.URL+req.URL.Path[1:], http.StatusFound)
		}
		return isFile
	})
	run(u, "exec -- npx hello").Want(t, 0, "hello 1.0.0\n")
}
