//go:build linux && full

package install_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestPnpmsRegistryTokenAndLeastAgeHold(t *testing.T) {
	u, r := setUp(t, testbed.RegistryOptions{Authorization: "Bearer npm_pnpm_token_0123456789"})
	testbed.Must(t, os.Remove(filepath.Join(u.Home, ".npmrc")))
	testbed.WriteFile(t, filepath.Join(u.Home, ".config", "pnpm", "config.yaml"),
		fmt.Sprintf("_auth: {%q: {'@': {authToken: npm_pnpm_token_0123456789}}}\nminimumReleaseAge: 1440\n", r.URL))
	publish(r, "hello", "2.0.0", "", `console.log("hello 2.0.0")`)
	page, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/hello", nil)
	request.Header.Set("Authorization", "Bearer npm_pnpm_token_0123456789")
	r.ServeHTTP(page, request)
	hoursAgo := func(n time.Duration) string { return time.Now().Add(-n * time.Hour).Format(time.RFC3339) }
	r.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
		if req.URL.Path == "/hello" {
			fmt.Fprintf(w, `{"time":{"1.0.0":%q,"2.0.0":%q},%s`, hoursAgo(25), hoursAgo(23), page.Body.String()[1:])
		}
		return req.URL.Path == "/hello"
	})
	// Were pnpm's file passed over, the line's own address would still keep the install on loopback.
	run(u, "exec -- pnpm dlx --registry "+r.URL+" hello@latest").Want(t, 0, "hello 1.0.0\n")
}
