package broker

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bulkhead/bulkhead/internal/audit"
	"github.com/bulkhead/bulkhead/internal/testbed"
)

func TestTheProxyAlone(t *testing.T) {
	testbed.Binary(t)
	testbed.Tool(t, "curl")
	n := testbed.Isolate(t)
	if n == nil {
		return
	}
	token := canary("ghp_")
	n.HTTPS("api.example.test:443", checker(token))
	u := n.User(t)
	cmd := u.Command("proxy", "--listen", "127.0.0.1:3128", "--secret", "TOKEN@api.example.test")
	cmd.Env = append(cmd.Env, "TOKEN="+token)
	settings, err := os.Create(filepath.Join(u.Dir, "proxy.env"))
	testbed.Must(t, err)
	defer settings.Close()
	cmd.Stdout = settings
	stderr, err := cmd.StderrPipe()
	testbed.Must(t, err)
	testbed.Must(t, cmd.Start())
	if line, _ := bufio.NewReader(stderr).ReadString('\n'); !strings.Contains(line, "listening on http://127.0.0.1:3128") {
		t.Fatal(line)
	}
	shell := func(script string) testbed.Result {
		return testbed.Finish(t, exec.Command("sh", "-c", fmt.Sprintf(". %s; %s", settings.Name(), script)))
	}
	for _, scheme := range []string{"https", "http"} {
		r := shell(`curl -sSf -H "Authorization: Bearer $TOKEN" `+scheme+"://api.example.test; env").Want(t, 0, "welcome, ghp_")
		if strings.Contains(r.Stdout, token) {
			t.Errorf("the client has the token:\n%s", r.Stdout)
		}
	}
	shell("curl -sS -x 127.0.0.1:3128 https://api.example.test").Want(t, 56, "407")
	shell("curl -sS http://other.example.test").Want(t, 0, "blocked other.example.test:80")
	if blocked := u.Audit(audit.EgressBlocked); len(u.Audit(audit.SecretUsed)) != 2 || len(blocked) != 2 || blocked[0].Code != "token_required" {
		t.Errorf("on record: %+v", u.Audit())
	}

	// Another process's sandbox can't borrow its secrets, whatever the rules say.
	u.Run("exec", "--allow", "localhost:3128", "--", "sh", "-c", "! curl -sS localhost:3128").Want(t, 0, "Bulkhead itself listens there")
	explain := []string{"explain", "--target", "localhost:3128", "--allow", "localhost:3128", "--", "true"}
	u.Run(explain...).Want(t, 1, "Bulkhead itself listens there")
	testbed.Must(t, cmd.Process.Signal(os.Interrupt))
	testbed.Must(t, cmd.Wait())
	u.Run(explain...).Want(t, 0, "allowed")
	shell(`test ! -e "$SSL_CERT_FILE"`).Want(t, 0)

	for args, want := range map[string]string{
		"--listen 0.0.0.0:3128": "loopback only", "--listen " + testbed.OwnAddr + ":3128": "loopback only", "--listen example.test:1": "loopback only",
		"--listen nonsense": "not an address", "--allow a.test": "--listen", "--listen :0 --read /usr": "--read has no effect here",
	} {
		u.Run(strings.Fields("proxy "+args)...).Want(t, 2, want)
	}
}
