package oidc

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestAnIssuersDocumentIsBounded(t *testing.T) {
	testbed.Limit(t, maxDocument, "1 MiB", func(n int) error {
		issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, "{"+strings.Repeat(" ", n-2)+"}")
		}))
		defer issuer.Close()
		return (&keys{client: issuer.Client()}).get(issuer.URL, new(struct{}))
	})
}
