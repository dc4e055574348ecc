package mcpregistry

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bulkhead/bulkhead/internal/config"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAQueryAndItsRedirectsAreBounded(t *testing.T) {
	r, c, _ := newClient(t)
	testbed.Limit(t, 200, "longer than 200 bytes\n  give a word", func(n int) error {
		_, _, err := c.Search(t.Context(), strings.Repeat("a", n), 1)
		return err
	})
	testbed.Limit(t, 5, "at most 5 redirects", func(n int) error {
		var asked atomic.Int32
		r.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
			again := int(asked.Add(1)) <= n
			if again {
				http.Redirect(w, req, req.RequestURI, http.StatusFound)
			}
			return again
		})
		_, err := c.Get(t.Context(), weather)
		return err
	})
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAttemptsAndTheirWaitsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The registry fails so many times, in this way, and then answers.
		download := func(failures int, fail roundTrip) error {
			f, err := Client{Registry: config.Registry{URL: "http://localhost"}}.open()
			testbed.Must(t, err)
			f.http.Transport = roundTrip(func(r *http.Request) (*http.Response, error) {
				if failures--; failures >= 0 {
					return fail(r)
				}
				return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
			})
			_, err = f.download(t.Context(), "/")
			return err
		}
		busy := func(seconds int) roundTrip {
			return func(*http.Request) (*http.Response, error) {
				return &http.Response{StatusCode: http.StatusServiceUnavailable, Header: http.Header{"Retry-After": {strconv.Itoa(seconds)}}, Body: http.NoBody}, nil
			}
		}
		testbed.Limit(t, 4, "try again later", func(n int) error { return download(n-1, busy(0)) })
		testbed.Limit(t, 30, "tried again in 31s", func(n int) error { return download(1, busy(n)) })
		testbed.Lasts(t, "a request without an answer", 30*time.Second, func() {
			testbed.Must(t, download(1, func(r *http.Request) (*http.Response, error) {
				<-r.Context().Done()
				return nil, r.Context().Err()
			}))
		})
	})
}

func TestWhatAnEntryAsksForIsBounded(t *testing.T) {
	try := func(fields string) error {
		_, p, err := plan(t, fields, Request{})
		if err == nil && strings.Contains(fmt.Sprint(p.Notes), "left out") {
			return fmt.Errorf("%q", p.Notes)
		}
		return err
	}
	arguments := func(n, size int) error {
		return try(pkg("npm", "x", "1.0.0", `"packageArguments":[`+testbed.Numbered(n, `{"type":"positional","value":"`+strings.Repeat("a", size)+`"}`)+`]`))
	}
	testbed.Limit(t, 256, "more than 256 arguments", func(n int) error { return arguments(n, 1) })
	testbed.Limit(t, 4096, "longer than 4096 bytes", func(n int) error { return arguments(1, n) })
	testbed.Limit(t, 256, "more than 256 headers", func(n int) error {
		return try(remote("https://a.test/mcp", `,"headers":[`+testbed.Numbered(n, `{"name":"H#","value":"v"}`)+`]`))
	})
}

func TestTheOldestAnswersLeaveTheCache(t *testing.T) {
	_, c, _ := newClient(t)
	// Each time, one more answer is cached.
	for _, old := range []struct{ files, size, kept int }{{999, 0, 999}, {1000, 0, 999}, {63, 1 << 20, 63}, {64, 1 << 20, 63}} {
		c.Dirs.Cache = t.TempDir()
		name := func(i int) string { return filepath.Join(c.Dirs.Cache, "registry", fmt.Sprint(i, ".json")) }
		for i := range old.files {
			testbed.WriteFile(t, name(i), "")
			testbed.Must(t, errors.Join(os.Truncate(name(i), int64(old.size)), os.Chtimes(name(i), time.Time{}, time.Unix(int64(i+1), 0))))
		}
		_, err := c.Get(t.Context(), weather)
		testbed.Must(t, err)
		left, _ := os.ReadDir(filepath.Dir(name(0)))
		if _, err := os.Stat(name(0)); len(left) != old.kept+1 || (err == nil) != (old.kept == old.files) {
			t.Errorf("of %d answers of %d bytes, %d are left; the oldest: %v", old.files, old.size, len(left)-1, err)
		}
	}
}
