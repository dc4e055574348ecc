// Package broker tests brokered secrets through the real binary, against test
// hosts in the tests' own namespaces.
package broker

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestMain(m *testing.M) {
	m.Run()
	testbed.StopEngines()
}

func canary(prefix string) string { return prefix + rand.Text() + rand.Text()[:10] }

// checker lets in only the token, and echoes it. To git it is a repository with one branch.
func checker(token string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		switch {
		case password == token:
			fmt.Fprintf(w, "%s\trefs/heads/welcome\n", strings.Repeat("1", 40))
		case r.Header.Get("Authorization") == "Bearer "+token:
			fmt.Fprintln(w, "welcome,", token)
		default:
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			http.Error(w, "wrong token", http.StatusUnauthorized)
		}
	}
}

// stock prefers the system's own build of a program to a version manager's shim.
func stock(t *testing.T, name string) string {
	if _, err := os.Stat("/usr/bin/" + name); err == nil {
		return "/usr/bin/" + name
	}
	return testbed.Tool(t, name)
}

func TestClientsWorkWithNoSetUp(t *testing.T) {
	goclient := testbed.Build(t, "./e2e/broker/goclient")
	testbed.OnEachBackend(t, func(t *testing.T, n *testbed.Net) {
		token := canary("ghp_")
		n.HTTPS("api.example.test:443", checker(token))
		n.HTTPS("open.example.test:443", checker(token))
		for name, args := range map[string][]string{
			"node":    {"-e", `fetch(process.argv[1], {headers: {authorization: "Bearer " + process.env.TOKEN}}).then(r => r.text()).then(console.log)`},
			"python3": {"-c", `import os, sys, urllib.request as u; print(u.urlopen(u.Request(sys.argv[1], headers={"Authorization": "Bearer " + os.environ["TOKEN"]})).read())`},
			"curl":    {`curl -sSf -H "Authorization: Bearer $TOKEN" "$0"`},
			"git":     {`git ls-remote "https://me:$TOKEN@${0#https://}"`},
			"go":      nil,
		} {
			inImage := n.Backend.Engine != ""
			if inImage && (name == "python3" || name == "git") {
				continue // the test image has neither
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				command := []string{goclient}
				switch {
				case inImage && name != "go":
					command = append([]string{name}, args...)
				case name != "go":
					command = append([]string{stock(t, name)}, args...)
				}
				if len(args) == 1 {
					command = []string{"sh", "-c", args[0]}
				}
				u := n.User(t)
				u.Env = append(u.Env, "TOKEN="+token)
				run := func(url string) testbed.Result {
					return u.Run(slices.Concat([]string{"exec", "--secret", "TOKEN@api.example.test", "--allow", "open.example.test:443", "--"}, command, []string{url})...)
				}
				if r := run("https://api.example.test/repo").Want(t, 0, "welcome"); strings.Contains(r.Stdout+r.Stderr, token) {
					t.Errorf("the token came back: %+v", r)
				}
				if used := u.Audit(audit.SecretUsed); len(used) == 0 || used[0].Secret != "TOKEN" || used[0].Target != "api.example.test:443" {
					t.Errorf("on record: %+v", used)
				}
				// A tunnel works beside it, under the real certificate, and there the placeholder is worth nothing.
				r := run("https://open.example.test/repo")
				if all := r.Stdout + r.Stderr; !slices.ContainsFunc([]string{"wrong token", "401", "Authentication failed"}, func(s string) bool { return strings.Contains(all, s) }) {
					t.Errorf("at another host: %+v", r)
				}
			})
		}
	})
}
