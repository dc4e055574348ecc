package code

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestCodeUsesASecretThatItNeverHolds(t *testing.T) {
	const token = "ghp_0123456789abcdefghijklmnopqrstuvwxyz"
	ca := testbed.NewCA(t)
	listen := func() (host string) {
		site := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Header.Get("Authorization") == "Bearer "+token)
		}))
		site.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Certificate("localhost")}}
		site.StartTLS()
		t.Cleanup(site.Close)
		return fmt.Sprint("localhost:", site.Listener.Addr().(*net.TCPAddr).Port)
	}
	own, other := listen(), listen()
	user := testbed.NewUser(t)
	user.Env = append(user.Env, "TOKEN="+token, "SSL_CERT_FILE="+ca.File)
	c := start(t, user, "--secret", "TOKEN@"+own, "--allow", other)
	get := func(host, trust string) result {
		return c.run("javascript", `require("https").get("https://`+host+`", 
			{headers: {authorization: "Bearer " + process.env.TOKEN}, `+trust+`}, r => r.pipe(process.stdout))`)
	}
	c.prints(get(own, ""), "true")
	// This one is not brokered, so the code meets the site's own certificate.
	pem, err := os.ReadFile(ca.File)
	testbed.Must(t, err)
	c.prints(get(other, fmt.Sprintf("ca: %q", pem)), "false")
	if held := c.ok(c.run("shell", "echo $TOKEN")).Is.Stdout; !strings.HasPrefix(held, "ghp_") || strings.Contains(held, token) {
		t.Errorf("the code holds %q", held)
	}
	if used := user.Audit(audit.SecretUsed); len(used) != 1 {
		t.Errorf("the log has %v", used)
	}
}
