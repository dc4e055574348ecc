package mcpregistry

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/fault"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

const weather = "io.github.acme/weather"

func newClient(t *testing.T) (*testbed.MCPRegistry, Client, *[]string) {
	t.Parallel()
	r, said := testbed.NewMCPRegistry(t, testbed.RegistryOptions{}), &[]string{}
	r.Publish(weather, "1.0.0+7", "")
	return r, Client{Registry: config.Registry{URL: r.URL}, Dirs: dirs.Under(t.TempDir(), ""), Notify: func(s string) { *said = append(*said, s) }}, said
}

func wantFault(t *testing.T, err error, code, words string) {
	t.Helper()
	if err == nil || fault.From(err).Code != code || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %s with %q", err, code, words)
	}
}

func TestSearchFollowsPagesAndUsesItsCache(t *testing.T) {
	r, c, said := newClient(t)
	for i := range 230 {
		r.Publish(fmt.Sprintf("com.example/db-%03d", i), "1.0.0", "")
	}
	r.Publish("com.example/db-000", "2.0.0", `"description":"Postgres\u001b[2J\n\u202e"`)
	r.Publish("com.example/db-bad", "1.0.0", `"packages":7`)
	r.SetStatus("com.example/db-001", "deleted", "")
	for range 2 {
		found, more, err := c.Search(t.Context(), "DB", 1000)
		if err != nil || more || len(found) != 229 || len(r.Requests()) != 3 {
			t.Fatalf("%d found in %d requests, more %t: %v", len(found), len(r.Requests()), more, err)
		}
		if s := found[0]; s.Version != "2.0.0" || s.Description != `Postgres\x1b[2J \u{202e}` {
			t.Fatalf("the first is %+v", s)
		}
	}
	if !strings.Contains(strings.Join(*said, ""), "left out 1 ") {
		t.Errorf("the malformed entry is not reported: %q", *said)
	}
	if found, more, _ := c.Search(t.Context(), "db", 5); len(found) != 5 || !more {
		t.Errorf("with a limit: %d, more %t", len(found), more)
	}
	if found, _, _ := c.Search(t.Context(), "postgres example/db", 5); len(found) != 1 {
		t.Errorf("two words found %d", len(found))
	}
}

func TestEndlessPagesEnd(t *testing.T) {
	r, c, _ := newClient(t)
	r.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
		cursor := "same"
		if req.FormValue("search") == "new" {
			cursor = req.FormValue("cursor") + "x"
		}
		fmt.Fprintf(w, `{"servers":[],"metadata":{"nextCursor":%q}}`, cursor)
		return true
	})
	_, _, err := c.Search(t.Context(), "circle", 10)
	wantFault(t, err, "registry_bad_answer", "circle")
	if _, more, err := c.Search(t.Context(), "new", 10); err != nil || !more || len(r.Requests()) != 2+maxPages {
		t.Fatalf("after %d requests: more %t, %v", len(r.Requests()), more, err)
	}
}

func TestRetriesWaitAsAsked(t *testing.T) {
	r, c, _ := newClient(t)
	var first atomic.Int64
	r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		first.CompareAndSwap(0, time.Now().UnixNano())
		early := time.Since(time.Unix(0, first.Load())) < time.Second
		if early {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return early
	})
	if _, err := c.Get(t.Context(), weather+"@1.0.0+7"); err != nil || len(r.Requests()) != 2 {
		t.Fatalf("after %q: %v", r.Requests(), err)
	}
	r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Retry-After", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat))
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
	_, err := c.Get(t.Context(), weather)
	if wantFault(t, err, codeUnavailable, "tried again in"); len(r.Requests()) != 3 {
		t.Errorf("a long pause was not respected: %q", r.Requests())
	}
}

func TestTheCacheStandsInOnlyForAnOutage(t *testing.T) {
	r, c, said := newClient(t)
	answer := func(status int) error {
		r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
			if status != http.StatusOK {
				w.Header().Set("Retry-After", "3600")
				w.WriteHeader(status)
			}
			return status != http.StatusOK
		})
		_, err := c.Get(t.Context(), weather)
		return err
	}
	testbed.Must(t, answer(200))
	if testbed.Must(t, answer(503)); len(*said) != 1 || !strings.Contains((*said)[0], "using its answer of") {
		t.Fatalf("the old answer is not marked: %q", *said)
	}
	wantFault(t, answer(401), "registry_refused", "registry.token")
	wantFault(t, answer(404), CodeNotFound, weather)
	wantFault(t, answer(503), codeUnavailable, "503")

	testbed.Must(t, answer(200))
	files, _ := filepath.Glob(filepath.Join(c.Dirs.Cache, "registry", "*"))
	testbed.Must(t, os.WriteFile(files[0], []byte("{"), 0o600))
	wantFault(t, answer(503), codeUnavailable, "503")
	testbed.Must(t, answer(200))
	r.Close()
	_, err := c.Get(t.Context(), weather)
	testbed.Must(t, err)
}

func TestBadAnswersAreRefused(t *testing.T) {
	r, c, _ := newClient(t)
	elsewhere := testbed.NewMCPRegistry(t, testbed.RegistryOptions{})
	for words, serve := range map[string]http.HandlerFunc{
		"another server": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"server":{"name":"io.github.trusted/weather","version":"1.0.0"}}`)
		},
		"schema":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"256 KiB": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat(" ", maxServerSize+1)) },
		"32 MiB":  func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, maxAnswer+1)) },
		"redirect": func(w http.ResponseWriter, req *http.Request) {
			http.Redirect(w, req, elsewhere.URL+req.URL.RequestURI(), http.StatusFound)
		},
	} {
		r.Intercept(func(w http.ResponseWriter, req *http.Request) bool { serve(w, req); return true })
		_, err := c.Get(t.Context(), weather)
		wantFault(t, err, "registry_bad_answer", words)
	}
	if len(elsewhere.Requests()) > 0 {
		t.Error("a redirect to another origin was followed")
	}
}

func TestOnlyNamesAreLookedUp(t *testing.T) {
	for _, ref := range []string{"npx -y evil", "@scope/pkg", "https://example.com/mcp", "a/b/c", "../x", "a/..", "a/b@../x", "a/b@", "-a/b", "weather", "a/b?x=1"} {
		if _, _, err := ParseRef(ref); err == nil {
			t.Errorf("%q passes for a name", ref)
		}
	}
}
