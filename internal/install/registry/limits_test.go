package registry

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAPackageManagersConfigIsBounded(t *testing.T) {
	testbed.Limit(t, 8<<20, "larger than 8 MiB\n  mend that file", func(n int) error {
		_, err := read(testbed.WriteFile(t, filepath.Join(t.TempDir(), ".npmrc"), strings.Repeat("#", n)))
		return err
	})
}

// index serves a page of so many bytes, which ends in a link to another host, after so many redirects.
type index struct{ size, redirects int }

func (i index) RoundTrip(r *http.Request) (*http.Response, error) {
	if len(r.URL.RawQuery) < i.redirects {
		return &http.Response{StatusCode: http.StatusFound, Header: http.Header{"Location": {"?x" + r.URL.RawQuery}}, Body: http.NoBody}, nil
	}
	const link = "href=//files.test"
	page := io.MultiReader(bytes.NewReader(make([]byte, i.size-len(link))), strings.NewReader(link))
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(page)}, nil
}

func TestAPackagesPageIsBounded(t *testing.T) {
	for served, want := range map[index]bool{{64 << 20, 5}: true, {64<<20 + 100, 0}: false, {100, 6}: false} {
		p := &Prober{Config: &Config{}, Transport: served}
		_, err := p.ask(t.Context(), "https://index.test/", "a/", pythonListing)
		testbed.Must(t, err)
		if learnt := slices.ContainsFunc(p.Seen(), func(u *url.URL) bool { return u.Host == "files.test" }); learnt != want {
			t.Errorf("%+v: the host of its files was learnt: %t", served, learnt)
		}
	}
}
