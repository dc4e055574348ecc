package oauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/dirs"
	"github.com/bulkhead/bulkhead/internal/manifest"
	"github.com/bulkhead/bulkhead/internal/testbed"
	"github.com/bulkhead/bulkhead/internal/transport/reach"
)

func TestAnAuthorizationServersAnswerIsBounded(t *testing.T) {
	far := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.Atoi(r.URL.RawQuery)
		fmt.Fprint(w, "{"+strings.Repeat(" ", size-2)+"}")
	}))
	defer far.Close()
	d := dirs.Under(t.TempDir(), "")
	log, err := audit.Open(d.Audit())
	testbed.Must(t, err)
	defer log.Close()
	m := &manifest.Manifest{Name: "far", Remote: &manifest.Remote{URL: far.URL}, Network: manifest.Network{Mode: manifest.Allowlist}}
	site, err := reach.Open(t.Context(), d, log, m)
	testbed.Must(t, err)
	defer site.Close()
	testbed.Limit(t, 1<<20, "more than 1 MiB", func(n int) error {
		return NewAccount(d, m, site).fetch(t.Context(), fmt.Sprint(far.URL, "?", n), http.Header{}, nil, new(struct{}))
	})
}
